#pragma once

#include "domain/code_index.h"
#include "native/decompile/calls/abi.h"
#include "native/decompile/known/declared_types.h"
#include "native/decompile/rules/rule_set.h"
#include "native/discover/linkage.h"
#include "native/lift/lifter.h"

namespace rea::native::decompile {

using FunctionRow = const CodeIndex::Function*;

// Neither is set for a call through a pointer.
struct Callee {
  FunctionRow function = nullptr;
  const Import* import = nullptr;
};

// The program being decompiled, as every pass sees it.
struct Subject {
  Subject(const Image& loaded, const CodeIndex& facts, const DeclaredTypes& types, const Lifter& semantics,
          RuleSet enabled);

  // Sees through a stub.
  Callee callee_at(Address address) const;
  // As the linker knows it; empty if it has none.
  std::string_view name_of(Callee callee) const;
  const Prototype* prototype_of(Callee callee) const;
  // Whether a number in the code can be an address.
  bool has_absolute_addresses() const { return !image.relocatable || image.format == Format::pe; }
  // Firmware, in which an access to a fixed address may be to a device.
  bool drives_devices() const { return abi.builds_addresses && !image.relocatable && image.imports.empty(); }
  // The text that starts at `address`, if it is a narrow string that cannot change.
  std::optional<std::string_view> literal_at(Address address) const;

  const Image& image;
  const CodeIndex& index;
  const DeclaredTypes& declared;
  const Lifter& lifter;
  RuleSet rules;
  Abi abi;
  Linkage linkage;
};

// A pointer to a Thumb function is one more than its entry.
inline Address without_thumb_bit(const CodeIndex& index, Address pointer) {
  FunctionRow function = pointer.value % 2 != 0 ? index.function_at(pointer - 1) : nullptr;
  return function != nullptr && function->is_thumb ? function->entry : pointer;
}

}  // namespace rea::native::decompile
