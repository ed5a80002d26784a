#include "replay/explorer.h"

namespace rea::replay {

using Kind = Cell::Kind;
using native::truncated;

Explorer::Explorer(const Runner& runner, const Prototype& prototype, uint64_t seed)
    : values(seed, runner.world.words),
      runner_(runner),
      world_(runner.world),
      prototype_(prototype),
      cells_(world_, prototype) {}

Case Explorer::fresh() {
  Case inputs;
  for (const c::Member& parameter : prototype_.type->members) {
    // What is inferred of a record is only a part of it, and zeros are the likeliest to be valid.
    const bool is_unsure =
        prototype_.is_inferred && is_pointer(parameter.type) && !is_callback(parameter.type) && values.one_in(2);
    inputs.arguments.push_back(is_unsure ? values.object(nullptr, inputs) : values.value(parameter.type, inputs));
  }
  return inputs;
}

Case Explorer::next() {
  constexpr uint64_t first_fresh = 16;
  Case inputs;
  if (!planned_.empty()) {
    inputs = std::move(planned_.back());
    planned_.pop_back();
  } else if (++made_ <= first_fresh || entries_.empty() || values.one_in(8)) {
    inputs = fresh();
  } else {
    // The latest have come furthest.
    const auto late = [&](uint64_t count) {
      return count - 1 - values.below(values.one_in(2) ? count : 1 + values.below(count));
    };
    const Entry& entry =
        entries_[favoured_.empty() || values.one_in(3) ? late(entries_.size()) : favoured_[late(favoured_.size())]];
    inputs = entry.inputs;
    for (uint64_t count = values.one_in(2) ? 1 : 2 + values.below(3); count != 0 && !entry.cells.empty(); --count)
      mutate(inputs, entry);
  }
  inputs.tidy();
  return inputs;
}

void Explorer::mutate(Case& inputs, const Entry& entry) {
  const uint64_t choice = values.below(100);
  if (choice < 30 && !entry.comparisons.empty()) {
    const uint64_t count = entry.comparisons.size();
    return satisfy(inputs, entry,
                   entry.comparisons[values.one_in(2) ? values.below(count)
                                                      : count - 1 - values.below(std::min<uint64_t>(count, 4))]);
  }
  if (choice < 40 && !entry.texts.empty()) {
    const auto& [address, text] = values.pick(entry.texts);
    const Value place = as_value(entry.inputs, address);
    if (place.object >= 0 && place.bits + text.size() < least_object_window)
      return inputs.objects[place.object].put(
          place.bits + (text.size() == 1 ? values.below(6) : 0),
          values.one_in(4) ? text.substr(0, values.below(text.size() + 1)) + values.token() : text, world_.words);
  }
  const uint64_t count = entry.cells.size();
  const Cell& cell =
      entry.cells[values.below(values.one_in(3) ? std::min<uint64_t>(count, inputs.arguments.size() + 2) : count)];
  if (cell.kind == Kind::object && cell.size == 1 && inputs.objects[cell.number].pointers.empty() && values.one_in(2))
    return edit_bytes(inputs, entry, cell);
  change(inputs, entry, cell);
}

void Explorer::change(Case& inputs, const Entry& entry, const Cell& cell) {
  const Value old = cells_.get(inputs, cell);
  const uint64_t choice = values.below(100);
  const auto set = [&](Value value) { cells_.set(inputs, cell, value); };
  if (cell.kind == Kind::allocation) return set({values.one_in(2) ? 0 : values.below(cell.number + 1)});
  if (cell.kind == Kind::call_output) return set(values.object(nullptr, inputs));
  if (is_pointer(cell.type))
    return set(choice < 35              ? Value()
               : is_callback(cell.type) ? Value{0, Value::callback}
                                        : values.object(cell.type->target, inputs, 2));
  if (old.object != Value::number && choice < 90) return set(choice < 30 ? Value() : values.object(nullptr, inputs));
  if (cells_.may_point(cell) && choice < (old.bits == 0 ? 30 : 5)) return set(values.object(nullptr, inputs));
  // A lone byte may be a bool, which has no other values.
  if (cell.kind == Kind::global && cell.size == 1 && cell.type == nullptr) return set({old.bits == 0 ? 1U : 0U});

  const Cell& other = values.pick(entry.cells);
  const Value copied = cells_.get(inputs, other);
  if (choice >= 85 && copied.object == Value::number && is_floating(other.type) == is_floating(cell.type) &&
      (!is_floating(cell.type) || other.size == cell.size))
    return set({copied.bits + (values.one_in(2) || is_floating(cell.type) ? 0 : values.below(3) - 1)});
  if (is_floating(cell.type) || (cell.type == nullptr && cell.size >= 4 && values.one_in(16)))
    return set({values.real(cell.size)});
  if (choice >= 72) return set({old.bits + values.below(9) - 4});
  set({choice >= 62 ? old.bits ^ uint64_t{1} << values.below(8 * cell.size) : values.integer(cell.size)});
}

void Explorer::edit_bytes(Case& inputs, const Entry& entry, const Cell& cell) {
  std::string& bytes = inputs.objects[cell.number].bytes;
  if (inputs.objects[cell.number].type != nullptr && !inputs.objects[cell.number].type->is_scalar())
    return change(inputs, entry, cell);
  const uint64_t at = std::min<uint64_t>(cell.offset, bytes.size()), choice = values.below(10);
  if (choice < 4) {
    bytes.insert(at, values.token());
  } else if (choice < 6) {
    bytes.replace(at, 1 + values.below(3), choice == 4 ? "" : values.token());
  } else if (choice < 7) {
    bytes.resize(at);
  } else if (choice < 8) {
    bytes.insert(at, bytes.substr(values.below(at + 1), 1 + values.below(16)));
  } else {
    bytes.replace(choice == 8 ? 0 : at, std::string::npos, std::string(values.pick(inputs.objects).bytes));
  }
  bytes.resize(std::min<uint64_t>(bytes.size(), least_object_window / 2));
}

Value Explorer::as_value(const Case& inputs, uint64_t bits) const {
  const uint64_t from_first = bits - world_.memory.object_address(0), number = from_first / object_stride;
  const bool points = number < inputs.objects.size() && from_first % object_stride <= least_object_window;
  return points ? Value{from_first % object_stride, static_cast<int>(number)} : Value{bits};
}

// The number may be the length of a text, or be written in one.
bool Explorer::satisfy_by_text(Case& inputs, uint64_t have, uint64_t want, uint64_t size) {
  if (inputs.objects.empty()) return false;
  Object& object = inputs.objects[values.below(inputs.objects.size())];
  if (!object.pointers.empty() || (object.type != nullptr && !is_character(object.type))) return false;
  const std::string digits = std::to_string(native::sign_extended(have, 8 * size));
  if (const size_t at = object.bytes.find(digits); at != std::string::npos) {
    object.bytes.replace(at, digits.size(), std::to_string(native::sign_extended(want, 8 * size)));
    return true;
  }
  const uint64_t length = std::min(object.bytes.find('\0'), object.bytes.size()), wanted = length + (want - have);
  if (length + 1 - have > 2 || wanted > least_object_window / 2) return false;
  object.bytes.resize(length);
  object.bytes.resize(wanted, length != 0 ? object.bytes.back() : 'a');
  return true;
}

// Changes an input so that the two sides of a comparison meet, or just miss each other.
void Explorer::satisfy(Case& inputs, const Entry& entry, Comparison comparison) {
  auto [have, want, size] = comparison;
  const auto holders = [&](uint64_t operand) {
    std::vector<const Cell*> found;
    for (const Cell& cell : entry.cells) {
      const uint64_t width = std::min(cell.size, size),
                     bits = truncated(runner_.address_of(cells_.get(entry.inputs, cell)), width);
      if (width != 0 && !is_floating(cell.type) &&
          (bits == operand || truncated(native::sign_extended(bits, 8 * width), size) == operand))
        found.push_back(&cell);
    }
    return found;
  };
  if (values.one_in(4)) std::swap(have, want);
  std::vector<const Cell*> found = holders(have);
  if (found.empty()) std::swap(have, want), found = holders(have);
  const uint64_t miss = values.one_in(2) ? 0 : values.below(3) - 1;
  if (values.one_in(3) && satisfy_by_text(inputs, comparison.left, comparison.right + miss, size)) return;
  if (!found.empty() && !values.one_in(5)) {
    const Cell& cell = *values.pick(found);
    const Value target = as_value(entry.inputs, want);
    if (target.object < 0 && !is_pointer(cell.type)) cells_.set(inputs, cell, {want + miss});
    // Two pointers are made to share an object only where one is held against the other, as a start is against an end.
    if (target.object >= 0 && cells_.may_point(cell))
      cells_.set(inputs, cell,
                 values.one_in(2) ? Value{std::min<uint64_t>(target.bits, 64), target.object}
                                  : Value{4 * values.below(8), target.object});
    return;
  }
  // Perhaps it is some input times a small number, plus something.
  const Cell& cell = values.pick(entry.cells);
  const Value old = cells_.get(inputs, cell);
  if (old.object != Value::number || is_pointer(cell.type) || is_floating(cell.type)) return;
  const int64_t distance = native::sign_extended(want - have, 8 * size),
                factor = values.one_in(2) ? 1 : 2 + static_cast<int64_t>(values.below(15));
  const uint64_t step = values.one_in(6) ? static_cast<uint64_t>(distance) * factor : distance / factor;
  cells_.set(inputs, cell, {old.bits + (values.one_in(4) ? -step : step) + miss});
}

// A fault near what some input held suggests that the input is a pointer.
void Explorer::plan_repairs(const Entry& entry, const Stop& stop) {
  constexpr size_t most_repairs = 6, most_planned = 256;
  constexpr uint64_t before = room_before_object;
  std::vector<Case> repairs;
  for (const Cell& cell : std::views::reverse(entry.cells)) {
    const Value old = cells_.get(entry.inputs, cell);
    const bool is_call = stop.cause == Stop::Cause::fetch;
    const bool is_near = is_call ? stop.address == runner_.address_of(old)
                                 : old.object == Value::number &&
                                       (truncated(stop.address - old.bits + before, cell.size) < least_object_window ||
                                        (old.bits == 0 && repairs.empty()));
    if (!cells_.may_point(cell) || !is_near || repairs.size() == most_repairs) continue;
    Case& repaired = repairs.emplace_back(entry.inputs);
    cells_.set(repaired, cell,
               is_call                                            ? Value{0, Value::callback}
               : is_pointer(cell.type) && !is_callback(cell.type) ? values.object(cell.type->target, repaired, 3)
                                                                  : repaired.add({}));
  }
  planned_.insert(planned_.end(), std::move_iterator(repairs.rbegin()), std::move_iterator(repairs.rend()));
  while (planned_.size() > most_planned) planned_.pop_front();
}

void Explorer::observe(const Trace& trace, bool ended_normally) {
  const uint8_t level = ended_normally ? 2 : 1;
  for (const uint32_t feature : trace.features) {
    if (seen_[feature] >= level) continue;
    seen_[feature] = level;
    is_new_ = true;
    is_favoured_ |= feature % 2 == 1;
  }
  pending_.comparisons.insert(pending_.comparisons.end(), trace.comparisons.begin(), trace.comparisons.end());
  pending_.texts.insert(pending_.texts.end(), trace.texts.begin(), trace.texts.end());
}

void Explorer::learn(const Case& inputs, const Outcome& original, const Outcome* candidate) {
  constexpr size_t most_entries = 4096;
  if (std::exchange(is_new_, false) && entries_.size() < most_entries &&
      original.stop.status != RunStatus::limit_reached) {
    if (is_favoured_) favoured_.push_back(entries_.size());
    const Entry& entry =
        entries_.emplace_back(inputs, cells_.of(inputs, original, candidate), pending_.comparisons, pending_.texts);
    if (original.stop.status == RunStatus::faulted && original.stop.reason.empty()) plan_repairs(entry, original.stop);
    for (const TextComparison& compared : entry.texts) {
      if (compared.text.size() > 1 && entry.texts.size() < 8)
        values.add_text(compared.text.substr(0, compared.text.find('\0')));
    }
    // Floats and wide constants are read from memory.
    for (const Outcome* outcome : {&original, candidate}) {
      for (const Span& read : outcome != nullptr
                                  ? std::span(outcome->reads).first(std::min<size_t>(outcome->reads.size(), 16))
                                  : std::span<const Span>()) {
        if ((read.size == 4 || read.size == 8) && !world_.memory.is_writable(read.start))
          values.add_constant(world_.words.number_in(world_.memory.view(read.start), read.size));
      }
    }
  }
  is_favoured_ = false;
  pending_.comparisons.clear();
  pending_.texts.clear();
}

}  // namespace rea::replay
