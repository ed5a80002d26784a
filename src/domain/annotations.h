#pragma once

// What an analyst has said about one target. None of it is in the target's bytes.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/reflect.h"

namespace rea {

struct VariableNote {
  std::string variable;  // its automatic name: a1, v3c or local_18
  std::optional<std::string> name;
  std::optional<std::string> type;
  std::optional<std::vector<std::string>> former_names;
};
BOOST_DESCRIBE_STRUCT(VariableNote, (), (variable, name, type, former_names))

// Where an indirect call or jump led in a run. It may lead elsewhere too.
struct SeenTarget {
  Address target;
  std::string evidence_id;
};
BOOST_DESCRIBE_STRUCT(SeenTarget, (), (target, evidence_id))

// Corrections to discovery. Unlike the rest of a Note, they call for a new analysis.
struct Repair {
  std::optional<bool> is_function;
  std::optional<bool> no_return;
  std::optional<std::vector<Address>> targets;  // of an indirect call or jump
  std::optional<std::vector<SeenTarget>> seen;

  bool is_empty() const { return !is_function && !no_return && !targets && !seen; }
};
BOOST_DESCRIBE_STRUCT(Repair, (), (is_function, no_return, targets, seen))

// All that is said of one address.
struct Note : Repair {
  std::optional<std::string> name;
  std::optional<std::string> prototype;
  std::optional<std::string> type;
  std::optional<std::string> comment;
  std::optional<std::vector<std::string>> former_names;
  std::optional<std::vector<VariableNote>> variables;
};
BOOST_DESCRIBE_STRUCT(Note, (Repair), (name, prototype, type, comment, former_names, variables))

// One C declaration.
struct TypeNote {
  std::vector<std::string> names;  // each "struct TAG", typedef and enumerator
  std::string text;
  uint64_t order = 0;  // of declaring
};
BOOST_DESCRIBE_STRUCT(TypeNote, (), (names, text, order))

struct Annotations {
  std::map<Address, Note> notes;
  std::map<std::string, TypeNote, std::less<>> types;  // by the first of their names

  // Stored flat, so that a change is as small as what it touches: {"0x1130": Note, "type struct note": TypeNote}.
  // Throws `invalid_request` for anything else.
  static Annotations from_entries(const JsonObject& entries);
  JsonObject entries() const;

  const Note* at(Address address) const;
  std::map<Address, Repair> repairs() const;
  uint64_t next_order() const;
  // For each name that is declared, its key in `types`.
  std::map<std::string, std::string, std::less<>> type_keys() const;
  std::optional<Address> named(std::string_view name) const;
  std::optional<Address> formerly_named(std::string_view name) const;

  // Takes whatever `other` says of which nothing is said here. Gives how many of its entries disagree.
  uint64_t fill_from(const Annotations& other);
};

// What makes `before` into `after`: each entry that differs, or null where it is gone.
JsonObject changed_entries(const JsonObject& before, const JsonObject& after);

// Whether it is one word that can stand in code and be read back: no address, and no keyword.
bool is_usable_name(std::string_view name);

}  // namespace rea
