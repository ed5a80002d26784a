#include "setup/edit/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace rea::setup {
namespace {

Keys parent_of(const Keys& keys) { return {keys.begin(), keys.end() - 1}; }

// Null if it is not there.
auto* find_in(auto& root, const Keys& keys) {
  auto* json = &root;
  for (const std::string& key : keys) {
    if (json != nullptr) json = json->is_object() ? json->get_object().if_contains(key) : nullptr;
  }
  return json;
}

bool is_empty_table(const Json* json) { return json != nullptr && json->is_object() && json->get_object().empty(); }

// A TOML table that no header names goes with its last key.
Json without_empty_tables(Json root, Keys keys) {
  for (; !keys.empty(); keys.pop_back()) {
    if (is_empty_table(find_in(root, keys))) find_in(root, parent_of(keys))->get_object().erase(keys.back());
  }
  return root;
}

}  // namespace

template <class Work>
auto Document::naming_the_line(Work work) const {
  try {
    return work();
  } catch (const SyntaxError& error) {
    throw Error(ErrorCode::invalid_request, fmt::format("{} line {}: {}", path_.string(), error.line, error.what()),
                "Correct that line, and run the command again.");
  }
}

Document::Document(std::filesystem::path path, std::string_view bytes)
    : path_(std::move(path)),
      syntax_(path_.extension() == ".toml" ? toml_syntax : json_syntax),
      encoding_(bytes),
      text_(encoding_.decode(bytes)),
      root_(naming_the_line([&] { return syntax_.read(text_); })) {
  if (this->bytes() != bytes)
    throw Error(ErrorCode::invalid_request, path_.string() + " is damaged UTF-16", "Save it again, as UTF-8.");
  require_tables({});
}

const Json& Document::at(const Keys& keys) const {
  static const Json nothing;
  const Json* found = find_in(root_, keys);
  return found != nullptr ? *found : nothing;
}

bool Document::has(const Keys& keys) const { return find_in(root_, keys) != nullptr; }

void Document::require_tables(const Keys& keys) const {
  if (!keys.empty()) require_tables(parent_of(keys));
  if (at(keys).is_object() || (at(keys).is_null() && !keys.empty())) return;
  naming_the_line([&] {
    throw SyntaxError(syntax_.line_of(text_, keys),
                      (keys.empty() ? "the file" : joined(keys, ".")) + " should hold names with their values");
  });
}

void Document::set(const Keys& keys, const Json& value) {
  const Keys parent = parent_of(keys);
  if (at(parent).is_null()) return set(parent, JsonObject{{keys.back(), value}});
  Json expected = root_;
  if (Json& holder = *find_in(expected, parent); holder.is_array()) {
    holder.at(std::stoul(keys.back())) = value;
  } else {
    require_tables(parent);
    holder.get_object()[keys.back()] = value;
  }
  if (expected != root_)
    accept(naming_the_line([&] { return syntax_.assign(text_, keys, value); }), std::move(expected), keys);
}

void Document::remove(const Keys& keys) {
  if (!has(keys)) return;
  Json expected = root_;
  find_in(expected, parent_of(keys))->get_object().erase(keys.back());
  accept(naming_the_line([&] { return syntax_.erase(text_, keys); }), std::move(expected), keys);
}

void Document::remove_if_empty(const Keys& keys) {
  if (is_empty_table(find_in(root_, keys)) && comment_signs(syntax_.erase(text_, keys)) == comment_signs(text_))
    remove(keys);
}

bool Document::is_empty() const { return is_empty_table(&root_) && comment_signs(text_) == 0; }

size_t Document::comment_signs(std::string_view text) const { return std::ranges::count(text, syntax_.comment_sign); }

void Document::accept(std::string edited, Json expected, const Keys& keys) {
  const auto wrong = [&] {
    return Error(ErrorCode::invalid_request,
                 fmt::format("{} is laid out so that rea cannot edit {} in it", path_.string(), joined(keys, ".")),
                 "Make the change by hand.");
  };
  Json found;
  try {
    found = syntax_.read(edited);
  } catch (const SyntaxError&) {
    throw wrong();
  }
  if (without_empty_tables(found, keys) != without_empty_tables(std::move(expected), keys)) throw wrong();
  text_ = std::move(edited);
  root_ = std::move(found);
}

}  // namespace rea::setup
