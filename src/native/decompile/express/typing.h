#pragma once

#include <unordered_map>

#include "native/decompile/express/traits.h"

namespace rea::native::decompile {

// A C type for each class of values.
//
// A record that is inferred has a field for each access, named by a letter for its type and its offset in hex, so
// that a reader needs no definition: `i18` is an int at 0x18.
class Typing {
 public:
  Typing(const TraitTable& traits, c::TypeTable& types) : traits_(traits), types_(types) {}

  c::Type of(ClassId member);
  c::Type of(ssa::Value value) { return of(value->id); }
  // As `of`, if that is a float just when the parameter is.
  c::Type of(ClassId member, const Parameter& parameter);
  c::Type plain(const Parameter& parameter) const;

  c::Type record_of(const Fields& fields, uint64_t size);
  // The one type that all these fields have, if they lie where the elements of an array of it would.
  c::Type element_of(const Fields& fields);
  // A record with one field for each result.
  c::Type record_of(const std::vector<Parameter>& results);
  c::Type record_of_size(uint64_t size);
  c::Type record_with(c::Type field, uint64_t offset);
  c::Type pointer_to(c::Type target);
  c::Type text() { return pointer_to(c::integer_type(1, true)); }

 private:
  c::Type pointer_for(ClassId root, const Traits& traits);
  void fill(c::TypeNode& record, const Fields& fields, uint64_t size);
  c::TypeNode* add_record();

  const TraitTable& traits_;
  c::TypeTable& types_;
  std::unordered_map<ClassId, c::Type> made_;
  std::unordered_map<c::Type, c::Type> pointers_;
  unsigned records_ = 0;
  unsigned depth_ = 0;
};

}  // namespace rea::native::decompile
