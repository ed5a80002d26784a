#include "replay/models/call.h"

#include "replay/models/models.h"

namespace rea::replay {

using native::System;

Call::Call(Runner& runner, const Import& import)
    : world(runner.world),
      machine(runner.machine_),
      import(import),
      word_size(world.abi.word_size()),
      runner_(runner) {}

uint64_t Call::operator[](size_t number) {
  const std::vector<Location>& registers = world.abi.integer_arguments;
  if (number < registers.size()) return runner_.get(Piece{registers[number], 0, 0, word_size});
  return runner_.get(Piece{.stack_offset = (number - registers.size()) * word_size, .size = word_size});
}

uint64_t Call::declared(size_t number) {
  if (!import.interface || number >= import.interface->parameters.size())
    throw Stop{RunStatus::unsupported, import.name + " is not modelled on this platform"};
  return runner_.get(import.interface->parameters[number]);
}

double Call::real(size_t number) {
  const uint64_t bits = declared(number);
  return real_from(bits, import.interface->parameters[number].type->size);
}

System Call::callers_system() const {
  return world.memory.is_in(Memory::Kind::candidate, machine.last_block().start) ? runner_.side_->system
                                                                                 : world.subject.platform.system;
}

Unnamed Call::unnamed(size_t named) {
  Placer placer(world.abi, callers_system());
  for (size_t n = 0; n < named; ++n) placer.parameter(c::integer_type(word_size, false));
  return {[this, placer](c::Type type) mutable { return runner_.get(placer.parameter(type, true)); }};
}

Unnamed Call::from_list(size_t number) {
  const uint64_t list = (*this)[number];
  const bool is_arm = world.subject.image.architecture == native::Architecture::aarch64;
  const bool is_record = is_arm ? callers_system() == System::gnu : world.abi.float_count.has_value();
  const auto field = [&](uint64_t offset, uint64_t size) {
    return is_record ? native::sign_extended(world.words.number_in(read(list + offset, size)), 8 * size) : 0;
  };
  // What is left of the saved integer registers and of the saved float registers. The rest are on the stack.
  const auto between = [](int64_t start, int64_t end) {
    return Span{uint64_t(start), uint64_t(std::max<int64_t>(end - start, 0))};
  };
  std::array<Span, 2> saved{};
  if (is_record && is_arm)
    saved = {between(field(8, 8) + field(24, 4), field(8, 8)), between(field(16, 8) + field(28, 4), field(16, 8))};
  if (is_record && !is_arm)
    saved = {between(field(16, 8) + field(0, 4), field(16, 8) + 48),
             between(field(16, 8) + field(4, 4), field(16, 8) + 176)};
  return {[this, saved, stack = is_record ? field(is_arm ? 0 : 8, 8) : list](c::Type type) mutable {
    Span& registers = saved.at(is_floating(type) ? 1 : 0);
    const uint64_t stride = is_floating(type) ? 16 : 8;
    if (registers.size < stride) {
      const uint64_t size = round_up(type->size, word_size),
                     start = world.abi.pairs_registers() ? round_up(stack, size) : stack;
      stack = start + size;
      return world.words.number_in(read(start + (world.abi.is_big_endian() ? size - type->size : 0), type->size));
    }
    registers = {registers.start + stride, registers.size - stride};
    return world.words.number_in(read(registers.start - stride, type->size));
  }};
}

void Call::give(uint64_t value) {
  if (import.interface) return runner_.give(import.interface->result, value);
  machine.set(world.abi.integer_results[0], value);
}

void Call::give_real(double value) {
  if (!import.interface) throw Stop{RunStatus::unsupported, import.name + " is not modelled on this platform"};
  give(bits_of(value, result_size()));
}

Bytes Call::read(uint64_t address, uint64_t size) {
  const Bytes bytes = world.memory.read(address, size);
  charge(size / 16);
  return bytes;
}

void Call::write(uint64_t address, std::string_view bytes) {
  world.memory.write(address, as_bytes(bytes));
  charge(bytes.size() / 16);
}

std::string_view Call::text(uint64_t address, uint64_t most, char stop) {
  const std::string_view valid = as_text(world.memory.view(address)).substr(0, most);
  const size_t length = std::min(valid.find(stop), valid.size());
  read(address, std::min(length + 1, most));
  return valid.substr(0, length);
}

uint64_t Call::allocate(uint64_t size) {
  Outcome& outcome = runner_.outcome_;
  const bool is_granted =
      ++outcome.allocations != runner_.inputs_->failing_allocation && size <= runner_.options_.largest_allocation;
  const uint64_t address = is_granted ? world.memory.allocate(size) : 0;
  outcome.was_refused_memory |= address == 0;
  charge(address != 0 ? size / 32 : 0);
  return address;
}

void Call::release(uint64_t address) {
  if (address == 0) return;
  world.memory.release(address);
  if (!world.memory.is_in(Memory::Kind::heap, address))
    runner_.outcome_.calls.push_back({"free", {{address, c::integer_type(word_size, false)}}, {}, true});
}

void Call::print(uint64_t stream, std::string text) {
  charge(text.size());
  if (!text.empty())
    runner_.outcome_.calls.push_back(
        {import.name, {{stream, c::integer_type(word_size, false)}}, std::move(text), true});
}

void Call::set_errno(int number) { write_number(world.errno_address, number, 4); }

int32_t Call::invoke(uint64_t function, uint64_t first, uint64_t second) {
  const Abi& abi = world.abi;
  const uint64_t base = machine.get(abi.stack_pointer) / 16 * 16 - 256;
  if (abi.integer_arguments.empty()) {
    write_number(base, first | second << 32, 8);
  } else {
    machine.set(abi.integer_arguments[0], first);
    machine.set(abi.integer_arguments[1], second);
  }
  runner_.call_back(function, base);
  return static_cast<int32_t>(machine.get(abi.integer_results[0]));
}

void Call::give_pair(uint64_t first, uint64_t second) {
  const Passing& result = import.interface->result;
  const uint64_t half = result.type->size / 2;
  const std::string bytes =
      std::string(as_text(world.words.bytes_of(first, half))).append(as_text(world.words.bytes_of(second, half)));
  if (result.is_indirect) return write(runner_.get(result.pieces[0]), bytes), give(0);
  for (const Piece& piece : result.pieces)
    machine.set(piece.location, world.words.number_in(as_bytes(bytes).subspan(piece.offset, piece.size)));
}

}  // namespace rea::replay
