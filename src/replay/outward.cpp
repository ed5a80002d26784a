// The part of Runner that records calls that have no model, and gives them the results that a case chose.

#include <fmt/core.h>

#include "replay/models/call.h"

namespace rea::replay {
namespace {

constexpr size_t most_calls = 100'000, longest_content = 1 << 16;

bool is_unset(std::string_view bytes) {
  return !bytes.empty() && bytes.find_first_not_of(bytes[0]) == std::string_view::npos && is_stack_junk(bytes[0]);
}

// The declarations name a pointer `data` if the callee reads `size` bytes through it, and `buffer` if it writes them.
std::optional<uint64_t> size_after(std::span<const c::Member> parameters, std::span<const Argument> arguments) {
  if (parameters.size() < 2 || parameters[1].name != "size") return std::nullopt;
  return arguments[1].bits * (parameters.size() > 2 && parameters[2].name == "count" ? arguments[2].bits : 1);
}

}  // namespace

// Calls that only print may be grouped otherwise, so it is the same turn among the others that counts.
const OutwardCall* Runner::originals_call(const Import& import) const {
  if (options_.original == nullptr) return nullptr;
  size_t turn = results_used_;
  for (const OutwardCall& call : options_.original->calls) {
    if (!call.is_modelled && turn-- == 0) return call.name == import.name ? &call : nullptr;
  }
  return nullptr;
}

// From what the original's code sets for the call. `named` arguments are known already.
std::optional<Interface> Runner::guess_interface(const Import& import, size_t named) {
  if (import.address == world.callback && callback_) return callback_;
  if (const OutwardCall* call = originals_call(import)) return call->guessed;
  const AddressRange block{world.in_file(machine_.last_block().start), world.in_file(machine_.last_block().end())};
  const auto* signature = world.subject.call_signature(block);
  if (signature == nullptr) return std::nullopt;
  const CodeIndex::Function& caller = *world.subject.index.function_containing(block.start);
  Interface interface;
  for (size_t n = named; n < signature->parameters.size(); ++n) {
    // What a callee that both sides share merely leaves in a register depends on who called it.
    constexpr size_t most_passed_on = 3;
    const auto& parameter = signature->parameters[n];
    const auto* taken = world.subject.decompiler.signature(caller).parameter_at(abi_, parameter.location);
    const bool is_taken = taken != nullptr && !taken->is_speculative && n < most_passed_on;
    const bool may_be_junk =
        parameter.is_left_over && !is_taken && (named != 0 || world.pointer_to(caller.entry) != world.entry);
    outcome_.has_unsure_arguments |= may_be_junk && !parameter.is_speculative;
    if (!parameter.is_speculative && !parameter.is_unused && !may_be_junk)
      interface.parameters.push_back(passing_of(parameter, abi_));
  }
  if (!signature->results.empty()) interface.result = passing_of(signature->results[0], abi_);
  if (signature->convention != c::Convention::standard)
    interface.popped = signature->stack_words(abi_) * abi_.word_size();
  return interface;
}

void Runner::add_contents(const Import& import, OutwardCall& call) {
  const std::span parameters(import.prototype->type->members);
  const OutwardCall* originals = originals_call(import);
  for (size_t n = 0; n < parameters.size() && parameters.size() == call.arguments.size(); ++n) {
    Argument& argument = call.arguments[n];
    if (!is_pointer(argument.type)) continue;
    const c::Type target = argument.type->target;
    const std::string_view bytes = as_text(memory_.view(argument.bits));
    const std::optional<uint64_t> size = size_after(parameters.subspan(n), std::span(call.arguments).subspan(n));
    const bool is_local =
        memory_.is_in(Memory::Kind::stack, argument.bits) && target->size != 0 && target->size <= bytes.size();
    if (size && (parameters[n].name == "data" || parameters[n].name == "buffer") && *size > bytes.size())
      throw Stop::at(Stop::Cause::read, argument.bits + bytes.size());
    if (parameters[n].name == "buffer") {
      argument.output_size = size.value_or(0);
    } else if (size && parameters[n].name == "data") {
      argument.content = bytes.substr(0, *size);
    } else if (is_text_unit(target)) {
      argument.content = text_in(bytes.substr(0, longest_content), target->size);
    } else if (is_local && (originals != nullptr ? originals->arguments.at(n).output_size != 0
                                                 : is_unset(bytes.substr(0, target->size)))) {
      argument.output_size = target->size;
    } else if (is_local) {
      argument.content = bytes.substr(0, target->size);
      argument.is_structured = true;
    } else if (target->is(c::TypeKind::record) && memory_.is_in(Memory::Kind::stack, argument.bits)) {
      // Its size is not declared, so it is taken to be as much as is still unset.
      constexpr uint64_t largest_guess = 256;
      const std::string unset{bytes[0], usual_stack_junk, other_stack_junk};
      const uint64_t most = originals != nullptr      ? originals->arguments.at(n).output_size
                            : is_stack_junk(bytes[0]) ? largest_guess
                                                      : 0;
      argument.output_size = std::min(bytes.find_first_not_of(unset), most);
    }
  }
}

void Runner::add_formatted(const Import& import, OutwardCall& call) {
  Call variadic(*this, import);
  Unnamed rest = variadic.unnamed(import.prototype->type->members.size());
  const std::string format = call.arguments.at(*import.prototype->format).content.value_or("");
  for (const c::Type type : world.subject.declared->format_arguments(format, import.prototype->format_style)
                                .value_or(std::vector<c::Type>())) {
    if (!type->is_scalar() || type->size > 8) break;
    Argument& argument = call.arguments.emplace_back(rest.next(type), type);
    if (!is_pointer(type)) continue;
    if (import.prototype->format_style == native::FormatStyle::scan) {
      argument.output_size = type->target->size;
    } else if (is_text_unit(type->target)) {
      argument.content = text_in(as_text(memory_.view(argument.bits)).substr(0, longest_content), type->target->size);
    }
  }
}

void Runner::record_call(const Import& import) {
  if (outcome_.calls.size() == most_calls) throw Stop{RunStatus::limit_reached, "it makes over 100,000 outward calls"};
  OutwardCall call{.name = import.name};
  const auto add = [&](const Interface& interface, bool is_guessed) {
    for (const Passing& passing : interface.parameters) {
      if (passing.type->is_scalar()) {
        call.arguments.push_back({.bits = get(passing), .type = passing.type, .is_guessed = is_guessed});
        continue;
      }
      for (const Piece& piece : passing.pieces)
        call.arguments.push_back({.bits = get(piece), .is_guessed = is_guessed});
    }
  };
  if (import.interface) {
    add(*import.interface, false);
    add_contents(import, call);
    if (import.prototype->format) add_formatted(import, call);
  }
  if (!import.interface || (import.prototype->type->is_variadic && !import.prototype->format))
    call.guessed = guess_interface(import, call.arguments.size());
  if (call.guessed) add(*call.guessed, true);
  for (const Argument& argument : call.arguments) {
    if (argument.content) memory_.note_read({argument.bits, argument.content->size() + 1});
    machine_.charge((argument.content ? argument.content->size() : argument.output_size) / 16);
  }
  outcome_.calls.push_back(std::move(call));
}

uint64_t Runner::answer_call(const OutwardCall& call, c::Type result_type) {
  const size_t turn = results_used_++;
  uint64_t result = turn < inputs_->call_results.size() ? address_of(inputs_->call_results[turn]) : 0;
  const Value output = turn < inputs_->call_outputs.size() ? inputs_->call_outputs[turn] : Value();
  uint64_t source = output.object >= 0 ? address_of(output) : 0;
  for (size_t n = 0; n < call.arguments.size(); ++n) {
    const Argument& argument = call.arguments[n];
    const uint64_t size = argument.output_size;
    if (size == 0) continue;
    std::string bytes(as_text(memory_.view(source)).substr(0, size));
    if (!bytes.empty()) memory_.note_read({source, bytes.size()});
    source += source != 0 ? size : 0;
    bytes.resize(size);
    // A function that fills a buffer gives the buffer, or how much it filled.
    const bool fills_buffer =
        argument.type->target->size <= 1 && !argument.type->target->is(c::TypeKind::record) && result_type != nullptr;
    if (fills_buffer && is_pointer(result_type)) bytes.back() = '\0', result = result != 0 ? argument.bits : 0;
    if (fills_buffer && result_type->size == abi_.word_size() && !is_pointer(result_type) &&
        native::sign_extended(result, abi_.word) > static_cast<int64_t>(size))
      result = call.arguments[n + (call.name.starts_with("fread") ? 2 : 1)].bits;
    memory_.write(argument.bits, as_bytes(bytes));
  }
  return result;
}

void Runner::record_system_call() {
  if (outcome_.calls.size() == most_calls) throw Stop{RunStatus::limit_reached, "it makes over 100,000 outward calls"};
  OutwardCall& call = outcome_.calls.emplace_back(
      fmt::format("system call {}", native::truncated(machine_.get(abi_.system_call[0]), 4)));
  // How many it takes is not known, and the registers beyond them hold anything.
  for (const Location location : std::span(abi_.system_call).subspan(1, 3))
    call.arguments.push_back({.bits = native::truncated(machine_.get(location), abi_.word_size()),
                              .type = c::integer_type(abi_.word_size(), true),
                              .is_guessed = true});
  const uint64_t result = answer_call(call, nullptr);
  // A failure is given as a negative error number, on any processor.
  constexpr uint64_t last_error = 4095;
  const bool flags_failure = abi_.system_call_failed && native::truncated(~result, words_.size) < last_error;
  machine_.set(abi_.integer_results[0], flags_failure ? -result : result);
  if (abi_.system_call_failed) machine_.set(*abi_.system_call_failed, flags_failure ? 1 : 0);
}

}  // namespace rea::replay
