#pragma once

// Values as C expressions. An expression has exactly the size of its value, and whatever type comes naturally.

#include "native/decompile/express/conversions.h"
#include "native/decompile/express/members.h"
#include "native/decompile/express/typing.h"

namespace rea::native::decompile {

class Writer {
 public:
  // `variables` has the number in `function` of each named value.
  Writer(const Subject& subject, Draft& draft, const Schedule& schedule, const TraitTable& traits, Typing& typing,
         const std::unordered_map<ssa::Value, uint32_t>& variables, c::Function& function);

  Expression value(ssa::Value node);
  // What a named value is set to, or a statement does.
  Expression definition(ssa::Value node);
  // For where C converts to `type`.
  Expression assigned(c::Type type, ssa::Value node) { return for_assignment(type, value(node)); }
  Expression integer(ssa::Value node);
  Expression variable(uint32_t number) const;
  c::Type result_type(const Signature& signature);

  // The instructions behind what was written since the last call.
  std::vector<Address> take_origins();

 private:
  // operators.cpp
  Expression operation(ssa::Value node);
  Expression with_sign(ssa::Value node, bool is_signed);
  std::pair<Expression, Expression> with_sign(ssa::Value left, ssa::Value right, bool is_signed);
  Expression arithmetic(c::Operator op, ssa::Value node);
  Expression ordered_arithmetic(c::Operator op, ssa::Value node, bool is_signed);
  Expression shift(ssa::Value node, Expression count);
  Expression variable_shift(ssa::Value node);
  std::optional<Expression> range_check(ssa::Value sum, c::Operator op, ssa::Value limit);
  Expression comparison(ssa::Value node);
  Expression part(ssa::Value node);
  Expression insertion(ssa::Value node);
  Expression choice(ssa::Value node);
  Expression floating(ssa::Value node);
  Expression float_operation(ssa::Value node);
  static Expression builtin(ir::Op op, c::Type type, std::vector<Expression> operands, uint64_t offset = 0);
  static Expression mark_character(Expression value, c::Type beside);

  // places.cpp
  Expression symbol(ssa::Value node, c::Type element, bool is_indexed, int64_t& offset);
  Expression accessed(ssa::Value access);
  Expression place(ssa::Value address, ssa::Value contents);
  Expression follow(Expression pointer, const Path& path, ssa::Value index);
  Expression address_of(Expression object);
  Expression moved(Expression pointer, const Decomposed& parts);
  Expression pointer_sum(ssa::Value node);
  Expression pointer(ssa::Value node, c::Type target);

  // effects.cpp
  Expression effect(ssa::Value node);
  Expression call(ssa::Value node);
  Expression block_operation(ssa::Value node);

  const Subject& subject_;
  Draft& draft_;
  const Schedule& schedule_;
  const TraitTable& traits_;
  Typing& typing_;
  const std::unordered_map<ssa::Value, uint32_t>& variables_;
  c::Function& function_;
  std::map<int64_t, uint32_t> frame_;
  std::vector<Address> origins_;
};

bool is_printable(uint64_t character);

// `target = value`, or `target += rest` where the value begins with the target.
Expression assignment(Expression target, Expression value);

}  // namespace rea::native::decompile
