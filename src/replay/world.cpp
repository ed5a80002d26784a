#include "replay/world.h"

#include <algorithm>

#include "base/error.h"
#include "replay/models/models.h"

namespace rea::replay {
namespace {

using Kind = Memory::Kind;
using native::Architecture;
using native::Format;

constexpr uint64_t page = 0x1000, mebibyte = 1 << 20;
constexpr uint64_t largest_image = 1024 * mebibyte, largest_thread_data = 16 * mebibyte;
constexpr uint64_t heap_size = 256 * mebibyte, stack_size = 8 * mebibyte, spare_imports = 1024;

// Code that is linked at zero is moved, so that null, small and round numbers are no addresses in it.
uint64_t bias_of(const native::Image& image) {
  if (!image.relocatable || image.base.value >= 0x10000) return 0;
  return image.data_model.pointer_size == 8 ? 0x152d600000 : 0x2d600000;
}

// Spans are added in address order.
void add_span(std::vector<Span>& spans, Span span, uint64_t largest_gap) {
  if (spans.empty() || span.start > spans.back().end() + largest_gap) return spans.push_back(span);
  spans.back().size = std::max(spans.back().end(), span.end()) - spans.back().start;
}

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::resource_constraint, problem, "Read the function with analyze_function.");
}

}  // namespace

World::World(const Subject& subject, const CodeIndex::Function& function)
    : subject(subject),
      abi(subject.abi),
      words{abi.word_size(), abi.byte_order},
      entry(function.entry.value + bias_of(subject.image) + (function.is_thumb ? 1 : 0)),
      bias_(bias_of(subject.image)),
      routines_(processor_of(subject.image).routines) {
  const native::Image& image = subject.image;
  const uint64_t image_end = map_image(image, bias_, Kind::image);
  if (image.is_all_thumb) add_devices();
  const uint64_t thread_size = image.thread_data ? image.thread_data->size : 0;
  if (thread_size > largest_thread_data) refuse("its thread-local data is larger than 16 MiB");

  // These lie near the image, so that a candidate reaches everything with short displacements.
  const uint64_t imports_size = round_up((image.imports.size() + spare_imports) * import_size, mebibyte);
  const uint64_t runtime_size = round_up(2 * thread_size + 32 * page, mebibyte);
  uint64_t next = find_room(image_end, imports_size + runtime_size + 2 * candidate_room);
  Memory::Area& imports = memory.add(Kind::imports, {next, imports_size});
  imports.executable = {imports};
  const uint64_t runtime = next + imports_size;
  Memory::Area& routines = memory.add(Kind::runtime, {runtime, runtime_size});
  routines.executable = {{runtime, page}};
  routines.writable = {{runtime + page, runtime_size - page}};
  next_candidate_ = runtime + runtime_size;
  const uint64_t thread_offset_routine = add_routines(runtime);
  errno_address = library_data = runtime + 2 * page;
  const uint64_t thread_pointer = add_thread(runtime + 8 * page, thread_offset_routine);

  // A pointer that is cut to 32 bits must not go on working.
  next = std::max(next_candidate_ + 2 * candidate_room, abi.word == 64 ? uint64_t{0x2b6d400000} : 0x5b300000);
  for (const auto& [kind, size] : {std::pair(Kind::stack, stack_size),
                                   {Kind::objects, (most_objects + 1) * object_stride},
                                   {Kind::heap, heap_size}})
    next = memory.add(kind, {find_room(next, size), size}).end();

  constexpr uint64_t junk_size = 256 << 10;
  memory.set(memory.area(Kind::stack).end() - junk_size, as_bytes(std::string(junk_size, usual_stack_junk)));

  bind_imports();
  callback = import_named("callback").address;
  memory.set(callback, routines_.trap);
  memory.callback = {callback, import_size};
  prepare_character_tables(*this);
  machine.emplace(image, abi, memory,
                  Machine::Layout{thread_pointer, loaded(image.got.value_or(Address{})), runtime + page});
  for (const AddressRange& range : subject.index.ranges(function))
    machine->own_code.push_back({loaded(range.start), range.size()});
  machine->traps.insert(return_trap);
  intercept_library();
}

uint64_t World::map_image(const native::Image& image, uint64_t bias, Kind kind) {
  std::vector<Span> runs, writable, executable;
  for (const native::Section& section : image.sections) {
    const Span span{section.range.start.value + bias, section.range.size()};
    if (span.size == 0) continue;
    if (span.size > largest_image || span.end() < span.start || span.end() > (UINT64_MAX >> (64 - abi.word)) - page)
      refuse("the section " + section.name + " is too large to load");
    add_span(runs, {span.start / page * page, round_up(span.end(), page) - span.start / page * page}, 16 * page);
    if (section.writable) add_span(writable, span, 0);
    if (section.executable) add_span(executable, span, 0);
  }
  constexpr size_t most_runs = 64;
  uint64_t total = 0;
  for (const Span& run : runs) total += run.size;
  if (runs.empty() || runs.size() > most_runs || total > (kind == Kind::image ? largest_image : candidate_room))
    refuse(kind == Kind::image ? "its image is over 1 GiB or in over 64 parts"
                               : "the candidate takes more than 32 MiB");
  for (const Span& run : runs) {
    Memory::Area& area = memory.add(kind, run);
    area.writable = writable;
    area.executable = executable;
  }
  for (const native::Section& section : image.sections) memory.set(section.range.start.value + bias, section.bytes);
  for (const auto& [slot, target] : image.relocations) set_word(slot.value + bias, target.value + bias);
  return runs.back().end();
}

