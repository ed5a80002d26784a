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
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  for (const std::string_view suffix : {"_chk", "64", "_2"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return name;
}

bool calls_unmodelled_pure(const Outcome& outcome) {
  return std::ranges::any_of(outcome.calls,
                             [](const OutwardCall& call) { return !call.is_modelled && may_be_pure(call.name); });
}

}  // namespace

// A block is known by its place among those that are left, since either side may allocate others for a while.
uint64_t Comparer::canonical(uint64_t address, const Outcome& outcome) const {
  if (world_.memory.is_in(Kind::heap, address)) {
    const auto after = std::ranges::upper_bound(outcome.heap, address, {}, &HeapBlock::address);
    const bool is_live = after != outcome.heap.begin() && address - after[-1].address <= after[-1].bytes.size();
    return is_live ? (uint64_t{0xe} << 60) + ((after - outcome.heap.begin()) << 32) + (address - after[-1].address)
                   : UINT64_MAX;
  }
  if (world_.memory.is_in(Kind::stack, address)) return UINT64_MAX - 1;
  for (const auto& [original, candidate] : world_.memory.mirrors) {
    if (address - candidate <= original.size) return original.start + (address - candidate);
  }
  const auto stand_in = stand_ins.find(address);
  return stand_in != stand_ins.end() ? stand_in->second : address;
}

bool Comparer::is_same_address(uint64_t one, uint64_t other) {
  const Memory& memory = world_.memory;
  if (memory.area_at(one) == nullptr || memory.area_at(other) == nullptr) return one == other;
  if (one == other || canonical(one, *original_) == canonical(other, *other_)) return true;
  if (!memory.is_in(Kind::image, one) || !memory.is_in(Kind::candidate, other)) return false;
  if (world_.subject.index.function_at(world_.in_file(one)) != nullptr && memory.is_executable(other)) {
    gaps.insert("it hands out a function of its own, which was not compared with " + global_name(world_, one));
    return true;
  }
  // Each side has its own copy of a literal.
  const std::string_view text = as_text(memory.view(one)), copy = as_text(memory.view(other));
  return !memory.is_writable(other) && text.substr(0, text.find('\0')) == copy.substr(0, copy.find('\0'));
}

bool Comparer::is_same(uint64_t one, uint64_t other, c::Type type) {
  if (one == other) return true;
  if (is_floating(type)) return std::isnan(real_from(one, type->size)) && std::isnan(real_from(other, type->size));
  return (type == nullptr || type->size == world_.abi.word_size()) && is_same_address(one, other);
}

bool Comparer::is_same(const Argument& one, const Argument& other) {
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
             is_same(number_in(one.subspan(start, type->size)), number_in(other.subspan(start, type->size)), type);
    };
    // Nobody can use an address in a frame that is gone.
    if (world_.memory.is_in(Kind::stack,
                            number_in(one.subspan(at - at % word).first(std::min(word, size - (at - at % word))))))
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
  if (original_->heap.size() != other_->heap.size()) return Difference{Difference::Kind::memory};
  for (size_t n = 0; n < original_->heap.size(); ++n) {
    const HeapBlock &one = original_->heap[n], &other = other_->heap[n];
    std::string padded = other.bytes;
    padded.resize(one.bytes.size(), static_cast<char>(fresh_heap_byte));
    if (auto found = compare_bytes(as_bytes(one.bytes), as_bytes(padded), {one.address, other.address})) return found;
  }
  return std::nullopt;
}

std::optional<Difference> Comparer::compare_calls() {
  const auto &ones = original_->calls, &others = other_->calls;
  for (uint64_t n = 0, m = 0; n < ones.size() || m < others.size();) {
    Difference difference{Difference::Kind::call, {n, m}};
    if (n == ones.size() || m == others.size()) return difference;
    const OutwardCall one = take_effect(ones, n), other = take_effect(others, m);
    if (one.printed != other.printed || (!one.printed && plain_name(one.name) != plain_name(other.name)))
      return difference;
    if (!one.is_modelled && !one.guessed && one.arguments.empty() && world_.find_import(one.name) != nullptr &&
        !world_.find_import(one.name)->interface)
      gaps.insert("the arguments of " + one.name + " are not known, and were not compared");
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
  if (original.has_unsure_arguments) gaps.insert("what its callees only pass on to unknown functions was not compared");
  std::optional<Difference> found;
  if (other.stop.status != original.stop.status) found = Difference{};
  for (const auto& [offset, type] :
       std::span(result_scalars_).first(found || original.result.empty() ? 0 : result_scalars_.size())) {
    const auto part = [&](const Outcome& outcome) {
      return number_in(as_bytes(outcome.result).subspan(offset, type->size));
    };
    if (!is_same(part(original), part(other), type)) found = Difference{Difference::Kind::result};
  }
  if (!found && result_scalars_.empty() && original.result != other.result)
    found = Difference{Difference::Kind::result};
  if (!found) found = compare_calls();
  if (!found) found = compare_memory();
  if (!found) return found;
  if (other.stop.status == RunStatus::limit_reached)
    found->doubt = "the candidate does not end where the original does";
  if (other.stop.status == RunStatus::unsupported) found->doubt = "in the candidate, " + other.stop.reason;
  if (calls_unmodelled_pure(original) || calls_unmodelled_pure(other))
    found->doubt = "they differ after a call of a library function that is not modelled, and may only compute";
  return found;
}

void Comparer::describe(const Difference& difference, const Case& inputs, const Outcome& original, const Outcome& other,
                        Counterexample& example) const {
  const Scalar scalar = scalar_containing(difference.places[0]);
  const auto side = [&](const Outcome& outcome, uint64_t place) -> Json {
    const Report report(world_, inputs, outcome);
    if (difference.kind == Difference::Kind::call)
      return place < outcome.calls.size() ? to_json(report.call(take_effect(outcome.calls, place)))
                                          : Json("no further call");
    if (difference.kind == Difference::Kind::memory && difference.size == 0)
      return counted(outcome.heap.size(), "block").c_str();
    if (difference.kind == Difference::Kind::memory) {
      const std::string bytes = final_bytes(world_.memory, outcome, place, difference.size);
      const bool is_typed = scalar.type != nullptr && scalar.type->size == bytes.size();
      return is_typed ? report.value(number_in(as_bytes(bytes)), scalar.type)
                      : JsonObject{{"hex", hex_digits(as_bytes(bytes))}};
    }
    if (outcome.stop.status != RunStatus::returned) return to_json(report.reason());
    const auto text = is_pointer(result_) && is_character(result_->target)
                          ? report.text_at(number_in(as_bytes(outcome.result)))
                          : std::nullopt;
    if (text) return JsonObject{{"points_to", report.result(result_)}, {"value", shortened(*text, 200)}};
    return result_->size == 0 ? Json("it returns") : report.result(result_);
  };
  example.original = side(original, difference.places[0]);
  example.candidate = side(other, difference.places[1]);
  switch (difference.kind) {
    case Difference::Kind::ending:
      example.difference = "how it ends";
      break;
    case Difference::Kind::result:
      example.difference = "the result";
      break;
    case Difference::Kind::call:
      example.difference = fmt::format("outward call {}", difference.places[0] + 1);
      break;
    case Difference::Kind::memory:
      example.difference = difference.size == 0
                               ? "what stays allocated"
                               : "memory at " + Report(world_, inputs, original).place(difference.places[0]);
  }
}

}  // namespace rea::replay
