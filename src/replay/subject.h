#pragma once

// What is known of the target without running it.

#include "domain/code_model.h"
#include "native/decompile/decompiler.h"
#include "native/decompile/known/parse/declarations.h"
#include "replay/interface.h"

namespace rea::replay {

// A function's C type, and where the original takes and leaves each part.
struct Prototype {
  c::Type type = nullptr;
  Interface interface;
  bool is_inferred = false;  // then its types are only hints, and its floats may stand after its integers
  std::shared_ptr<const c::TypeTable> owner;
};

class Subject {
 public:
  // Throws `capability_unavailable` for an architecture that cannot be run.
  explicit Subject(const CodeModel& model);

  // The prototype that ends `text`, which may use the types of `scope`. Throws `invalid_request`.
  c::Type function_type(std::string_view text, const native::DeclaredTypes& scope) const;
  // Drops the types that the last task made.
  void forget_task() const;

  Prototype declared_prototype(const CodeIndex::Function& function, c::Type type) const;
  // A doubtful result is one that no caller is known to use.
  Prototype own_prototype(const CodeIndex::Function& function, const c::Function& decompiled,
                          bool keeps_doubtful_result) const;
  // Null if the block does not end in a call whose arguments are known.
  const native::decompile::Signature* call_signature(AddressRange block) const;
  // Whether it only chooses the function that an ifunc is.
  bool is_resolver(Address address) const;
  // Of a function, and not the middle of one.
  bool is_instruction(Address address) const;
  // Whether any function may write to it, as far as the references show.
  bool is_variable(Address address) const;

  const CodeModel& model;
  const CodeIndex& index;
  const native::Image& image;
  const Abi abi;
  const native::Platform platform;
  const std::unique_ptr<native::DeclaredTypes> declared;
  const native::Decompiler decompiler;
  mutable c::TypeTable types;  // made for the task at hand

 private:
  mutable std::deque<native::Declarations> scopes_;
  mutable std::map<Address, std::map<Address, native::decompile::Signature>> call_signatures_;
};

}  // namespace rea::replay
