#include "replay/difference.h"

#include <fmt/core.h>

#include <cmath>

#include "base/reflect.h"
#include "replay/models/models.h"

namespace rea::replay {
namespace {

using Kind = Memory::Kind;

// The calls from `next` on that are one effect: a single call, or all that is printed to one stream in a row.
OutwardCall take_effect(const std::vector<OutwardCall>& calls, uint64_t& next) {
  OutwardCall effect = calls[next++];
  for (; effect.printed && next < calls.size() && calls[next].printed &&
         calls[next].arguments[0].bits == effect.arguments[0].bits;
       ++next)
    *effect.printed += *calls[next].printed;
  return effect;
}

// Large-file and checked variants are chosen by a header, not by the author.
std::string_view plain_name(std::string_view name) {
  for (const std::string_view suffix : {"_chk", "_2"}) {
    if (name.starts_with("__") && name.ends_with(suffix)) name = name.substr(2, name.size() - 2 - suffix.size());
  }
  return name.ends_with("64") ? name.substr(0, name.size() - 2) : name;
}

// Nobody can tell in which order objects were freed, so those calls come last, in the order of the objects.
std::vector<OutwardCall> in_order(std::vector<OutwardCall> calls) {
  std::ranges::stable_sort(calls, {}, [](const OutwardCall& call) {
    return call.is_modelled && !call.printed ? call.arguments[0].bits : 0;
  });
  return calls;
}

bool calls_unmodelled_pure(const Outcome& outcome) {
  return std::ranges::any_of(outcome.calls,
                             [](const OutwardCall& call) { return !call.is_modelled && may_be_pure(call.name); });
}

uint64_t letter_size_at(const World& world, uint64_t address) {
  const CodeIndex::String* string = world.subject.index.string_containing(world.in_file(address));
  return string == nullptr ? 1 : unit_of(string->encoding);
}

bool may_be_utf32(const World& world, uint64_t address) {
  constexpr uint64_t unit = 4, last_letter = 0x10ffff;
  const Bytes bytes = world.memory.view(address);
  const uint64_t first = address % unit == 0 && bytes.size() >= 2 * unit ? world.words.number_in(bytes.first(unit)) : 0;
  return first != 0 && first <= last_letter;
}

}  // namespace

uint64_t Comparer::canonical(uint64_t address) const {
  for (const auto& [original, candidate] : world_.memory.mirrors) {
    if (address - candidate <= original.size) return original.start + (address - candidate);
  }
  const auto stand_in = stand_ins.find(address);
  return stand_in != stand_ins.end() ? stand_in->second : address;
}

bool Comparer::is_same_block(uint64_t one, uint64_t other) {
  const HeapBlock *block = original_->block_at(one), *partner = other_->block_at(other);
  if (block == nullptr || partner == nullptr) return block == partner;
  if (one - block->address != other - partner->address) return false;
  if (partners_.contains(block) || partners_.contains(partner))
    return partners_.contains(block) && partners_[block] == partner;
  paired_.emplace_back(block, partner);
  partners_.insert({{block, partner}, {partner, block}});
  return true;
}

// Each side has its own copy of a literal or a table.
bool Comparer::is_same_constant(uint64_t one, uint64_t other, c::Type target) {
  constexpr unsigned deepest = 3;
  const Bytes bytes = world_.memory.view(one), copy = world_.memory.view(other);
  const bool is_text = target != nullptr && is_text_unit(target);
  if (auto object = world_.constant_sizes.upper_bound(other); !is_text && object != world_.constant_sizes.begin()) {
    if (--object; other - object->first < object->second) {
      const uint64_t size = object->first + object->second - other;
      const bool is_alike = ++depth_ > deepest ||
                            (size <= bytes.size() && !compare_bytes(bytes.first(size), copy.first(size), {one, other}));
      --depth_;
      return is_alike;
    }
  }
  const bool is_typed = is_text || (target != nullptr && target->is(c::TypeKind::integer) && target->size > 1);
  const uint64_t unit = is_typed ? target->size : letter_size_at(world_, one);
  const auto text = text_in(as_text(bytes), unit);
  if (!is_typed && unit == 1 && text && (text->size() == 1 || may_be_utf32(world_, one)))
    gaps.insert("a literal that may be of wide characters was compared only by its first");
  return text == text_in(as_text(copy), unit);
}

bool Comparer::is_same_address(uint64_t one, uint64_t other, c::Type target) {
  const Memory& memory = world_.memory;
  const Memory::Area *area = memory.area_at(one), *others = memory.area_at(other);
  if (area == nullptr || others == nullptr) return one == other;
  if (area == others && area->kind == Kind::heap) return is_same_block(one, other);
  if ((area == others && area->kind == Kind::stack) || canonical(one) == canonical(other)) return true;
  if (area->kind != Kind::image || others->kind != Kind::candidate) return false;
  if (world_.subject.index.function_at(world_.in_file(world_.code_at(one))) != nullptr && memory.is_executable(other)) {
    gaps.insert("it hands out a function of its own, which was not compared with " + global_name(world_, one));
    return true;
  }
  return !(memory.is_writable(one) && memory.is_writable(other)) && is_same_constant(one, other, target);
}

bool Comparer::is_same(uint64_t one, uint64_t other, c::Type type) {
  if (one == other && (original_->heap.empty() || !is_pointer(type))) return true;
  if (is_floating(type)) return std::isnan(real_from(one, type->size)) && std::isnan(real_from(other, type->size));
  return (type == nullptr || type->size == world_.abi.word_size()) &&
         is_same_address(one, other, is_pointer(type) ? type->target : nullptr);
}

bool Comparer::is_same(const Argument& one, const Argument& other) {
  if (one.output_size != 0 && world_.memory.is_in(Kind::stack, one.bits))
    return world_.memory.is_in(Kind::stack, other.bits);
  if (one.is_structured && other.is_structured) {
    // Either side may leave unset what the callee only writes.
    return std::ranges::all_of(scalars_of(one.type->target), [&](const Scalar& field) {
      const auto part = [&](const Argument& side) {
        return std::string_view(*side.content).substr(field.offset, std::min<uint64_t>(field.type->size, 8));
      };
      return std::ranges::all_of(part(one), is_stack_junk) || std::ranges::all_of(*other.content, is_stack_junk) ||
             is_same(world_.words.number_in(as_bytes(part(one))), world_.words.number_in(as_bytes(part(other))),
                     field.type);
    });
  }
  if (one.content && other.content) return one.content == other.content;
  if (world_.memory.is_in(Kind::stack, one.bits))
    gaps.insert("what its frame held when it passed a pointer into it outwards was not compared");
  const auto is_narrow = [](uint64_t bits) { return bits >> 32 == 0 || static_cast<int64_t>(bits) >> 31 == -1; };
  if (one.is_guessed && is_narrow(one.bits) && is_narrow(other.bits) &&
      static_cast<uint32_t>(one.bits ^ other.bits) == 0)
    return true;
  return is_same(one.bits, other.bits, one.type);
}

Scalar Comparer::scalar_containing(uint64_t address) const {
  const Memory& memory = world_.memory;
  if (memory.is_in(Kind::image, address)) return global_scalar(world_, address);
  const uint64_t number = (address - memory.object_address(0)) / object_stride;
  if (!memory.is_in(Kind::objects, address) || number >= inputs_->objects.size()) return {address};
  const Scalar inner = scalar_at(inputs_->objects[number].type, address - memory.object_address(number));
  return {memory.object_address(number) + inner.offset, inner.type};
}

// Both start on a word.
std::optional<Difference> Comparer::compare_bytes(Bytes one, Bytes other, std::array<uint64_t, 2> addresses) {
  const uint64_t size = std::min(one.size(), other.size()), word = world_.abi.word_size();
  if (std::memcmp(one.data(), other.data(), size) == 0) return std::nullopt;
  const bool is_heap = world_.memory.is_in(Kind::heap, addresses[0]);
  for (uint64_t at = 0; at < size; ++at) {
    if (one[at] == other[at] || (is_heap && one[at] == fresh_heap_byte)) continue;
    const auto agrees = [&](uint64_t start, c::Type type) {
      return start < size && start + type->size <= size &&
             is_same(world_.words.number_in(one.subspan(start, type->size)),
                     world_.words.number_in(other.subspan(start, type->size)), type);
    };
    if (addresses[0] + at - (world_.library_data + token_offset) < word) continue;
    // Nobody can use an address in a frame that is gone.
    if (world_.memory.is_in(
            Kind::stack,
            world_.words.number_in(one.subspan(at - at % word).first(std::min(word, size - (at - at % word))))))
      continue;
    const Scalar scalar = scalar_containing(addresses[0] + at);
    if (agrees(at - at % word, c::integer_type(word, false)) ||
        (is_floating(scalar.type) && agrees(scalar.offset - addresses[0], scalar.type)))
      continue;
    const uint64_t start = scalar.type != nullptr ? scalar.offset - addresses[0] : at - at % 4;
    const uint64_t length = scalar.type != nullptr && scalar.type->size > 1 ? scalar.type->size : 8;
    return Difference{Difference::Kind::memory, {addresses[0] + start, addresses[1] + start}, length};
  }
  return std::nullopt;
}

std::optional<Difference> Comparer::compare_memory() {
  const auto &ones = original_->lines, &others = other_->lines;
  for (size_t n = 0, m = 0; n < ones.size() || m < others.size();) {
    const uint64_t address =
        std::min(n < ones.size() ? ones[n].address : UINT64_MAX, m < others.size() ? others[m].address : UINT64_MAX);
    const Line* one = n < ones.size() && ones[n].address == address ? &ones[n++] : nullptr;
    const Line* other = m < others.size() && others[m].address == address ? &others[m++] : nullptr;
    // An object that only one side freed shows among the calls.
    if (auto found = compare_bytes(one != nullptr ? one->after : other->before,
                                   other != nullptr ? other->after : one->before, {address, address}))
      return found;
  }
  return std::nullopt;
}

std::optional<Difference> Comparer::compare_heap() {
  if (original_->heap.size() != other_->heap.size()) return Difference{Difference::Kind::allocation};
  auto one = original_->heap.begin(), other = other_->heap.begin();
  for (size_t n = 0; n < original_->heap.size(); ++n) {
    // Those that no differing pointer has paired go in their order.
    if (n == paired_.size()) {
      while (partners_.contains(&*one)) ++one;
      while (partners_.contains(&*other)) ++other;
      is_same_block(one->address, other->address);
    }
    const auto [block, partner] = paired_[n];
    if (partner->bytes.size() < block->bytes.size())
      return Difference{Difference::Kind::allocation, {block->address, partner->address}};
    if (auto found =
            compare_bytes(as_bytes(block->bytes), as_bytes(partner->bytes), {block->address, partner->address}))
      return found;
  }
  return std::nullopt;
}

std::optional<Difference> Comparer::compare_calls() {
  const auto ones = in_order(original_->calls), others = in_order(other_->calls);
  for (uint64_t n = 0, m = 0; n < ones.size() || m < others.size();) {
    Difference difference{Difference::Kind::call, {n, m}};
    if (n == ones.size() || m == others.size()) return difference;
    const OutwardCall one = take_effect(ones, n), other = take_effect(others, m);
    if (one.printed != other.printed || (!one.printed && plain_name(one.name) != plain_name(other.name)))
      return difference;
    if (!one.is_modelled && !one.guessed && one.arguments.empty() && world_.find_import(one.name) != nullptr &&
        !world_.find_import(one.name)->interface)
      gaps.insert("the arguments of " + one.name + " are not known, and were not compared");
    difference.is_in_arguments = true;
    if (one.name.starts_with("system call"))
      difference.doubt = "they differ in a register that a system call may not take";
    for (size_t k = 0; k < std::min(one.arguments.size(), other.arguments.size()); ++k) {
      if (!is_same(one.arguments[k], other.arguments[k])) return difference;
    }
  }
  return std::nullopt;
}

std::optional<Difference> Comparer::compare(const Case& inputs, const Outcome& original, const Outcome& other) {
  inputs_ = &inputs;
  original_ = &original;
  other_ = &other;
  paired_.clear();
  partners_.clear();
  if (original.has_unsure_arguments) gaps.insert("what its callees only pass on to unknown functions was not compared");
  std::optional<Difference> found;
  if (other.stop.status != original.stop.status) found = Difference{};
  for (const auto& [offset, type] :
       std::span(result_scalars_).first(found || original.result.empty() ? 0 : result_scalars_.size())) {
    const auto part = [&](const Outcome& outcome) {
      return world_.words.number_in(as_bytes(outcome.result).subspan(offset, type->size));
    };
    if (!is_same(part(original), part(other), type)) found = Difference{Difference::Kind::result};
  }
  if (!found && result_scalars_.empty() && original.result != other.result)
    found = Difference{Difference::Kind::result};
  if (!found) found = compare_calls();
  if (!found) found = compare_memory();
  if (!found) found = compare_heap();
  if (!found) return found;
  if (other.stop.status == RunStatus::limit_reached)
    found->doubt = "the candidate does not end where the original does";
  if (other.stop.status == RunStatus::unsupported) found->doubt = "in the candidate, " + other.stop.reason;
  if (!found->is_in_arguments && (calls_unmodelled_pure(original) || calls_unmodelled_pure(other)))
    found->doubt = "they differ after a call of a library function that is not modelled, and may only compute";
  return found;
}

void Comparer::describe(const Difference& difference, const Case& inputs, const Outcome& original, const Outcome& other,
                        Counterexample& example) const {
  const Scalar scalar = scalar_containing(difference.places[0]);
  const auto side = [&](const Outcome& outcome, uint64_t place) -> Json {
    const Report report(world_, inputs, outcome);
    if (difference.kind == Difference::Kind::call)
      return place < outcome.calls.size() ? to_json(report.call(take_effect(in_order(outcome.calls), place)))
                                          : Json("no further call");
    if (difference.kind == Difference::Kind::allocation)
      return to_json(place == 0 ? counted(outcome.heap.size(), "block")
                                : counted(outcome.block_at(place)->bytes.size(), "byte"));
    if (difference.kind == Difference::Kind::memory) {
      const std::string bytes = final_bytes(world_.memory, outcome, place, difference.size);
      const bool is_typed = scalar.type != nullptr && scalar.type->size == bytes.size();
      return is_typed ? report.value(world_.words.number_in(as_bytes(bytes)), scalar.type)
                      : JsonObject{{"hex", hex_digits(as_bytes(bytes))}};
    }
    if (outcome.stop.status != RunStatus::returned) return to_json(report.reason());
    const auto text = is_pointer(result_) && is_character(result_->target)
                          ? report.text_at(world_.words.number_in(as_bytes(outcome.result)))
                          : std::nullopt;
    if (text) return JsonObject{{"points_to", report.result(result_)}, {"text", shortened(*text, 200)}};
    return result_->size == 0 ? Json("it returns") : report.result(result_);
  };
  example.original = side(original, difference.places[0]);
  example.candidate = side(other, difference.places[1]);
  example.difference = difference.kind;
  if (difference.kind == Difference::Kind::call) {
    example.where = fmt::format("call {}", difference.places[0] + 1);
  } else if (difference.places[0] != 0) {
    example.where = Report(world_, inputs, original).place(difference.places[0]);
  }
}

}  // namespace rea::replay
