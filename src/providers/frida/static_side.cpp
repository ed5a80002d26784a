#include "providers/frida/static_side.h"

#include "base/error.h"
#include "domain/argument_count.h"

namespace rea::frida {

size_t StaticSide::file_at(std::string_view path) {
  StaticFile opened = open_(path);
  for (size_t file = 0; file < files_.size(); ++file) {
    if (files_[file].file.path == opened.file.path) return file;
  }
  files_.push_back(std::move(opened));
  return files_.size() - 1;
}

Plan StaticSide::plan() const {
  Plan plan{.hooks = hooks_};
  for (const StaticFile& one : files_) plan.files.push_back(one.file);
  return plan;
}

void StaticSide::add_hook(std::string_view text) {
  Hook hook{.argument_count = take_argument_count(text).value_or(4)};
  // The name of a lambda may hold a # too.
  const size_t mark = text.find('#');
  const bool names_file = mark != std::string::npos && !text.substr(0, mark).contains('{');
  const size_t file = names_file ? file_at(text.substr(0, mark)) : 0;
  hook.name = text.substr(names_file ? mark + 1 : 0);
  std::string near_names;
  try {
    const StaticFunction found = files_[file].find_function(hook.name);
    hook = found.is_import ? Hook{.name = found.name, .argument_count = hook.argument_count}
                           : Hook{found.name, file, found.address, found.is_thumb, hook.argument_count};
  } catch (const Error& error) {
    // Any library may export it, even one that is loaded later.
    if (error.code() != ErrorCode::not_found || names_file || parse_address(hook.name)) throw;
    if (const Json near = member(error.to_json().at("details"), "near_names"); near.is_array())
      near_names = joined(from_json<std::vector<std::string>>(near), ", ");
  }
  const auto is_same = [&](const Hook& other) { return other.name == hook.name && other.file == hook.file; };
  if (std::ranges::any_of(hooks_, is_same)) return;
  hooks_.push_back(std::move(hook));
  near_names_.push_back(std::move(near_names));
}

std::string StaticSide::why_unplaced(size_t hook) const {
  if (hooks_[hook].file) return "its file was not loaded";
  return "no loaded module exports it" + (near_names_[hook].empty() ? "" : "; the target has " + near_names_[hook]);
}

std::vector<std::string> StaticSide::names_of(const std::vector<Site>& sites, bool are_returns) const {
  std::vector<std::string> names;
  names.reserve(sites.size());
  for (const Site& site : sites) names.push_back((site.module ? *site.module + '#' : "") + hex(site.address));
  for (size_t file = 0; file < files_.size(); ++file) {
    std::vector<size_t> rows;
    std::vector<Address> addresses;
    for (size_t row = 0; row < sites.size(); ++row) {
      if (sites[row].file != file) continue;
      rows.push_back(row);
      addresses.push_back(sites[row].address - (are_returns ? 1 : 0));
    }
    const std::vector<StaticPlace> places = files_[file].name_places(addresses);
    const std::string prefix = file == 0 ? "" : files_[file].subject.name + '#';
    for (size_t at = 0; at < rows.size(); ++at)
      names[rows[at]] = prefix + StaticPlace{sites[rows[at]].address, places.at(at).function}.text();
  }
  return names;
}

JsonArray StaticSide::library_digests() const {
  JsonArray digests;
  for (const StaticFile& library : std::span(files_).subspan(1)) digests.emplace_back(library.subject.digest.sha256);
  return digests;
}

}  // namespace rea::frida
