#include "native/decompile/express/typing.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace rea::native::decompile {
namespace {

constexpr int64_t largest_record = 1 << 20;
constexpr unsigned deepest_type = 32;

char letter_of(c::Type type) {
  if (type->is(c::TypeKind::pointer)) return 'p';
  if (type->is(c::TypeKind::floating)) return type->size == 4 ? 'f' : type->size == 8 ? 'd' : 'e';
  return (type->is_signed ? "csil" : "bwuq")[std::countr_zero(type->size)];
}

bool is_accessed(const Fields::value_type& row) { return row.first.second != 0; }

// Whether what is done through a pointer suits the type that a callee takes it as.
bool suits(c::Type expected, const Fields& fields) {
  const c::Type target = expected->target;
  if (target->is(c::TypeKind::record)) return !target->members.empty() || fields.empty();
  return std::ranges::all_of(
      fields, [&](const auto& row) { return !is_accessed(row) || row.first.second / 8U == target->size; });
}

}  // namespace

c::Type Typing::pointer_to(c::Type target) {
  c::Type& pointer = pointers_[target];
  return pointer = pointer != nullptr ? pointer : types_.pointer_to(target);
}

c::Type Typing::of(ClassId member) {
  const ClassId root = traits_.root(member);
  const Traits& traits = traits_.of(root);
  if (traits.declared != nullptr) return traits.declared;
  if (traits.width == 1) return c::bool_type();
  const uint64_t size = std::max(traits.width / 8U, 1U);
  if (traits.width == 80 || (traits.float_votes > 0 && size >= 4)) return c::float_type(size);
  if (!traits.is_pointer || size != types_.pointer_size()) return c::integer_type(size, traits.sign_votes >= 0);
  if (const auto made = made_.find(root); made != made_.end()) return made->second;
  made_[root] = pointer_to(c::void_type());
  if (depth_ == deepest_type) return made_[root];
  ++depth_;
  const c::Type type = pointer_for(root, traits);
  --depth_;
  return made_[root] = type;
}

c::Type Typing::pointer_for(ClassId root, const Traits& traits) {
  const Fields& fields = traits.fields;
  if (traits.expected != nullptr && suits(traits.expected, fields)) return traits.expected;
  const auto accessed = std::ranges::count_if(fields, is_accessed);
  if (accessed == 0 && (traits.is_text || traits.step != 0)) return text();
  if (fields.empty()) return pointer_to(c::void_type());
  uint64_t scale = 0;
  int64_t extent = 0;
  for (const auto& [key, field] : fields) {
    scale = std::gcd(scale, field.scale);
    extent = std::max(extent, key.first + key.second / 8);
  }
  const uint64_t stride = std::gcd(scale, traits.step);
  const auto first = std::ranges::find_if(fields, is_accessed);
  const bool points_to_itself = first != fields.end() && traits_.root(first->second.contents) == root;
  const bool is_single = accessed == 1 && first->first.first == 0 && (fields.size() == 1 || stride != 0);
  const bool has_records = accessed > 1 && scale > first->first.second / 8U && static_cast<int64_t>(scale) >= extent;
  const bool is_array = stride != 0 || fields.begin()->first.first < 0 ||
                        (accessed > 1 && first->first.first == 0 && first->first.second == 8);
  if (accessed != 0 && !points_to_itself && !has_records && (is_single || is_array)) {
    if (const c::Type element = element_of(fields); element != nullptr && stride % element->size == 0)
      return pointer_to(element);
  }
  c::TypeNode* record = add_record();
  made_[root] = pointer_to(record);
  fill(*record, fields, static_cast<int64_t>(stride) >= extent && stride <= largest_record ? stride : 0);
  return record->members.empty() ? text() : made_[root];
}

c::Type Typing::element_of(const Fields& fields) {
  const Fields::value_type* model = nullptr;
  for (const auto& row : fields) {
    if (!is_accessed(row)) continue;
    if (model == nullptr) model = &row;
    const Traits& one = traits_.of(model->second.contents);
    const Traits& other = traits_.of(row.second.contents);
    if (one.width != other.width || one.width > 64 || row.first.first % (one.width / 8) != 0 ||
        one.float_votes * other.float_votes < 0)
      return nullptr;
  }
  return model == nullptr ? nullptr : of(model->second.contents);
}

c::TypeNode* Typing::add_record() {
  return types_.add({.kind = c::TypeKind::record, .name = fmt::format("S{}", ++records_)});
}

void Typing::fill(c::TypeNode& record, const Fields& fields, uint64_t size) {
  for (auto row = fields.begin(); row != fields.end(); ++row) {
    const auto [offset, width] = row->first;
    const bool is_also_accessed = width == 0 && std::next(row) != fields.end() && std::next(row)->first.first == offset;
    if (offset < 0 || offset >= largest_record || is_also_accessed) continue;
    const c::Type type = width == 0 ? c::integer_type(1, true) : of(row->second.contents);
    const bool is_array = width != 0 && width <= 64 && row->second.scale != 0 && row->second.scale % type->size == 0 &&
                          (size == 0 || row->second.scale % size != 0);
    std::string name = fmt::format("{}{:x}", width == 0 ? 'x' : letter_of(type), offset);
    if (std::ranges::count(std::span(record.members).last(std::min<size_t>(record.members.size(), 6)), name,
                           &c::Member::name) != 0)
      continue;
    record.members.push_back(
        {std::move(name), is_array ? types_.array_of(type, 1) : type, static_cast<uint64_t>(offset)});
    record.size = std::max(record.size, offset + (type->size > 8 ? 16 : type->size));
  }
  record.size = std::max(record.size, size);
}

c::Type Typing::record_of(const Fields& fields, uint64_t size) {
  c::TypeNode* record = add_record();
  fill(*record, fields, size);
  return record;
}

c::Type Typing::record_of(const std::vector<Parameter>& results) {
  c::TypeNode record{.kind = c::TypeKind::record, .name = "R"};
  for (const Parameter& result : results) {
    const c::Type type = plain(result);
    // A narrow field is repeated to fill its register.
    for (uint64_t filled = 0; filled < results.back().width / 8U; filled += type->size) {
      record.name += letter_of(type);
      record.members.push_back({fmt::format("{}{:x}", letter_of(type), record.size), type, record.size});
      record.size += type->size;
    }
  }
  return types_.add(std::move(record));
}

c::Type Typing::record_of_size(uint64_t size) {
  return types_.add({.kind = c::TypeKind::record,
                     .size = size,
                     .name = fmt::format("R{}", size),
                     .members = {{"bytes", types_.array_of(c::integer_type(1, true), size)}}});
}

c::Type Typing::record_with(c::Type field, uint64_t offset) {
  const std::string name = fmt::format("{}{:x}", letter_of(field), offset);
  return types_.add({.kind = c::TypeKind::record,
                     .size = offset + field->size,
                     .name = "G_" + name,
                     .members = {{name, field, offset}}});
}

c::Type Typing::plain(const Parameter& parameter) const {
  if (parameter.declared != nullptr) return parameter.declared;
  return parameter.is_float ? c::float_type(parameter.width / 8) : c::integer_type(parameter.width / 8, true);
}

c::Type Typing::of(ClassId member, const Parameter& parameter) {
  const c::Type type = parameter.declared != nullptr ? parameter.declared : of(member);
  const bool fits = type->is(c::TypeKind::floating) == parameter.is_float && type->size * 8 == parameter.width &&
                    !type->is(c::TypeKind::boolean);
  return fits ? type : plain(parameter);
}

}  // namespace rea::native::decompile
