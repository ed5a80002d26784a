#pragma once

// The functions that a native library hands to its host by name at run time, as a Node add-on does with its exports.

#include <string>
#include <vector>

#include "domain/code_facts.h"

namespace rea {

class CodeIndex;
class CodeModel;

struct RegisteredFunction {
  // The path from the add-on's exports: `copy`, `Store` (a constructor), `Store.open` or `Store.prototype.get`.
  // It is empty if the exports are themselves the function. A getter and a setter have the same one.
  // That of a JNI method is its exact name (see crossings.h), or only "check(I)Z" if its class is not known.
  std::string name;
  Address function;
  Confidence confidence = Confidence::derived;

  auto operator<=>(const RegisteredFunction&) const = default;
};

struct RegisteredFunctions {
  std::vector<RegisteredFunction> functions;  // in order of name
  std::vector<std::string> gaps;              // sentences on registrations that could not be read
};

// A Program that can find them is also one of these.
class RegistrationReader {
 public:
  virtual ~RegistrationReader() = default;
  virtual RegisteredFunctions read_registrations(const CodeIndex& index) const = 0;
};

bool is_addon(const CodeIndex& index);
bool is_jni_library(const CodeIndex& index);
// Nothing, and no gap, for a program that is neither. The work is bounded, and its result is not kept.
RegisteredFunctions registered_functions(const CodeModel& model);

// As `resolve`, but an add-on's or a JNI library's function is also known by the name under which it is registered.
Address resolve_with_registered(const CodeModel& model, std::string_view text);

}  // namespace rea
