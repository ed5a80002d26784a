#pragma once

// Encoded values: those of static fields, annotations and call sites.

#include "dalvik/dex_file.h"

namespace rea::dalvik {

struct Constant {
  std::string text;  // as Java would write it
  std::vector<uint32_t> strings;
  std::vector<MethodHandle> handles;
  std::optional<uint32_t> int_value;
};

struct Annotation : Constant {
  bool is_seen_at_run_time = false;
  std::optional<uint32_t> parameter;  // that it is on
};

struct CallSite {
  MethodHandle bootstrap;
  std::string_view name;
  uint32_t prototype = 0;
  Constant arguments;  // for the bootstrap method, with commas between them
};

void skip_constant(ByteReader& reader);
Constant constant_at(const DexFile& dex, uint32_t offset);
CallSite read_call_site(const DexFile& dex, uint32_t index);
std::string name_of(const DexFile& dex, MethodHandle handle);

// Without those that compilers leave for their own use, such as signatures and Kotlin's metadata.
std::vector<Annotation> class_annotations(const DexFile& dex, const ClassDefinition& owner);
std::vector<Annotation> field_annotations(const DexFile& dex, const ClassDefinition& owner, uint32_t field);
// With those of its parameters.
std::vector<Annotation> method_annotations(const DexFile& dex, const ClassDefinition& owner, uint32_t method);

}  // namespace rea::dalvik
