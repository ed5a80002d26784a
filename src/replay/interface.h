#pragma once

// Where the bytes of each argument and of the result travel, for a function of a given C type.

#include <functional>
#include <optional>

#include "native/decompile/calls/signature.h"
#include "native/decompile/known/platform.h"

namespace rea::replay {

namespace c = native::c;
using native::decompile::Abi;
using native::decompile::Location;

struct Piece {
  Location location = native::decompile::first_stack_word;
  uint64_t stack_offset = 0;  // from the first argument on the stack
  uint64_t offset = 0;        // in the value
  uint64_t size = 0;
};

struct Passing {
  c::Type type = c::void_type();
  std::vector<Piece> pieces;
  bool is_indirect = false;  // the one piece is the address of the value
};

struct Interface {
  std::vector<Passing> parameters;
  Passing result;
  uint64_t stack_size = 0;
  uint64_t popped = 0;  // by the callee
};

// Places arguments one after another. Throws `capability_unavailable` for a long double.
class Placer {
 public:
  Placer(const Abi& abi, native::System system, c::Convention convention = c::Convention::standard);

  // For 32-bit code whose compiler chose registers as it pleased.
  void use_registers(std::vector<Location> integers, std::vector<Location> floats);
  // Call it before the first parameter.
  Passing result(c::Type type);
  Passing parameter(c::Type type, bool is_unnamed = false);
  Interface interface(c::Type function) &&;

  // As with GCC, where no argument after one of 64 bits goes in a register of 32-bit code. Microsoft skips it.
  bool wide_takes_registers = true;
  bool is_variadic = false;

 private:
  std::optional<std::vector<bool>> register_classes(c::Type type, uint64_t& unit) const;
  Piece on_stack(c::Type type, bool is_unnamed);

  // word_passing.cpp: the conventions of ARM, MIPS and RISC-V, which pass whatever is no float as a run of words.
  bool passes_words() const { return abi_.float_passing != native::decompile::FloatPassing::apart; }
  Passing parameter_in_words(c::Type type, bool is_unnamed);
  Passing result_in_words(c::Type type);
  std::vector<Piece> take_words(c::Type type, bool is_unnamed);
  // These give no pieces for a value that is passed as words.
  std::vector<Piece> take_floats(c::Type type);
  std::vector<Piece> take_leading_float(c::Type type);
  std::vector<Piece> take_run_of_singles(c::Type type);
  std::vector<Piece> take_flattened(c::Type type);

  const Abi& abi_;
  native::System system_;
  c::Convention convention_;
  std::vector<Location> integers_, floats_;
  size_t integers_used_ = 0, floats_used_ = 0;
  uint32_t singles_used_ = 0;  // a bit for each of ARM's
  uint64_t stack_used_ = 0;
};

// Of one that the decompiler found.
std::vector<Piece> pieces_of(const native::decompile::Parameter& parameter, uint64_t size, const Abi& abi);
Passing passing_of(const native::decompile::Parameter& parameter, const Abi& abi);

struct Scalar {
  uint64_t offset = 0;
  c::Type type = nullptr;
};

// The first few hundred scalars of a value.
std::vector<Scalar> scalars_of(c::Type type);
// The one that holds this byte of an array of `type`. It has no type if the byte is padding, or nothing is known.
Scalar scalar_at(c::Type type, uint64_t offset);

inline bool is_pointer(c::Type type) { return type != nullptr && type->is(c::TypeKind::pointer); }
inline bool is_floating(c::Type type) { return type != nullptr && type->is(c::TypeKind::floating); }
inline bool is_character(c::Type type) { return type != nullptr && type->is(c::TypeKind::integer) && type->size == 1; }
inline bool is_callback(c::Type type) { return is_pointer(type) && type->target->is(c::TypeKind::function); }

inline bool is_text_unit(c::Type type) {
  return is_character(type) || (type->is(c::TypeKind::integer) && (type->name == "wchar_t" || type->name == "WCHAR"));
}
// Up to a zero of `unit` bytes. Nothing if there are no bytes at all.
std::optional<std::string> text_in(std::string_view bytes, uint64_t unit);

double real_from(uint64_t bits, uint64_t size);
uint64_t bits_of(double real, uint64_t size);

// C that needs no declaration to be read again, and is passed as `function` is.
std::string signature_text(c::Type function, const std::string& name);

}  // namespace rea::replay
