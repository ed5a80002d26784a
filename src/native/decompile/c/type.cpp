#include "native/decompile/c/type.h"

#include <algorithm>
#include <array>
#include <bit>

namespace rea::native::c {

Type void_type() {
  static const TypeNode type;
  return &type;
}

Type bool_type() {
  static const TypeNode type{TypeKind::boolean, 1};
  return &type;
}

Type integer_type(uint64_t size, bool is_signed) {
  static const auto types = [] {
    std::array<TypeNode, 8> all;
    for (size_t row = 0; row < all.size(); ++row) all[row] = {TypeKind::integer, uint64_t{1} << row / 2, row % 2 != 0};
    return all;
  }();
  return &types.at(2 * std::countr_zero(size) + (is_signed ? 1 : 0));
}

Type float_type(uint64_t size) {
  static const std::array<TypeNode, 3> types{
      {{TypeKind::floating, 4}, {TypeKind::floating, 8}, {TypeKind::floating, 10}}};
  return &types[size == 4 ? 0 : size == 8 ? 1 : 2];
}

bool same(Type one, Type other) {
  if (one == other) return true;
  if (one->kind != other->kind || one->size != other->size || one->is_signed != other->is_signed) return false;
  if (one->is(TypeKind::record)) return !one->name.empty() && one->name == other->name;
  if (one->target != nullptr && !same(one->target, other->target)) return false;
  return one->is_variadic == other->is_variadic && one->has_prototype == other->has_prototype &&
         one->convention == other->convention &&
         std::ranges::equal(one->members, other->members, same, &Member::type, &Member::type);
}

}  // namespace rea::native::c