uint64_t World::find_room(uint64_t from, uint64_t size) const {
  // The upper half of a MIPS's addresses are other names for the lowest.
  const uint64_t top = abi.word == 64                                     ? uint64_t{1} << 40
                       : subject.image.architecture == Architecture::mips ? 0x80000000
                                                                          : 0xf0000000;
  const Span candidates{next_candidate_, next_candidate_ == 0 ? 0 : 2 * candidate_room};
  for (uint64_t start : {from, 256 * mebibyte}) {
    for (start = round_up(start, mebibyte) + mebibyte; start < top && start + size < top; start += 16 * mebibyte) {
      const Span room{start, size};
      if (!room.overlaps(candidates) &&
          std::ranges::none_of(memory.areas(), [&](const auto& area) { return room.overlaps(*area); }))
        return start;
    }
  }
  refuse("its image leaves no room for a stack and a heap");
}

// Where a Cortex-M has its peripherals and its own control registers.
void World::add_devices() {
  for (const Span span : {Span{0x40000000, 512 * mebibyte}, Span{0xe0000000, mebibyte}}) {
    if (std::ranges::none_of(memory.areas(), [&](const auto& area) { return area->overlaps(span); }))
      memory.add(Kind::devices, span);
  }
}

uint64_t World::pointer_to(Address address) const {
  const CodeIndex::Function* function = subject.index.function_at(address);
  return loaded(address) + (function != nullptr && function->is_thumb ? 1 : 0);
}

uint64_t World::add_table(uint64_t size) {
  Memory::Area& area = memory.add(Kind::table, {find_room(memory.areas().back()->end() + 8 * mebibyte, page), page});
  area.valid.size = size;
  area.writable.clear();
  return area.start;
}

uint64_t World::add_routines(uint64_t address) {
  const auto add = [&](Bytes code) {
    memory.set(address, code);
    return std::exchange(address, address + code.size());
  };
  from_x87 = add(routines_.from_x87);
  // A jump, so that the trap starts a block.
  if (!routines_.from_x87.empty()) add(std::array<uint8_t, 2>{0xeb, 0});
  return_trap = add(routines_.trap);
  to_x87 = add(routines_.to_x87);
  return add(routines_.thread_offset);
}

uint64_t World::add_thread(uint64_t address, uint64_t thread_offset_routine) {
  const native::Image& image = subject.image;
  const native::ThreadData data = image.thread_data.value_or(native::ThreadData());
  const uint64_t word = abi.word_size(), alignment = std::clamp<uint64_t>(data.alignment, 1, page);
  const Architecture architecture = image.architecture;
  const bool lies_above = abi.link_register.has_value(), is_mips = architecture == Architecture::mips;
  const bool is_arm = architecture == Architecture::aarch64 || architecture == Architecture::arm;
  const uint64_t middle = round_up(address + data.size + page, page);
  thread_block =
      lies_above ? middle + round_up(is_arm ? 2 * word : 0, alignment) : middle - round_up(data.size, alignment);
  // These let a signed displacement reach more of the block.
  const uint64_t pointer = middle + (is_mips ? 0x7000 : 0);
  thread_offset_bias = is_mips ? 0x8000 : lies_above && !is_arm ? 0x800 : 0;
  const Bytes initial = memory.view(loaded(data.initial.start));
  memory.set(thread_block, initial.first(std::min({initial.size(), data.initial.size(), data.size})));
  if (image.format == Format::pe) {
    // The thread's block points to itself, and to a list in which this module is the first.
    const uint64_t modules = pointer + 3 * page;
    set_word(pointer + 6 * word, pointer);
    set_word(pointer + 11 * word, modules);
    set_word(modules, thread_block);
  } else if (!lies_above) {
    set_word(pointer, pointer);
    set_word(pointer + 2 * word, pointer);
    if (abi.guard_offset) set_word(pointer + *abi.guard_offset, stack_guard_value);
  }
  for (const auto& [slot, kind, offset] : image.thread_slots) {
    using enum native::ThreadSlot::Kind;
    if (kind == descriptor) set_word(loaded(slot), thread_offset_routine);
    set_word(loaded(slot) + (kind == descriptor ? word : 0),
             offset + (kind == from_block ? -thread_offset_bias : thread_block - pointer));
  }
  return pointer;
}

