#pragma once

// What .NET's tools leave in a file.

#include <boost/describe/class.hpp>

#include <optional>
#include <string>
#include <vector>

#include "base/observed.h"

namespace rea {

struct DotnetBuild {
  std::string form;  // il, ready-to-run, mixed-mode, native-aot or single-file
  std::optional<std::string> assembly;
  std::optional<std::string> version;
  std::optional<std::string> framework;  // that it was built for
  std::optional<std::string> runtime;    // as its metadata names it
  std::optional<std::string> entry_point;
  std::optional<uint64_t> types;
  std::optional<uint64_t> methods;
  std::optional<uint64_t> forwarded_types;
  std::optional<uint64_t> bundled_files;
  std::optional<std::string> main_member;
};
BOOST_DESCRIBE_STRUCT(DotnetBuild, (),
                      (form, assembly, version, framework, runtime, entry_point, types, methods, forwarded_types,
                       bundled_files, main_member))

struct DotnetReference {
  std::string name;
  std::string kind;  // assembly, module (mostly a native library) or file
  std::optional<std::string> version;
};
BOOST_DESCRIBE_STRUCT(DotnetReference, (), (name, kind, version))

struct DotnetResource {
  std::string name;
  Observed<uint64_t> size;  // null if it lies in another file
};
BOOST_DESCRIBE_STRUCT(DotnetResource, (), (name, size))

}  // namespace rea
