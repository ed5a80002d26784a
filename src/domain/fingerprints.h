#pragma once

// All that matching and comparing need of one build. It is small enough to leave the worker.

#include "domain/answer.h"
#include "domain/function_shape.h"

namespace rea {

struct Fingerprint : Place {
  std::optional<std::string> own_name;
  uint64_t size = 0;
  uint64_t first_part = 0;  // the bytes that follow its entry with no break
  bool is_whole = true;
  std::string digest;               // of its shape
  std::vector<uint32_t> parts;      // hashes that tell which part of two shapes differs, by Difference
  std::vector<uint32_t> features;   // hashes of what it has, in order and with repeats
  std::vector<uint32_t> landmarks;  // those of its strings, imports and data
  std::vector<uint32_t> functions;  // by their place in the build
  std::vector<Address> globals;
  std::vector<Address> tables;        // the data that it refers to, from which it might read backwards
  std::optional<std::string> member;  // of source code
  std::optional<uint64_t> line;
};
BOOST_DESCRIBE_STRUCT(Fingerprint, (Place),
                      (own_name, size, first_part, is_whole, digest, parts, features, landmarks, functions, globals,
                       tables, member, line))

// Most telling first. The first four are those of Fingerprint::parts.
BOOST_DEFINE_ENUM_CLASS(Difference, instructions, constants, strings, data, callees, globals)

struct BuildPrint {
  std::vector<Fingerprint> functions;  // in address order, with no stubs
  std::vector<Place> named_globals;    // by the file itself
  std::vector<Place> imports;
  std::vector<LooseData> loose_data;
  Coverage coverage;
  bool is_source = false;
};
BOOST_DESCRIBE_STRUCT(BuildPrint, (), (functions, named_globals, imports, loose_data, coverage, is_source))

BuildPrint fingerprint_build(const CodeModel& model);

}  // namespace rea
