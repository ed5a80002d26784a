// Addresses as C spells them: variables, fields, elements, and casts where the types do not reach.

#include "base/text_forms.h"
#include "native/decompile/express/writer.h"
#include "native/load/demangle.h"

namespace rea::native::decompile {

using namespace ssa;
using c::Operator;

namespace {

Expression number(int64_t value) {
  return c::make_integer(c::integer_type(value == static_cast<int32_t>(value) ? 4 : 8, true), value);
}

Expression plus(c::Type type, Expression left, int64_t amount) {
  if (amount == 0) return left;
  const bool subtracts = amount < 0 && amount != INT64_MIN;
  return c::make_binary(subtracts ? Operator::subtract : Operator::add, type, std::move(left),
                        number(subtracts ? -amount : amount));
}

// An index is as wide as a pointer, but C would widen it anyway.
Expression scaled(Expression index, uint64_t factor, int64_t constant) {
  const bool is_widened =
      index.is(Kind::cast) && is_integer(index.operands[0].type) && index.operands[0].type->size < index.type->size;
  index.is_silent_cast |= is_widened;
  const c::Type type = common_type(index.type, number(static_cast<int64_t>(factor) | constant).type);
  if (factor != 1)
    index = c::make_binary(Operator::multiply, type, std::move(index), number(static_cast<int64_t>(factor)));
  return plus(type, std::move(index), constant);
}

bool is_address_of(const Expression& value) { return value.is(Kind::unary) && value.op == Operator::address_of; }
bool is_decayed(const Expression& value) {
  return value.is(Kind::cast) && value.operands[0].type->is(c::TypeKind::array);
}

// Null for what is not wide text. A prototype knows better than the index, to which L"A" is "A", and a table of small
// numbers may be text.
c::Type wide_letter(const CodeIndex& index, Address address, c::Type expected) {
  constexpr size_t fewest_bytes = 6;
  if (points_to_wide_text(expected)) return expected->target;
  const CodeIndex::String* string = expected == nullptr ? index.string_containing(address) : nullptr;
  if (string == nullptr || unit_of(string->encoding) == 1 || string->range.size() < fewest_bytes ||
      index.symbol_containing(address) != nullptr)
    return nullptr;
  return string->encoding == Encoding::utf16 ? c::integer_type(2, false) : c::integer_type(4, true);
}

// As UTF-8, if it cannot change and is well formed.
std::optional<std::string> wide_literal_at(const Subject& subject, Address address, size_t unit) {
  constexpr size_t most_letters = 16384;
  if (!subject.literal_at(address)) return std::nullopt;
  const Bytes bytes = subject.image.bytes_at(address);
  for (size_t size = 0; size + unit <= std::min(bytes.size(), most_letters * unit); size += unit) {
    if (std::ranges::any_of(bytes.subspan(size, unit), std::identity())) continue;
    const TextForm form{unit, subject.image.data_model.byte_order};
    std::string text = form.to_utf8(bytes.first(size));
    return form.from_utf8(text) == as_text(bytes.first(size)) ? std::optional(std::move(text)) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Expression Writer::address_of(Expression object) {
  if (object.type->is(c::TypeKind::array)) {
    const c::Type first = typing_.pointer_to(object.type->target);
    return silently(first, std::move(object));
  }
  const c::Type type = typing_.pointer_to(object.type);
  if (object.is(Kind::unary) && object.op == Operator::dereference) return std::move(object.operands[0]);
  if (object.is(Kind::index))
    return c::make_binary(Operator::add, type, std::move(object.operands[0]), std::move(object.operands[1]));
  return c::make_unary(Operator::address_of, type, std::move(object));
}

// A pointer to the object that a symbol lies in, and its `offset` there. `element` is what is read, if anything is.
Expression Writer::symbol(Value node, c::Type element, bool is_indexed, int64_t& offset) {
  const c::Type byte = c::integer_type(1, true);
  if (node->is(Op::frame)) {
    const auto& [start, number] = *std::prev(frame_.upper_bound(node->signed_immediate()));
    offset += node->signed_immediate() - start;
    return address_of(variable(number));
  }
  const auto function = [&](Kind kind, uint64_t number) {
    const c::Type type =
        function_.types->add({.kind = c::TypeKind::function, .target = c::void_type(), .has_prototype = false});
    return silently(typing_.pointer_to(c::void_type()), make(kind, type, {}, number));
  };
  if (node->is(Op::import)) {
    const Import& import = subject_.image.imports[node->immediate];
    const c::Type known = subject_.declared.library_object(import.name);
    if (known == nullptr && element == nullptr &&
        (subject_.prototype_of({.import = &import}) != nullptr || demangled(import.name).contains('(')))
      return function(Kind::import, node->immediate);
    const c::Type guessed = element != nullptr ? element : byte;
    return address_of(make(Kind::import,
                           known != nullptr                   ? known
                           : is_indexed && guessed->size <= 8 ? function_.types->array_of(guessed, 0)
                                                              : guessed,
                           {}, node->immediate));
  }
  const Address at{node->immediate};
  if (element == nullptr && subject_.index.function_at(at) != nullptr) return function(Kind::function, at.value);
  const std::optional<DeclaredGlobal> declared = subject_.declared.global_containing(at);
  const CodeIndex::String* string = declared && declared->is_analysts ? nullptr : subject_.index.string_containing(at);
  const c::Type expected = traits_.of(node).expected;
  const auto literal = [&](c::Type letter, std::string_view text) {
    Expression made = make(Kind::string, typing_.pointer_to(letter), {}, at.value);
    made.text = text;
    return made;
  };
  if (const c::Type letter = declared && declared->is_analysts ? nullptr : wide_letter(subject_.index, at, expected)) {
    if (const auto text = element == nullptr ? wide_literal_at(subject_, at, letter->size) : std::nullopt)
      return literal(letter, *text);
  } else if ((string != nullptr && unit_of(string->encoding) == 1) ||
             (expected != nullptr && c::same(expected->target, byte))) {
    if (const auto text = element == nullptr || element->size == 1 ? subject_.literal_at(at) : std::nullopt)
      return literal(byte, *text);
  }
  // A label whose address is taken is only ever switched on, as a number.
  const Section* section = subject_.image.section_at(at);
  if (section != nullptr && element == nullptr && section->role == SectionRole::code &&
      subject_.index.function_containing(at) != nullptr)
    return c::make_integer(typing_.text(), at.value);
  if (declared) {
    if (declared->is_analysts) draft_.assumptions.insert("an analyst typed some of the globals");
    offset += static_cast<int64_t>(at - declared->address);
    return address_of(make(Kind::global, declared->type, {}, declared->address.value));
  }
  const c::Type type = element != nullptr ? element : byte;
  const CodeIndex::Symbol* owner = subject_.index.symbol_containing(at);
  if (owner != nullptr && element != nullptr && !is_indexed && owner->size > type->size && type->size <= 8) {
    offset += static_cast<int64_t>(at - owner->address);
    return address_of(make(Kind::global, typing_.record_with(type, at - owner->address), {}, owner->address.value));
  }
  return address_of(
      make(Kind::global, is_indexed && type->size <= 8 ? function_.types->array_of(type, 0) : type, {}, at.value));
}

Expression Writer::follow(Expression pointer, const Path& path, Value index) {
  Expression object = std::move(pointer);
  for (const PathStep& step : path.steps) {
    const bool is_first = &step == path.steps.data();
    if (step.member != nullptr) {
      if (object.is(Kind::unary) && object.op == Operator::dereference)
        object = Expression(std::move(object.operands[0]));
      object = make(Kind::member, step.type, list(std::move(object)));
      object.text = step.member->name;
    } else if (is_first && step.factor == 0 && step.constant == 0 && !is_decayed(object) && !object.is(Kind::binary)) {
      object = is_address_of(object) ? Expression(std::move(object.operands[0]))
                                     : c::make_unary(Operator::dereference, step.type, std::move(object));
    } else {
      if (is_first && is_decayed(object)) object = Expression(std::move(object.operands[0]));
      object = make(Kind::index, step.type,
                    list(std::move(object), step.factor == 0 ? number(step.constant)
                                                             : scaled(integer(index), step.factor, step.constant)));
    }
  }
  return object;
}

Expression Writer::pointer(Value node, c::Type target) {
  Expression written = value(node);
  return is_pointer(written.type) ? std::move(written) : with_type(typing_.pointer_to(target), std::move(written));
}

// The pointer plus an index and an offset in bytes.
Expression Writer::moved(Expression start, const Decomposed& parts) {
  if (parts.index == nullptr && parts.offset == 0) return start;
  if (const auto path =
          start.type->target->size == 0 ? std::nullopt : find_path(start.type->target, parts.offset, parts.scale, 0)) {
    const PathStep& step = path->steps[0];
    const c::Type type = start.type;
    if (path->steps.size() > 1) return address_of(follow(std::move(start), *path, parts.index));
    if (step.factor != 0)
      start = c::make_binary(Operator::add, type, std::move(start), scaled(integer(parts.index), step.factor, 0));
    return plus(type, std::move(start), step.constant);
  }
  const bool counts_bytes = start.type->target->size <= 1;
  Expression bytes =
      counts_bytes ? silently(typing_.text(), std::move(start)) : c::make_cast(typing_.text(), std::move(start));
  return moved(std::move(bytes), parts);
}

Expression Writer::pointer_sum(Value node) {
  const c::Type byte = c::integer_type(1, true);
  if (node->is(Op::sub)) {
    Expression start = pointer(node->in[0], byte);
    Value amount = node->in[1];
    const uint64_t size = start.type->target->size;
    const bool counts_elements = size > 1 && size <= 8 && amount->is_by_constant(Op::mul) && amount->number() == size &&
                                 !schedule_.names(amount);
    if (!counts_elements)
      start = size <= 1 ? silently(typing_.text(), std::move(start)) : c::make_cast(typing_.text(), std::move(start));
    const c::Type type = start.type;
    return c::make_binary(Operator::subtract, type, std::move(start),
                          scaled(integer(counts_elements ? amount->in[0] : amount), 1, 0));
  }
  Decomposed parts = traits_.decompose(node, true);
  const c::Type own = typing_.of(node);
  const bool has_elements =
      is_pointer(own) && own->target->size != 0 && own->target->size != 10 && parts.scale % own->target->size == 0;
  const c::Type by_scale =
      c::integer_type(parts.scale == 2 || parts.scale == 4 || parts.scale == 8 ? parts.scale : 1, true);
  Expression start =
      parts.base->is_symbol() || parts.base->is(Op::import)
          ? symbol(parts.base,
                   has_elements && own->target->is_scalar() && own->target->size > 1 ? own->target : by_scale, true,
                   parts.offset)
          : pointer(parts.base, byte);
  return moved(std::move(start), parts);
}

Expression Writer::accessed(Value access) {
  Value contents = access->is(Op::load) ? access : access->in[1];
  if (access->is_volatile()) {
    const c::Type type = c::integer_type(contents->width / 8, false);
    Expression device =
        c::make_unary(Operator::dereference, type, c::make_integer(typing_.pointer_to(type), access->in[0]->immediate));
    device.is_volatile = true;
    return device;
  }
  Expression object = place(access->in[0], contents);
  object.is_unaligned = contents->width > 8 && draft_.unaligned.contains(access->origin);
  return object;
}

Expression Writer::place(Value address, Value contents) {
  Decomposed parts = traits_.decompose(address);
  if (!schedule_.names(address) && !address->in.empty()) origins_.push_back(address->origin);
  const Fields& fields = traits_.of(parts.base).fields;
  const auto field = fields.find({parts.offset, contents->width});
  c::Type type =
      field != fields.end() ? typing_.of(field->second.contents) : c::integer_type(contents->width / 8, true);
  if (contents->width == 80) type = c::float_type(10);
  if (type->is(c::TypeKind::boolean)) type = c::integer_type(1, false);
  Expression start = parts.base->is_symbol() || parts.base->is(Op::import)
                         ? symbol(parts.base, type, parts.index != nullptr, parts.offset)
                         : pointer(parts.base, type);
  if (const auto path = find_path(start.type->target, parts.offset, parts.scale, type->size))
    return follow(std::move(start), *path, parts.index);
  const c::Type wanted = typing_.pointer_to(type);
  if (const auto path = parts.index != nullptr ? find_path(type, parts.offset, parts.scale, type->size) : std::nullopt)
    return follow(c::make_cast(wanted, std::move(start)), *path, parts.index);
  return c::make_unary(Operator::dereference, type, c::make_cast(wanted, moved(std::move(start), parts)));
}

}  // namespace rea::native::decompile
