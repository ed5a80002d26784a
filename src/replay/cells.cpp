#include "replay/cells.h"

#include "replay/case_text.h"

namespace rea::replay {

using Kind = Cell::Kind;

// A table that nothing writes to may be copied into the candidate, so it is varied only if the candidate reads it too.
bool Cells::is_input(Span global, const Outcome* candidate, bool precedes_fault) const {
  const uint64_t address = global.start;
  if (!world_.memory.is_in(Memory::Kind::image, address)) return world_.memory.is_in(Memory::Kind::devices, address);
  const native::Section* section = world_.subject.image.section_at(world_.in_file(address));
  if (section == nullptr || !section->writable || section->role > native::SectionRole::data ||
      section->role == native::SectionRole::slots || section->name.contains(".rel.ro") ||
      world_.object_import_at(address) != nullptr)
    return false;
  if (world_.subject.is_variable(world_.in_file(address))) return true;
  // Or if it may be a pointer that start-up code sets.
  if (precedes_fault && global.size == world_.abi.word_size() && world_.initial_value_at(address, global.size) == 0)
    return true;
  return candidate != nullptr &&
         std::ranges::any_of(candidate->reads, [&](const Span& read) { return read.holds(address); });
}

std::vector<Cell> Cells::of(const Case& inputs, const Outcome& original, const Outcome* candidate) const {
  constexpr uint64_t most = 160, longest_read = 64;
  std::vector<Cell> cells;
  std::set<Cell> seen;
  const auto add = [&](Cell cell) {
    if (seen.insert(cell).second) cells.push_back(cell);
  };
  const auto add_read = [&](Kind kind, uint64_t number, Span read, const auto& scalar_of) {
    const uint64_t unit = read.size <= 8 && std::has_single_bit(read.size) ? read.size : 1;
    for (uint64_t at = read.start; at < read.start + std::min(read.size, longest_read);) {
      const auto [start, type] = scalar_of(at);
      const uint64_t size = type != nullptr ? type->size : unit;
      // Padding is copied along with the fields before it, and is no input.
      if (type != nullptr || at == read.start || scalar_of(read.start).type == nullptr)
        add(kind == Kind::global ? Cell{kind, start, 0, size, type} : Cell{kind, number, start, size, type});
      at = type != nullptr || at == read.start ? start + size : at + 1;
    }
  };
  const auto add_object_read = [&](uint64_t number, Span read) {
    const c::Type type = inputs.objects[number].type;
    const bool is_typed = !prototype_.is_inferred && !(is_character(type) && read.size <= 8);
    add_read(Kind::object, number, read, [&](uint64_t offset) { return scalar_at(is_typed ? type : nullptr, offset); });
  };

  for (uint64_t n = 0; n < inputs.arguments.size(); ++n) {
    const c::Type type = prototype_.type->members[n].type;
    if (type->is_scalar())
      add({Kind::argument, n, 0, type->size,
           !prototype_.is_inferred || is_floating(type) || type->is(c::TypeKind::boolean) ? type : nullptr});
    if (!type->is_scalar()) add_object_read(inputs.arguments[n].object, {0, type->size});
  }
  if (original.allocations != 0) add({Kind::allocation, original.allocations});
  uint64_t turn = 0;
  for (const OutwardCall& call : original.calls | std::views::take(16)) {
    if (call.is_modelled) continue;
    const Import* import = world_.find_import(call.name);
    const c::Type type = import != nullptr && import->interface ? import->interface->result.type : nullptr;
    if (type == nullptr || type->is_scalar())
      add({Kind::call_result, turn, 0, type != nullptr ? type->size : world_.abi.word_size(), type});
    if (std::ranges::any_of(call.arguments, &Argument::output_size))
      add({Kind::call_output, turn, 0, world_.abi.word_size()});
    ++turn;
  }
  const Memory& memory = world_.memory;
  for (const Outcome* outcome : {candidate, &original}) {
    const auto reads = outcome != nullptr ? std::span(outcome->reads) : std::span<const Span>();
    for (size_t n = 0; n < reads.size(); ++n) {
      if (cells.size() >= most && n + 16 < reads.size()) continue;
      const uint64_t from_first = reads[n].start - memory.object_address(0), number = from_first / object_stride,
                     offset = from_first % object_stride;
      if (number < inputs.objects.size() && offset + reads[n].size <= least_object_window)
        add_object_read(number, {offset, reads[n].size});
      if (memory.is_writable(reads[n].start) &&
          is_input(reads[n], candidate, candidate == nullptr && n + 4 >= reads.size()))
        add_read(Kind::global, 0, reads[n], [&](uint64_t address) { return global_scalar(world_, address); });
    }
  }
  return cells;
}

Value Cells::get(const Case& inputs, const Cell& cell) const {
  switch (cell.kind) {
    case Kind::argument:
      return inputs.arguments[cell.number];
    case Kind::object:
      return inputs.objects[cell.number].get(cell.offset, cell.size, world_.words);
    case Kind::global:
      if (const auto given = inputs.globals.find(cell.number); given != inputs.globals.end())
        return given->second.get(0, cell.size, world_.words);
      return {world_.initial_value_at(cell.number, cell.size)};
    case Kind::call_result:
      return cell.number < inputs.call_results.size() ? inputs.call_results[cell.number] : Value();
    case Kind::call_output:
      return cell.number < inputs.call_outputs.size() ? inputs.call_outputs[cell.number] : Value();
    case Kind::allocation:
      break;
  }
  return {inputs.failing_allocation};
}

void Cells::set(Case& inputs, const Cell& cell, Value value) const {
  const uint64_t word = world_.abi.word_size();
  if (value.object != Value::number && cell.size != word) return;
  if (value.object == Value::number) value.bits = native::truncated(value.bits, cell.size == 0 ? 8 : cell.size);
  // Where the stack and the objects lie is no business of a caller's.
  const Memory::Area* area = value.object == Value::number ? world_.memory.area_at(value.bits) : nullptr;
  if (area != nullptr && area->kind != Memory::Kind::image && area->kind != Memory::Kind::devices && may_point(cell))
    return;
  if (cell.type != nullptr && cell.type->is(c::TypeKind::boolean)) value.bits &= 1;
  switch (cell.kind) {
    case Kind::argument:
      inputs.arguments[cell.number] = value;
      break;
    case Kind::object:
      inputs.objects[cell.number].put(cell.offset, cell.size, value, world_.words);
      break;
    case Kind::global:
      (inputs.globals[cell.number] = {.type =
                                          cell.type != nullptr ? cell.type : c::integer_type(cell.size, cell.size > 1)})
          .put(0, cell.size, value, world_.words);
      break;
    case Kind::call_result:
      inputs.call_results.resize(std::max<size_t>(inputs.call_results.size(), cell.number + 1));
      inputs.call_results[cell.number] =
          value.object == Value::number ? Value{static_cast<uint64_t>(native::sign_extended(value.bits, 8 * cell.size))}
                                        : value;
      break;
    case Kind::call_output:
      inputs.call_outputs.resize(std::max<size_t>(inputs.call_outputs.size(), cell.number + 1));
      inputs.call_outputs[cell.number] = value.object >= 0 ? Value{0, value.object} : Value();
      break;
    case Kind::allocation:
      inputs.failing_allocation = value.bits % (cell.number + 1);
  }
}

}  // namespace rea::replay
