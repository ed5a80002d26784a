#pragma once

// What a program's headers say, with no analysis of its code.

#include <boost/describe/class.hpp>

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/observed.h"

namespace rea {

struct Place {
  Address address;
  std::string name;
};
BOOST_DESCRIBE_STRUCT(Place, (), (address, name))

struct EntryPoint {
  Address address;
  std::string kind;  // entry, init_array[0], tls_callback[0], ...
};
BOOST_DESCRIBE_STRUCT(EntryPoint, (), (address, kind))

struct LayoutRow {
  std::string name;
  Address address;
  uint64_t size = 0;
  std::string permissions;  // "r-x"
};
BOOST_DESCRIBE_STRUCT(LayoutRow, (), (name, address, size, permissions))

// A measure that the format does not have is left out.
struct Hardening {
  std::optional<bool> position_independent;
  std::optional<bool> non_executable_stack;
  std::optional<std::string> relro;  // none, partial or full
  // Null where it shows only in names and the file has none to look at.
  Observed<bool> stack_protector;
  std::optional<bool> fortified_calls;
  std::optional<bool> control_flow_protection;
  std::optional<bool> has_signature;  // present, not verified
};
BOOST_DESCRIBE_STRUCT(Hardening, (),
                      (position_independent, non_executable_stack, relro, stack_protector, fortified_calls,
                       control_flow_protection, has_signature))

struct Overview {
  std::string format;        // elf, pe, mach-o, dos or raw
  std::string kind;          // executable, shared library, object file, ...
  std::string architecture;  // x86_64, x86, aarch64, or the usual name of another
  uint64_t size = 0;
  Address image_base;
  bool stripped = false;
  std::optional<std::string> build_id;
  std::optional<std::string> library_name;
  std::optional<std::string> interpreter;
  std::optional<std::string> looks_packed;      // the signs of it
  std::optional<std::string> synthetic_layout;  // how addresses were chosen, where the file has none
  Observed<std::vector<std::string>> toolchain;
  Hardening hardening;
  Observed<std::vector<std::string>> dependencies;
  std::vector<EntryPoint> entry_points;
  std::optional<uint64_t> more_entry_points;  // constructors and their like that are not listed
  std::vector<LayoutRow> layout;              // sections, or segments where there are none
};
BOOST_DESCRIBE_STRUCT(Overview, (),
                      (format, kind, architecture, size, image_base, stripped, build_id, library_name, interpreter,
                       looks_packed, synthetic_layout, toolchain, hardening, dependencies, entry_points,
                       more_entry_points, layout))

}  // namespace rea
