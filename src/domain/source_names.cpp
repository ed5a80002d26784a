#include "domain/source_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/reflect.h"
#include "domain/names.h"
#include "domain/positions.h"
#include "domain/script_files.h"
#include "domain/source_code.h"

namespace rea {
namespace {

using Symbol = CodeIndex::Symbol;
using Symbols = std::map<Address, const Symbol*>;

constexpr size_t most_candidates = 10;

class SourceNames {
 public:
  SourceNames(const CodeModel& model, std::string_view text, bool wants_function)
      : model_(model), text_(text), wants_function_(wants_function) {}

  std::optional<Address> find() const {
    const auto parts = split_member(text_);
    const auto [file, position] = split_position(parts ? std::string_view(parts->first) : text_);
    if (!position.empty()) {
      if (const auto address = at_position(file, position)) return address;
    }
    if (parts && !position.empty()) return std::nullopt;
    if (parts && split_position(parts->second).first.empty()) return at_position(file, parts->second);
    if (parts) return named_in(file, parts->second);
    if (const Region* whole = has_script_name(text_) ? only_file(text_) : nullptr) return top_level_of(*whole);
    if (text_.starts_with("0x")) return std::nullopt;
    return only(named(text_, [](Address) { return true; }));
  }

 private:
  static Address top_level_of(const Region& file) { return file.range.start + file.bytes.size(); }

  // A file alone does not know its name, and so answers to any.
  std::vector<const Region*> files_named(std::string_view name) const {
    const std::string archived = as_archived(name);
    std::vector<const Region*> files;
    for (const Region& file : model_.program().regions()) {
      if (file.name == name || !is_application(model_)) return {&file};
      if (is_end_of_path(file.name, name) || is_end_of_path(file.name, archived)) files.push_back(&file);
    }
    return files;
  }

  const Region* only_file(std::string_view name) const {
    const std::vector<const Region*> files = files_named(name);
    if (files.size() <= 1) return files.empty() ? nullptr : files.front();
    std::vector<std::string> candidates;
    for (const Region* file : std::span(files).first(std::min(files.size(), most_candidates)))
      candidates.push_back(file->name + std::string(text_.substr(name.size())));
    fail_ambiguous(candidates, files.size());
  }

  std::optional<Address> at_position(std::string_view name, std::string_view position) const {
    const SourceCode& source = *model_.program().source_code();
    const bool is_alone = !is_application(model_);
    const Region* file = is_alone ? nullptr : only_file(name);
    std::optional<Address> address;
    if (!name.empty()) address = source.address_of(fmt::format("{}:{}", file != nullptr ? file->name : name, position));
    if (!address && is_alone && (name.empty() || has_script_name(name))) address = source.address_of(position);
    if (!address && file != nullptr)
      throw Error(ErrorCode::not_found, fmt::format("{} has no position {}", file->name, position));
    return address && !position.contains(':') ? first_function_on_line(*address) : address;
  }

  // A line stands for the function that starts on it, as in the rows that give one.
  Address first_function_on_line(Address start) const {
    const auto functions = model_.index().functions();
    const auto next = std::ranges::lower_bound(functions, start, {}, &CodeIndex::Function::entry);
    const Region* file = model_.region_at(start);
    if (file == nullptr || next == functions.end() || next->entry >= top_level_of(*file)) return start;
    const Bytes between = file->bytes.subspan(start - file->range.start, next->entry - start);
    return as_text(between).contains('\n') ? start : next->entry;
  }

  Address named_in(std::string_view file, std::string_view name) const {
    const std::vector<const Region*> files = files_named(file);
    const auto is_inside = [&](Address address) {
      if (!files.empty()) return std::ranges::binary_search(files, model_.region_at(address));
      const std::string original = position_of(model_, address).original.value_or("");
      return is_end_of_path(split_position(original).first, file);
    };
    if (const auto address = only(named(name, is_inside))) return *address;
    const Symbols elsewhere = named(name, [](Address) { return true; });
    // Imports, channels and addresses are the same for every file.
    if (std::ranges::all_of(elsewhere, [&](const auto& row) { return model_.region_at(row.first) == nullptr; }))
      return resolve(model_, name);
    throw Error(ErrorCode::not_found,
                files.empty() ? "no file is named " + in_quotes(file)
                              : fmt::format("nothing in {} is named {}", in_quotes(file), in_quotes(name)),
                "Call again with one of the near names, or use search.")
        .with("near_names", to_json(spelled(elsewhere)));
  }

  // The whole name is tried before its end, and what the program defines before what it imports.
  Symbols named(std::string_view name, const std::function<bool(Address)>& is_wanted) const {
    const CodeIndex& index = model_.index();
    std::map<std::tuple<bool, bool, bool>, Symbols> by_rank;
    for (const Symbol& symbol : index.symbols()) {
      const std::string_view own = index.text(symbol.name);
      const bool is_whole = own == name;
      const bool is_end = !is_whole && own.ends_with(name) &&
                          std::string_view(".:").contains(own[own.size() - name.size() - 1]) &&
                          !is_top_level(model_, symbol.address);
      const bool is_export = symbol.mangled.count != 0 && index.text(symbol.mangled) == name;
      if ((!is_whole && !is_end && !is_export) || !is_wanted(symbol.address)) continue;
      const bool is_function = index.function_at(symbol.address) != nullptr;
      const bool is_outside = model_.region_at(symbol.address) == nullptr;
      by_rank[{wants_function_ && !is_function, !is_whole, !is_whole && is_outside}].emplace(symbol.address, &symbol);
    }
    return by_rank.empty() ? Symbols() : by_rank.begin()->second;
  }

  std::optional<Address> only(const Symbols& found) const {
    if (found.size() > 1) fail_ambiguous(spelled(found), found.size());
    return found.empty() ? std::nullopt : std::optional(found.begin()->first);
  }

  // As "main.js:12:5#copy", each of which is accepted back.
  std::vector<std::string> spelled(const Symbols& found) const {
    std::vector<std::string> names;
    for (const auto& [address, symbol] : found) {
      if (names.size() == most_candidates) break;
      const Position position = position_of(model_, address, true);
      const std::string name = shortened(model_.index().text(symbol->name), 200);
      names.push_back(position.line ? position.text() + '#' + name : name + '@' + hex(address));
    }
    return names;
  }

  [[noreturn]] void fail_ambiguous(const std::vector<std::string>& candidates, size_t total) const {
    throw Error(ErrorCode::ambiguous, fmt::format("{} could mean {} places", in_quotes(text_), total),
                "Call again with one of the candidates.")
        .with("candidates", to_json(candidates));
  }

  const CodeModel& model_;
  std::string_view text_;
  bool wants_function_;
};

}  // namespace

std::optional<Address> find_in_source(const CodeModel& model, std::string_view text, bool wants_function) {
  if (!is_source(model) || trimmed(text).empty()) return std::nullopt;
  return SourceNames(model, trimmed(text), wants_function).find();
}

}  // namespace rea