uint64_t World::thread_instance(uint64_t address) const {
  const std::optional<native::ThreadData>& data = subject.image.thread_data;
  return data && data->initial.contains(in_file(address)) ? thread_block + (in_file(address) - data->initial.start)
                                                          : address;
}

uint64_t World::initial_value_at(uint64_t address, uint64_t size) const {
  const native::Image& image = subject.image;
  const auto relocation = std::ranges::lower_bound(image.relocations, in_file(address), {}, &native::Relocation::slot);
  if (relocation != image.relocations.end() && relocation->slot == in_file(address))
    return native::truncated(loaded(relocation->target), size);
  return words.number_in(image.bytes_at(in_file(address)), size);
}

void World::bind_imports() {
  for (const native::Import& import : subject.image.imports) {
    const Import& bound = import_named(import.name);
    for (const Address slot : import.slots) {
      const auto addend = import.addends.find(slot);
      if (import.is_copied && slot == import.slots.front()) {
        copies_[&bound] = loaded(slot);
        if (const uint64_t value = initial_value(bound); value != 0) set_word(loaded(slot), value);
      } else {
        set_word(loaded(slot), object_address(bound) + (addend != import.addends.end() ? addend->second : 0));
      }
    }
  }
}

// A program that holds its own C library would otherwise spend its time in system calls that are not made.
void World::intercept_library() {
  const bool is_static = subject.image.imports.empty() && subject.image.entry;
  for (const CodeIndex::Symbol& symbol : subject.index.symbols()) {
    const std::string_view name = subject.index.text(symbol.name);
    if (symbol.kind != SymbolKind::function || !(is_static || name.starts_with("__mingw_"))) continue;
    const uint64_t address = loaded(symbol.address);
    if (address == code_at(entry) || model_named(name) == nullptr || is_compilers_helper(name)) continue;
    if (name == "__errno_location") {
      own_errno_function = symbol.address;
      continue;
    }
    intercepted_[address] = &import_named(std::string(name));
    machine->traps.insert(address);
  }
  for (const auto& [slot, resolver] : subject.image.ifunc_slots) {
    if (const auto found = intercepted_.find(code_at(loaded(resolver))); found != intercepted_.end())
      set_word(loaded(slot), found->second->address);
  }
}

const Import* World::find_import(std::string_view name) const {
  const auto found = imports_by_name_.find(name);
  return found != imports_by_name_.end() ? found->second : nullptr;
}

const Import& World::import_named(const std::string& name) {
  if (const Import* known = find_import(name)) return *known;
  const Memory::Area& area = memory.area(Kind::imports);
  const uint64_t address = area.start + imports_.size() * import_size;
  if (!area.holds(address)) refuse("the candidate uses over 1,000 names that the target does not import");
  Import& import = imports_.emplace_back(name, address, subject.declared->library_function(name), model_named(name));
  if (import.prototype != nullptr || import.model != nullptr) memory.set(address, routines_.trap);
  if (const uint64_t value = initial_value(import); value != 0) set_word(address, value);
  try {
    if (const c::Type type = import.prototype != nullptr ? import.prototype->type : nullptr;
        type != nullptr && type->has_prototype)
      import.interface = Placer(abi, subject.platform.system, type->convention).interface(type);
  } catch (const Error&) {
    import.prototype = nullptr;
  }
  return *(imports_by_name_[name] = &import);
}

const Import* World::import_at(uint64_t address) const {
  if (const auto found = intercepted_.find(address); found != intercepted_.end()) return found->second;
  const uint64_t number = (address - memory.area(Kind::imports).start) / import_size;
  return number < imports_.size() ? &imports_[number] : nullptr;
}

uint64_t World::object_address(const Import& import) const {
  const auto copy = copies_.find(&import);
  return copy != copies_.end() ? copy->second : import.address;
}

const Import* World::object_import_at(uint64_t address) const {
  for (const auto& [import, copy] : copies_) {
    if (copy == address) return import;
  }
  const Import* import = memory.is_in(Kind::imports, address) ? import_at(address) : nullptr;
  return import != nullptr && address - import->address < import_size - 8 ? import : nullptr;
}

const Import& World::adapter_for(const CodeIndex::Function& callee) {
  const Import& adapter = import_named("adapter " + hex(callee.entry));
  imports_by_name_.at(adapter.name)->callee = &callee;
  return adapter;
}

uint64_t World::slot_of(const Import& import) {
  const uint64_t slot = import.address + import_size - 8;
  set_word(slot, import.address);
  return slot;
}

void World::add_candidate(const native::Image& candidate) {
  const size_t known = memory.areas().size();
  map_image(candidate, 0, Kind::candidate);
  for (const auto& area : std::span(memory.areas()).subspan(known)) machine->map(*area);
  next_candidate_ += candidate_room;
}

}  // namespace rea::replay
