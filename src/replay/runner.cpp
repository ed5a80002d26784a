#include "replay/runner.h"

#include <fmt/core.h>

#include "base/error.h"
#include "native/discover/known_functions.h"
#include "replay/models/call.h"

namespace rea::replay {
namespace {

using Kind = Memory::Kind;
using native::decompile::is_on_stack;

constexpr uint64_t run_cost = 200, call_cost = 50;  // in instructions' time
constexpr uint64_t x87_place = 16;                  // below the stack pointer

}  // namespace

Runner::Runner(World& world, c::Type callback_type)
    : world(world), machine_(*world.machine), memory_(world.memory), abi_(world.abi), words_(world.words) {
  if (callback_type != nullptr)
    callback_ = Placer(abi_, world.subject.platform.system, callback_type->convention).interface(callback_type);
  machine_.on_system_call = [this] { record_system_call(); };
  if (world.own_errno_function)
    world.errno_address = result_of(*world.own_errno_function).value_or(world.errno_address);
  for (const auto& [slot, resolver] : world.subject.image.ifunc_slots) {
    if (const auto choice =
            world.import_at(world.code_at(world.loaded(resolver))) == nullptr ? result_of(resolver) : std::nullopt)
      world.set_word(world.loaded(slot), *choice);
  }
}

std::optional<uint64_t> Runner::result_of(Address function) {
  static const Case none;
  load(none);
  const native::System system = world.subject.platform.system;
  const Interface interface{.result = Placer(abi_, system).result(c::integer_type(abi_.word_size(), false))};
  const Outcome outcome = run({world.pointer_to(function), interface, system}, {.most_instructions = 100'000});
  return outcome.stop.status == RunStatus::returned ? std::optional(words_.number_in(as_bytes(outcome.result)))
                                                    : std::nullopt;
}

uint64_t Runner::address_of(Value value) const {
  if (value.object == Value::callback) return world.callback;
  return value.bits + (value.object == Value::number ? 0 : memory_.object_address(value.object));
}

void Runner::load(const Case& inputs) {
  inputs_ = &inputs;
  memory_.clear_case();
  const auto lend = [&](uint64_t address, const Object& object) {
    if (!object.bytes.empty()) memory_.lend(address, as_bytes(object.bytes));
    for (const auto& [offset, value] : object.pointers)
      memory_.lend(address + offset, words_.bytes_of(address_of(value)));
    work += call_cost + object.bytes.size() / 16;
  };
  for (size_t number = 0; const Object& object : inputs.objects) {
    memory_.open_object(number, object.size);
    lend(memory_.object_address(number++), object);
  }
  for (const auto& [address, global] : inputs.globals) lend(address, global);
}

void Runner::enter(const Side& side) {
  const Interface& interface = side.interface;
  const bool is_other = options_.setting == Setting::other_junk;
  const bool is_zero = options_.setting == Setting::zero_stack;
  uint64_t top = memory_.stack_top = memory_.area(Kind::stack).end() - (is_other ? 0x3000 : 0x1000);
  const auto reserve = [&](uint64_t size) { return top -= round_up(size, 64); };

  // What is passed or returned by address lies on the stack, since neither side's caller could tell the difference.
  std::vector<std::pair<const Passing*, std::string>> values;
  const auto add_indirect = [&](const Passing& passing, Bytes bytes) {
    memory_.write(reserve(bytes.size()), bytes);
    values.emplace_back(&passing, as_text(words_.bytes_of(top)));
  };
  if (interface.result.is_indirect)
    add_indirect(interface.result, as_bytes(std::string(interface.result.type->size, '\0')));
  for (size_t n = 0; n < interface.parameters.size(); ++n) {
    const Passing& passing = interface.parameters[n];
    const uint64_t value = address_of(inputs_->arguments[n]), size = passing.type->size;
    const Encoded scalar = words_.bytes_of(value, size);
    const Bytes bytes = passing.type->is_scalar() ? scalar : memory_.read(value, size);
    if (passing.is_indirect) {
      add_indirect(passing, bytes);
    } else {
      values.emplace_back(&passing, as_text(bytes));
    }
  }

  // Arguments that the signature leaves out, and variables that are never set, find junk.
  const uint64_t above = abi_.home_area + interface.stack_size + 64, below = is_other || is_zero ? 0x8000 : 0;
  const uint64_t base = reserve(above);
  if (below != 0)
    memory_.write(base - below,
                  as_bytes(std::string(below + (is_other ? above : 0), is_other ? other_stack_junk : '\0')));
  for (const auto& [passing, bytes] : values)
    pass(*passing, as_bytes(bytes), base + abi_.home_area, side.system == native::System::apple);
  const bool is_x87 = !interface.result.pieces.empty() && interface.result.pieces[0].location == abi_.extended_result;
  const uint64_t back = is_x87 ? world.from_x87 : world.return_trap;
  if (abi_.link_register) machine_.set(*abi_.link_register, back);
  memory_.write(base - abi_.pushed_by_call, words_.bytes_of(back, abi_.pushed_by_call));
  machine_.set(abi_.stack_pointer, base - abi_.pushed_by_call);
}

uint64_t Runner::widened(uint64_t bits, c::Type type) const {
  if (type->size > 4 || is_floating(type)) return bits;
  if (type->is_signed) bits = native::sign_extended(bits, 8 * type->size);
  return abi_.extends_by_sign ? native::sign_extended(bits, 32) : native::truncated(bits, 4);
}

uint64_t Runner::shift_of(const Piece& piece, const Passing& scalar) const {
  return 8 * (abi_.is_big_endian() && scalar.pieces.size() > 1 ? scalar.type->size - piece.offset - piece.size
                                                               : piece.offset);
}

void Runner::pass(const Passing& passing, Bytes bytes, uint64_t arguments, bool is_packed) {
  const bool is_one_number = passing.type->is_scalar() && passing.pieces.size() == 1;
  for (const Piece& piece : passing.pieces) {
    const Bytes part = bytes.subspan(piece.offset, piece.size);
    // A part of a record lies in a register as it would if it were loaded with what follows it.
    const uint64_t bits = is_one_number ? widened(words_.number_in(part), passing.type)
                                        : words_.number_in(part, std::max(piece.size, words_.size));
    if (!is_on_stack(piece.location)) {
      machine_.set(piece.location, bits);
    } else if (is_one_number && !is_packed && piece.size < words_.size) {
      memory_.write(arguments + piece.stack_offset, words_.bytes_of(bits));
    } else {
      memory_.write(arguments + piece.stack_offset, part);
    }
  }
}

std::string Runner::take_result(const Passing& result) {
  const uint64_t size = result.type->size;
  if (result.is_indirect) return std::string(as_text(memory_.read(memory_.stack_top - round_up(size, 64), size)));
  std::string bytes(size, '\0');
  for (const Piece& piece : result.pieces) {
    const bool is_x87 = piece.location == abi_.extended_result;
    const uint64_t bits =
        is_x87 ? bits_of(real_from(words_.number_in(memory_.read(machine_.get(abi_.stack_pointer) - x87_place, 8)), 8),
                         size)
               : machine_.get(piece.location);
    const Encoded part = words_.bytes_of(bits, piece.size);
    bytes.replace(piece.offset, part.size, as_text(part));
  }
  return bytes;
}

Outcome Runner::run(const Side& side, const RunOptions& options) {
  side_ = &side;
  options_ = options;
  outcome_ = {};
  results_used_ = depth_ = 0;
  // The candidate takes the original's place, so whatever calls that gets the candidate.
  machine_.diverted = options.original != nullptr && side.entry != world.entry ? world.code_at(world.entry) : 0;
  machine_.begin_run(options.setting, options.most_instructions);
  try {
    enter(side);
    outcome_.stop = run_from(side.entry);
    if (outcome_.stop.status == RunStatus::returned) outcome_.result = take_result(side.interface.result);
    if (const c::Type type = side.interface.result.type; side.result_size && !outcome_.result.empty()) {
      const uint64_t bits = words_.number_in(as_bytes(outcome_.result));
      if (type->is_scalar())
        outcome_.result = as_text(
            words_.bytes_of(type->is_signed ? native::sign_extended(bits, 8 * type->size) : bits, *side.result_size));
      outcome_.result.resize(*side.result_size);
    }
  } catch (const Stop& stop) {
    outcome_.stop = stop;
  }
  if (const uint64_t address = outcome_.stop.address; outcome_.stop.cause == Stop::Cause::instruction &&
                                                      memory_.is_in(Kind::image, address) &&
                                                      !world.subject.is_instruction(world.in_file(address)))
    outcome_.stop = Stop::at(Stop::Cause::fetch, address);
  outcome_.last_block = machine_.last_block().start;
  outcome_.instructions = machine_.instructions();
  outcome_.lines = memory_.written_lines();
  for (const Span& block : memory_.heap_blocks())
    outcome_.heap.push_back({block.start, std::string(as_text(memory_.view(block.start)))});
  outcome_.reads = memory_.reads;
  memory_.undo_run();
  work += (options.setting == Setting::usual ? 0 : 10 * run_cost) + run_cost + outcome_.instructions;
  return std::move(outcome_);
}

Stop Runner::run_from(uint64_t address) {
  while (true) {
    auto halt = machine_.resume(address);
    if (Stop* stop = std::get_if<Stop>(&halt)) return std::move(*stop);
    address = std::get<uint64_t>(halt);
    if (address == world.return_trap) return {};
    if (address == machine_.diverted) {
      if (options_.has_other_convention)
        return {RunStatus::unsupported, "the target calls it back, and passes its arguments otherwise"};
      machine_.charge(call_cost);
      address = side_->entry;
      continue;
    }
    const Import* import = world.import_at(address);
    if (import == nullptr || (memory_.is_in(Kind::imports, address) && address != import->address))
      return Stop::at(Stop::Cause::fetch, address);
    address = serve(*import);
  }
}

// Gives the address at which to go on.
uint64_t Runner::serve(const Import& import) {
  machine_.charge(call_cost);
  const uint64_t stack = machine_.get(abi_.stack_pointer);
  const uint64_t back = abi_.link_register ? machine_.get(*abi_.link_register) : world.word_at(stack);
  uint64_t popped = import.interface ? import.interface->popped : 0;
  x87_result_.reset();
  if (import.callee != nullptr) {
    call_adapted(*import.callee);
  } else if (import.model != nullptr) {
    Call call(*this, import);
    import.model(call);
  } else {
    record_call(import);
    const OutwardCall& call = outcome_.calls.back();
    const native::Returns returns = native::returns_by_name(import.name);
    if (returns == native::Returns::never || (returns == native::Returns::if_first_argument_is_zero &&
                                              !call.arguments.empty() && call.arguments[0].bits != 0))
      throw Stop{RunStatus::exited, fmt::format("it calls {}, which does not return", import.name)};
    const Interface* interface = import.interface ? &*import.interface : call.guessed ? &*call.guessed : nullptr;
    if (interface != nullptr) popped = interface->popped;
    const uint64_t result = answer_call(call, interface != nullptr ? interface->result.type : nullptr);
    // A result that is not expected must not be junk on one side and other junk on the other.
    machine_.set(abi_.integer_results[0], result);
    if (!abi_.float_results.empty()) machine_.set(abi_.float_results[0], result);
    if (interface != nullptr) give(interface->result, result);
  }
  const uint64_t after = stack + abi_.pushed_by_call + popped;
  machine_.set(abi_.stack_pointer, x87_result_ ? after - abi_.pushed_by_call : after);
  if (!x87_result_) return back;
  memory_.write(after - abi_.pushed_by_call, words_.bytes_of(back, abi_.pushed_by_call));
  memory_.write(after - abi_.pushed_by_call - x87_place,
                words_.bytes_of(bits_of(*std::exchange(x87_result_, {}), 8), 8));
  return world.to_x87;
}

void Runner::call_back(uint64_t function, uint64_t base) {
  constexpr unsigned deepest = 200;
  if (++depth_ > deepest) throw Stop{RunStatus::limit_reached, "calls from the library nest too deeply"};
  const uint64_t stack = machine_.get(abi_.stack_pointer);
  if (abi_.link_register) machine_.set(*abi_.link_register, world.return_trap);
  memory_.write(base - abi_.pushed_by_call, words_.bytes_of(world.return_trap, abi_.pushed_by_call));
  machine_.set(abi_.stack_pointer, base - abi_.pushed_by_call);
  if (const Stop stop = run_from(function); stop.status != RunStatus::returned) throw Stop(stop);
  machine_.set(abi_.stack_pointer, stack);
  --depth_;
}

void Runner::call_adapted(const CodeIndex::Function& callee) {
  const native::decompile::Signature& signature = world.subject.decompiler.signature(callee);
  const uint64_t base =
      (machine_.get(abi_.stack_pointer) - signature.stack_words(abi_) * abi_.word_size()) / 16 * 16 - 64;
  uint64_t offset = 0;
  for (const auto& parameter : signature.parameters) {
    const Piece to = passing_of(parameter, abi_).pieces[0];
    const uint64_t size = round_up(to.size, abi_.word_size()),
                   value = get(Piece{.stack_offset = std::exchange(offset, offset + size), .size = size});
    is_on_stack(to.location) ? memory_.write(base + to.stack_offset, words_.bytes_of(value, size))
                             : machine_.set(to.location, value);
  }
  call_back(world.loaded(callee.entry), base);
  if (!signature.results.empty() && signature.results[0].location == abi_.float_results[0])
    x87_result_ = real_from(machine_.get(abi_.float_results[0]), signature.results[0].width / 8U);
}

uint64_t Runner::get(const Piece& piece) {
  const uint64_t size = std::min<uint64_t>(piece.size, 8);
  if (!is_on_stack(piece.location)) return native::truncated(machine_.get(piece.location), size);
  const uint64_t start = machine_.get(abi_.stack_pointer) + abi_.pushed_by_call + abi_.home_area + piece.stack_offset;
  return words_.number_in(memory_.read(start + (abi_.is_big_endian() ? round_up(size, words_.size) - size : 0), size));
}

uint64_t Runner::get(const Passing& scalar) {
  uint64_t bits = 0;
  for (const Piece& piece : scalar.pieces) bits |= piece.offset < 8 ? get(piece) << shift_of(piece, scalar) : 0;
  return bits;
}

void Runner::give(const Passing& result, uint64_t bits) {
  if (result.is_indirect) return machine_.set(abi_.integer_results[0], get(result.pieces[0]));
  for (const Piece& piece : result.pieces) {
    const uint64_t size = std::max<uint64_t>(piece.size, 4);
    const uint64_t part = piece.offset < 8 ? native::truncated(bits >> shift_of(piece, result), size) : 0;
    if (piece.location == abi_.extended_result) {
      x87_result_ = real_from(bits, piece.size);
    } else {
      machine_.set(piece.location, abi_.extends_by_sign ? native::sign_extended(part, 8 * size) : part);
    }
  }
}

c::Type callback_type_of(c::Type function) {
  std::vector<c::Type> found;
  for (const c::Member& parameter : function->members) {
    const bool is_record = is_pointer(parameter.type) && parameter.type->target->is(c::TypeKind::record);
    for (const Scalar& scalar : scalars_of(is_record ? parameter.type->target : parameter.type)) {
      if (is_callback(scalar.type)) found.push_back(scalar.type->target);
    }
  }
  const bool is_one =
      !found.empty() && std::ranges::all_of(found, [&](c::Type next) { return c::same(next, found[0]); });
  return is_one && found[0]->has_prototype ? found[0] : nullptr;
}

}  // namespace rea::replay
