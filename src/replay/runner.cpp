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
constexpr size_t most_calls = 100'000, longest_content = 1 << 16;
constexpr uint64_t x87_place = 16;  // below the stack pointer

// The declarations name a pointer `buffer` if the callee only writes through it.
bool is_read_as_text(const c::Member& parameter) {
  return is_pointer(parameter.type) && is_character(parameter.type->target) && parameter.name != "buffer";
}

}  // namespace

Runner::Runner(World& world, c::Type callback_type)
    : world(world), machine_(*world.machine), memory_(world.memory), abi_(world.abi) {
  if (callback_type != nullptr)
    callback_ = Placer(abi_, world.subject.platform.system, callback_type->convention).interface(callback_type);
  machine_.on_system_call = [this] { record_system_call(); };
  resolve_ifuncs();
}

void Runner::resolve_ifuncs() {
  const Case none;
  load(none);
  const native::System system = world.subject.platform.system;
  const Interface interface{.result = Placer(abi_, system).result(c::integer_type(abi_.word_size(), false))};
  for (const auto& [slot, resolver] : world.subject.image.ifunc_slots) {
    if (world.import_at(world.loaded(resolver)) != nullptr) continue;
    const Outcome outcome = run({world.loaded(resolver), interface, system}, {.most_instructions = 100'000});
    if (outcome.stop.status == RunStatus::returned)
      world.set_word(world.loaded(slot), number_in(as_bytes(outcome.result)));
  }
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
      memory_.lend(address + offset, bytes_of(address_of(value), abi_.word_size()));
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
  const uint64_t word = abi_.word_size();
  uint64_t top = memory_.stack_top = memory_.area(Kind::stack).end() - (is_other ? 0x3000 : 0x1000);
  const auto reserve = [&](uint64_t size) { return top -= round_up(size, 64); };

  // What is passed or returned by address lies on the stack, since neither side's caller could tell the difference.
  std::vector<std::pair<const Passing*, std::string>> values;
  const auto add_indirect = [&](const Passing& passing, Bytes bytes) {
    memory_.write(reserve(bytes.size()), bytes);
    values.emplace_back(&passing, as_text(bytes_of(top, word)));
  };
  if (interface.result.is_indirect)
    add_indirect(interface.result, as_bytes(std::string(interface.result.type->size, '\0')));
  for (size_t n = 0; n < interface.parameters.size(); ++n) {
    const Passing& passing = interface.parameters[n];
    const uint64_t value = address_of(inputs_->arguments[n]), size = passing.type->size;
    const uint64_t extended = passing.type->is_signed && size < 4
                                  ? native::truncated(native::sign_extended(value, 8 * size), 4)
                                  : native::truncated(value, size);
    const Bytes bytes = passing.type->is_scalar() ? bytes_of(extended, 8) : memory_.view(value).first(size);
    if (passing.is_indirect) {
      add_indirect(passing, bytes);
    } else {
      values.emplace_back(&passing, as_text(bytes));
    }
  }

  // Arguments that the signature leaves out, and variables that are never set, find junk.
  const uint64_t above = abi_.home_area + interface.stack_size + 64, below = is_other ? 0x8000 : 0;
  const uint64_t base = reserve(above);
  memory_.write(base - below, as_bytes(std::string(above + below, is_other ? '\x39' : '\xc6')));
  for (const auto& [passing, bytes] : values) {
    for (const Piece& piece : passing->pieces) {
      const bool is_widened = passing->type->is_scalar() && side.system != native::System::apple;
      const Bytes part = as_bytes(bytes).subspan(piece.offset, is_widened ? std::max(piece.size, word) : piece.size);
      if (is_on_stack(piece.location)) {
        memory_.write(base + abi_.home_area + piece.stack_offset, part);
      } else {
        machine_.set(piece.location, number_in(passing->type->is_scalar() ? as_bytes(bytes) : part));
      }
    }
  }
  const bool is_x87 = !interface.result.pieces.empty() && interface.result.pieces[0].location == abi_.extended_result;
  const uint64_t back = is_x87 ? world.from_x87 : world.return_trap;
  if (abi_.link_register) machine_.set(*abi_.link_register, back);
  memory_.write(base - abi_.pushed_by_call, bytes_of(back, abi_.pushed_by_call));
  machine_.set(abi_.stack_pointer, base - abi_.pushed_by_call);
}

std::string Runner::take_result(const Passing& result) {
  const uint64_t size = result.type->size;
  if (result.is_indirect) return std::string(as_text(memory_.read(memory_.stack_top - round_up(size, 64), size)));
  std::string bytes;
  for (const Piece& piece : result.pieces) {
    const bool is_x87 = piece.location == abi_.extended_result;
    const uint64_t bits =
        is_x87 ? bits_of(real_from(number_in(memory_.read(machine_.get(abi_.stack_pointer) - x87_place, 8)), 8), size)
               : machine_.get(piece.location);
    bytes += as_text(bytes_of(bits, std::min<uint64_t>(piece.size, 8)));
  }
  return bytes;
}

Outcome Runner::run(const Side& side, const RunOptions& options) {
  side_ = &side;
  options_ = options;
  outcome_ = {};
  results_used_ = depth_ = 0;
  machine_.begin_run(options.setting, options.most_instructions);
  try {
    enter(side);
    outcome_.stop = run_from(side.entry);
    if (outcome_.stop.status == RunStatus::returned) outcome_.result = take_result(side.interface.result);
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
  work += run_cost + outcome_.instructions;
  return std::move(outcome_);
}

Stop Runner::run_from(uint64_t address) {
  while (true) {
    auto halt = machine_.resume(address);
    if (Stop* stop = std::get_if<Stop>(&halt)) return std::move(*stop);
    address = std::get<uint64_t>(halt);
    if (address == world.return_trap) return {};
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
  if (import.model != nullptr) {
    Call call(*this, import);
    import.model(call);
  } else {
    record_call(import, false);
    const OutwardCall& call = outcome_.calls.back();
    const native::Returns returns = native::returns_by_name(import.name);
    if (returns == native::Returns::never || (returns == native::Returns::if_first_argument_is_zero &&
                                              !call.arguments.empty() && call.arguments[0].bits != 0))
      throw Stop{RunStatus::exited, fmt::format("it calls {}, which does not return", import.name)};
    const Interface* interface = import.interface ? &*import.interface : call.guessed ? &*call.guessed : nullptr;
    if (interface != nullptr) popped = interface->popped;
    const uint64_t result = next_call_result();
    // A result that is not expected must not be junk on one side and other junk on the other.
    for (const Location location : {abi_.integer_results[0], abi_.float_results[0]}) machine_.set(location, result);
    if (interface != nullptr) give(interface->result, result);
  }
  const uint64_t after = stack + abi_.pushed_by_call + popped;
  machine_.set(abi_.stack_pointer, x87_result_ ? after - abi_.pushed_by_call : after);
  if (!x87_result_) return back;
  memory_.write(after - abi_.pushed_by_call, bytes_of(back, abi_.pushed_by_call));
  memory_.write(after - abi_.pushed_by_call - x87_place, bytes_of(bits_of(*std::exchange(x87_result_, {}), 8), 8));
  return world.to_x87;
}

uint64_t Runner::get(const Piece& piece) {
  const uint64_t size = std::min<uint64_t>(piece.size, 8);
  if (!is_on_stack(piece.location)) return native::truncated(machine_.get(piece.location), size);
  return number_in(
      memory_.read(machine_.get(abi_.stack_pointer) + abi_.pushed_by_call + abi_.home_area + piece.stack_offset, size));
}

void Runner::give(const Passing& result, uint64_t bits) {
  if (result.is_indirect) return machine_.set(abi_.integer_results[0], get(result.pieces[0]));
  for (const Piece& piece : result.pieces) {
    if (piece.location == abi_.extended_result) {
      x87_result_ = real_from(bits, piece.size);
    } else {
      machine_.set(piece.location, piece.offset < 8
                                       ? native::truncated(bits >> 8 * piece.offset, std::max<uint64_t>(piece.size, 4))
                                       : 0);
    }
  }
}

uint64_t Runner::next_call_result() {
  const size_t number = results_used_++;
  return number < inputs_->call_results.size() ? address_of(inputs_->call_results[number]) : 0;
}

std::optional<Interface> Runner::guess_interface(const Import& import) {
  if (import.address == world.callback && callback_) return callback_;
  if (options_.original != nullptr) {
    // Calls that only print may be grouped otherwise, so it is the same turn among the others that counts.
    size_t turn = std::ranges::count(outcome_.calls, false, &OutwardCall::is_modelled);
    for (const OutwardCall& call : options_.original->calls) {
      if (!call.is_modelled && turn-- == 0 && call.name == import.name) return call.guessed;
    }
  }
  const Span block = machine_.last_block();
  const auto* signature = world.subject.call_signature({world.in_file(block.start), world.in_file(block.end())});
  if (signature == nullptr) return std::nullopt;
  Interface interface;
  const auto passing_of = [&](const native::decompile::Parameter& parameter) {
    const uint64_t size = std::min<uint64_t>(std::bit_ceil(std::max(parameter.width / 8U, 1U)), 8);
    const uint64_t offset =
        is_on_stack(parameter.location) ? parameter.location - native::decompile::first_stack_word : 0;
    return Passing{parameter.is_float ? c::float_type(std::max<uint64_t>(size, 4)) : c::integer_type(size, true),
                   {{parameter.location, offset * abi_.word_size(), 0, size}}};
  };
  // What a callee that both sides share merely leaves in a register depends on who called it.
  const bool is_own =
      world.subject.index.function_containing(world.in_file(block.start))->entry == world.in_file(world.entry);
  const auto& callers =
      world.subject.decompiler.signature(*world.subject.index.function_containing(world.in_file(block.start)));
  for (const auto& parameter : signature->parameters) {
    const auto* taken = callers.parameter_at(abi_, parameter.location);
    const bool may_be_junk = !is_own && parameter.is_left_over && (taken == nullptr || taken->is_speculative);
    outcome_.has_unsure_arguments |= may_be_junk && !parameter.is_speculative;
    if (!parameter.is_speculative && !parameter.is_unused && !may_be_junk)
      interface.parameters.push_back(passing_of(parameter));
  }
  if (!signature->results.empty()) interface.result = passing_of(signature->results[0]);
  if (signature->convention != c::Convention::standard)
    interface.popped = signature->stack_words(abi_) * abi_.word_size();
  return interface;
}

void Runner::add_arguments(const Import& import, const Interface& interface, OutwardCall& call) {
  const auto text_at = [&](uint64_t address) -> std::optional<std::string> {
    const std::string_view text = as_text(memory_.view(address)).substr(0, longest_content);
    return text.empty() ? std::nullopt : std::optional(std::string(text.substr(0, text.find('\0'))));
  };
  for (const Passing& passing : interface.parameters) {
    for (const Piece& piece : passing.pieces)
      call.arguments.push_back({get(piece), passing.type->is_scalar() ? passing.type : nullptr, {}, !import.interface});
  }
  const auto members = import.interface ? std::span(import.prototype->type->members) : std::span<const c::Member>();
  for (size_t n = 0; n < members.size() && members.size() == call.arguments.size(); ++n) {
    Argument& argument = call.arguments[n];
    if (is_read_as_text(members[n])) argument.content = text_at(argument.bits);
    if (members[n].name != "data" || n + 1 == members.size() || members[n + 1].name != "size") continue;
    const std::string_view bytes = as_text(memory_.view(argument.bits));
    if (call.arguments[n + 1].bits > bytes.size()) throw Stop::at(Stop::Cause::read, argument.bits + bytes.size());
    argument.content = bytes.substr(0, call.arguments[n + 1].bits);
  }
  if (import.interface && import.prototype->format && import.prototype->format_style == native::FormatStyle::print) {
    Call variadic(*this, import);
    Unnamed rest = variadic.unnamed(members.size());
    const std::string format = call.arguments.at(*import.prototype->format).content.value_or("");
    for (const c::Type type : world.subject.declared->format_arguments(format, native::FormatStyle::print)
                                  .value_or(std::vector<c::Type>())) {
      if (!type->is_scalar() || type->size > 8) break;
      const uint64_t bits = rest.next(type);
      call.arguments.push_back(
          {bits, type, is_pointer(type) && is_character(type->target) ? text_at(bits) : std::nullopt});
    }
  }
  for (const Argument& argument : call.arguments) {
    if (!argument.content) continue;
    memory_.note_read({argument.bits, argument.content->size() + 1});
    machine_.charge(argument.content->size() / 4);
  }
}

void Runner::record_call(const Import& import, bool is_modelled) {
  if (outcome_.calls.size() == most_calls) throw Stop{RunStatus::limit_reached, "it makes over 100,000 outward calls"};
  OutwardCall call{.name = import.name, .is_modelled = is_modelled};
  if (!import.interface) call.guessed = guess_interface(import);
  if (import.interface || call.guessed)
    add_arguments(import, import.interface ? *import.interface : *call.guessed, call);
  outcome_.calls.push_back(std::move(call));
}

void Runner::record_system_call() {
  machine_.charge(call_cost);
  if (outcome_.calls.size() == most_calls) throw Stop{RunStatus::limit_reached, "it makes over 100,000 outward calls"};
  OutwardCall& call = outcome_.calls.emplace_back(
      fmt::format("system call {}", native::truncated(machine_.get(abi_.system_call[0]), 4)));
  // How many it takes is not known, and the registers beyond them hold anything.
  for (const Location location : std::span(abi_.system_call).subspan(1, 3))
    call.arguments.push_back({native::truncated(machine_.get(location), abi_.word_size()),
                              c::integer_type(abi_.word_size(), true),
                              {},
                              true});
  machine_.set(abi_.integer_results[0], next_call_result());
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
