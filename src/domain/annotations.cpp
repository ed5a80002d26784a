#include "domain/annotations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/error.h"
#include "domain/seen_calls.h"

namespace rea {
namespace {

constexpr std::string_view type_prefix = "type ";
constexpr size_t longest_name = 200;

bool is_keyword(std::string_view word) {
  static const std::vector<std::string_view> keywords = split(
      "bool break case char const continue default do double else enum float for goto if int long return short signed "
      "sizeof static struct switch typedef undefined union unsigned void volatile while u8 u16 u32 u64 i8 i64",
      ' ');
  return std::ranges::count(keywords, word) != 0;
}

bool has_usable_names(const Note& note) {
  const auto is_usable = [](const auto& named) { return !named.name || is_usable_name(*named.name); };
  return is_usable(note) && (!note.variables || std::ranges::all_of(*note.variables, is_usable));
}

}  // namespace

Annotations Annotations::from_entries(const JsonObject& entries) {
  Annotations annotations;
  for (const auto& [key, value] : entries) {
    bool is_valid = false;
    try {
      if (key.starts_with(type_prefix)) {
        const TypeNote& note = annotations.types[std::string(key.substr(type_prefix.size()))] =
            from_json<TypeNote>(value);
        is_valid = !note.names.empty() && note.names[0] == key.substr(type_prefix.size()) && note.order < UINT32_MAX;
      } else if (const auto address = parse_address(key); address && hex(*address) == key) {
        is_valid = has_usable_names(annotations.notes[*address] = from_json<Note>(value));
      }
    } catch (const std::exception&) {
      is_valid = false;
    }
    if (!is_valid)
      throw Error(ErrorCode::invalid_request,
                  fmt::format("the annotation {} is malformed", in_quotes(shortened(key, longest_name))));
  }
  return annotations;
}

JsonObject Annotations::entries() const {
  JsonObject flat;
  for (const auto& [address, note] : notes) {
    if (Json fields = to_json(note); !fields.get_object().empty()) flat[hex(address)] = std::move(fields);
  }
  for (const auto& [name, note] : types) flat[std::string(type_prefix) + name] = to_json(note);
  return flat;
}

const Note* Annotations::at(Address address) const {
  const auto found = notes.find(address);
  return found == notes.end() ? nullptr : &found->second;
}

std::map<Address, Repair> Annotations::repairs() const {
  std::map<Address, Repair> found;
  for (const auto& [address, note] : notes) {
    if (corrects_discovery(note)) found.emplace(address, Repair{note.is_function, note.no_return, note.targets});
  }
  return found;
}

std::optional<Address> Annotations::named(std::string_view name) const {
  const auto found = std::ranges::find_if(notes, [&](const auto& row) { return row.second.name == name; });
  return found != notes.end() ? std::optional(found->first) : std::nullopt;
}

uint64_t Annotations::next_order() const {
  uint64_t next = 0;
  for (const auto& [name, note] : types) next = std::max(next, note.order + 1);
  return next;
}

std::map<std::string, std::string, std::less<>> Annotations::type_keys() const {
  std::map<std::string, std::string, std::less<>> keys;
  for (const auto& [key, note] : types) {
    for (const std::string& name : note.names) keys[name] = key;
  }
  return keys;
}

uint64_t Annotations::fill_from(const Annotations& other) {
  uint64_t disagreements = 0;
  std::set<std::string> names;
  for (const auto& [address, note] : notes) names.insert(note.name.value_or(""));
  for (const auto& [address, theirs] : other.notes) {
    Note& own = notes[address];
    bool agrees = true;
    const bool is_name_taken = !own.name && theirs.name && !names.insert(*theirs.name).second;
    // Two runs never disagree.
    for (const SeenTarget& seen : theirs.seen.value_or(std::vector<SeenTarget>())) add_seen(own, seen);
    for_each_member<Note>([&](std::string_view name, auto part) {
      if (name == "seen") return;
      agrees &= !(own.*part) || !(theirs.*part) || to_json(own.*part) == to_json(theirs.*part);
      if (!(own.*part)) own.*part = theirs.*part;
    });
    if (is_name_taken) own.name.reset();
    disagreements += agrees && !is_name_taken ? 0 : 1;
  }
  const uint64_t first = next_order();
  const auto keys = type_keys();
  for (const auto& [key, theirs] : other.types) {
    const auto taken = std::ranges::find_if(theirs.names, [&](const std::string& name) { return keys.contains(name); });
    if (taken == theirs.names.end()) types[key] = {theirs.names, theirs.text, first + theirs.order};
    if (taken != theirs.names.end() && types.at(keys.at(*taken)).text != theirs.text) ++disagreements;
  }
  return disagreements;
}

std::optional<Address> Annotations::formerly_named(std::string_view name) const {
  for (const auto& [address, note] : notes) {
    if (note.former_names && std::ranges::count(*note.former_names, name) != 0) return address;
  }
  return std::nullopt;
}

JsonObject changed_entries(const JsonObject& before, const JsonObject& after) {
  JsonObject changes;
  for (const auto& [key, value] : after) {
    if (member(before, key) != value) changes[key] = value;
  }
  for (const auto& entry : before) {
    if (!after.contains(entry.key())) changes[entry.key()] = nullptr;
  }
  return changes;
}

bool is_usable_name(std::string_view name) {
  const auto is_letter = [](char letter) { return std::isalpha(static_cast<uint8_t>(letter)) != 0 || letter == '_'; };
  const auto may_follow = [&](char letter) {
    return is_letter(letter) || std::string_view("0123456789:.~$").contains(letter);
  };
  // "each" is a word, though it could be read as an address in the manner of 401000h.
  const bool is_address = name.contains('_') || name.contains('.') ? parse_address(name).has_value() : false;
  return !name.empty() && name.size() <= longest_name && is_letter(name[0]) && std::ranges::all_of(name, may_follow) &&
         !is_address && !is_keyword(name);
}

}  // namespace rea
