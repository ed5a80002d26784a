#pragma once

// Ties a running program to its static analysis: names to the file's own addresses, and back. An address in a process
// is its module's base there, plus the static address, less `image_base`.

#include "domain/code_model.h"

namespace rea {

struct StaticFunction : Place {
  bool is_import = false;  // its code is in another file: `address` is that of a stub or a slot, so go by `name`
  bool is_thumb = false;
};
BOOST_DESCRIBE_STRUCT(StaticFunction, (Place), (is_import, is_thumb))

struct StaticImage {
  std::string format, kind, architecture;  // as in an Overview
  Address image_base;
  std::vector<StaticFunction> functions;  // one for each name, in order
};
BOOST_DESCRIBE_STRUCT(StaticImage, (), (format, kind, architecture, image_base, functions))

struct StaticPlace {
  Address address;
  std::optional<Place> function;  // that holds it

  // "main", "main+0x1c", or the bare address outside any function.
  std::string text() const;
};
BOOST_DESCRIBE_STRUCT(StaticPlace, (), (address, function))

// Takes whatever analyze_function takes, and imports. Throws `not_found` or `ambiguous`, as that does.
StaticImage find_functions(const CodeModel& model, const std::vector<std::string>& names);
// A return address may lie past its function: ask for the byte before it.
StaticPlace name_place(const CodeModel& model, Address address);
std::vector<StaticPlace> name_places(const CodeModel& model, const std::vector<Address>& addresses);

}  // namespace rea
