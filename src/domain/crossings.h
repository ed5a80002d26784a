#pragma once

// How an import says that it leads into code of another kind. LinkedPrograms follows it, by the `library` and
// `mangled` of its symbol:
//
//   leads to            library                            mangled
//   a native library    platform_invoke_library("libz")    the entry point, as declared
//   another assembly    "System.Runtime"                   the member's exact name
//   a JNI library       jni_library                        "Lcom/example/Main;->check(Ljava/lang/String;)Z"
//   an add-on           the member's path                  the name under which the function is registered
//   WebAssembly         the member's path                  the name of the export
//
// An exact name is the `mangled` that the defining assembly gives the member. So it names no
// assembly and no token, and is that of the definition where the use is of a generic instance.
// A P/Invoke has its own in a second symbol at its address.
// A WebAssembly export is an `exported` symbol whose `mangled`, or else `name`, is that of the export.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rea {

inline constexpr std::string_view jni_library = "JNI", platform_invoke_prefix = "P/Invoke ";

// `module` is as the assembly spells it.
inline std::string platform_invoke_library(std::string_view module) {
  return std::string(platform_invoke_prefix).append(module);
}

// A Program that is a .NET assembly is also one of these. It answers from its tables, with no analysis.
class AssemblyDirectory {
 public:
  virtual ~AssemblyDirectory() = default;

  virtual std::vector<std::string> referenced_assemblies() const = 0;
  // The assembly to which this one forwards the type that has the member with this exact name.
  virtual std::optional<std::string> forwarded_to(std::string_view exact_name) const = 0;
  // Of the namespaces, types, methods and fields that it defines, each as it is stored. They may repeat.
  virtual std::vector<std::string_view> declared_names() const = 0;
};

}  // namespace rea
