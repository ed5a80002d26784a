#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "domain/names.h"
#include "replay/report.h"
#include "replay/runner.h"
#include "replay/tasks.h"

namespace rea::replay {
namespace {

// An inferred prototype has its floats after its integers, wherever they stood in the source.
std::vector<Json> in_inferred_order(std::vector<Json> given, c::Type function) {
  const auto takes_float = [](const c::Member& parameter) { return is_floating(parameter.type); };
  if (std::ranges::count_if(given, &Json::is_double) != std::ranges::count_if(function->members, takes_float) ||
      given.size() != function->members.size())
    return given;
  const auto floats = std::ranges::stable_partition(given, std::not_fn(&Json::is_double));
  std::vector<Json> ordered;
  ordered.reserve(function->members.size());
  auto next_integer = given.begin(), next_float = floats.begin();
  for (const c::Member& parameter : function->members)
    ordered.push_back(takes_float(parameter) ? *next_float++ : *next_integer++);
  return ordered;
}

// Makes the prototype and the arguments as long as each other.
void fit(const Subject& subject, Prototype& prototype, std::vector<Json>& arguments, Grounds& grounds) {
  const size_t wanted = prototype.type->members.size();
  if (prototype.is_inferred) arguments = in_inferred_order(std::move(arguments), prototype.type);
  if (!prototype.is_inferred &&
      (arguments.size() < wanted || (arguments.size() > wanted && !prototype.type->is_variadic)))
    throw Error(ErrorCode::invalid_request, fmt::format("{} takes {}, not {}", signature_text(prototype.type, "f"),
                                                        counted(wanted, "argument"), arguments.size()));
  if (arguments.size() < wanted)
    grounds.limitations.push_back(
        fmt::format("it seems to take {}, and the rest were zero", counted(wanted, "argument")));
  arguments.resize(std::max(arguments.size(), wanted));
  if (arguments.size() == wanted) return;

  c::TypeNode* type = subject.types.add(*prototype.type);
  Placer placer(subject.abi, subject.platform.system, type->convention);
  placer.is_variadic = type->is_variadic;
  placer.result(type->target);
  for (const c::Member& parameter : type->members) placer.parameter(parameter.type);
  for (const Json& extra : std::span(arguments).subspan(wanted)) {
    type->members.push_back({"", type_by_look(extra, subject.types)});
    prototype.interface.parameters.push_back(placer.parameter(type->members.back().type, type->is_variadic));
    prototype.interface.stack_size += 8;
  }
  prototype.type = type;
}

}  // namespace

const CodeIndex::Function& function_to_run(const Subject& subject, std::string_view name,
                                           std::vector<std::string>& limitations) {
  const CodeIndex::Function& named = resolve_function(subject.model, name);
  if (!subject.is_resolver(named.entry)) return named;
  World world(subject, named);
  const std::optional<uint64_t> address = Runner(world, nullptr).result_of(named.entry);
  const CodeIndex::Function* chosen =
      address ? subject.index.function_at(world.in_file(world.code_at(*address))) : nullptr;
  if (chosen == nullptr)
    throw Error(ErrorCode::capability_unavailable, "it is an ifunc, whose resolver chooses no known function",
                "Name one of the functions that it may choose.");
  limitations.push_back("it is an ifunc, and what ran is its choice for a plain processor, " +
                        place_at(subject.index, chosen->entry).name);
  return *chosen;
}

Answer<Emulation> emulate(const Subject& subject, const EmulationRequest& request) {
  std::vector<std::string> notes;
  const CodeIndex::Function& function = function_to_run(subject, request.function, notes);
  Answer<Emulation> answer{replay_grounds(subject, function), {.function = place_at(subject.index, function.entry)}};
  answer.limitations = std::move(notes);
  const native::Prototype* known = subject.declared->function_at(function.entry);
  const c::Type declared = request.signature  ? subject.function_type(*request.signature, *subject.declared)
                           : known != nullptr ? known->type
                                              : nullptr;
  Prototype prototype = declared != nullptr
                            ? subject.declared_prototype(function, declared)
                            : subject.own_prototype(function, subject.decompiler.decompile(function), true);
  if (prototype.is_inferred) answer.limitations.emplace_back("the signature is inferred");
  RunInputs given = request;
  fit(subject, prototype, given.arguments ? *given.arguments : given.arguments.emplace(), answer);

  World world(subject, function);
  Runner runner(world, callback_type_of(prototype.type));
  const Case inputs = read_case(given, prototype.type, world);
  runner.load(inputs);
  const Outcome outcome =
      runner.run({world.entry, prototype.interface, subject.platform.system}, {request.max_instructions});

  const Report report(world, inputs, outcome);
  const c::Type result = prototype.interface.result.type;
  Emulation& data = answer.data;
  data.signature = signature_text(prototype.type, data.function.name);
  data.status = outcome.stop.status;
  if (data.status != RunStatus::returned) {
    data.reason = report.reason();

  } else if (result->size != 0) {
    data.result = report.result(result);
    if (data.result->is_string() && !is_floating(result))
      data.result_text = report.text_at(world.words.number_in(as_bytes(outcome.result)));
  }
  if (!outcome.stop.is_normal()) answer.coverage.add_gap("the run did not reach its end");
  if (outcome.was_refused_memory && inputs.failing_allocation == 0)
    answer.coverage.add_gap("an allocation failed, since the heap has 256 MiB");
  data.instructions = outcome.instructions;
  data.writes = report.writes();
  for (const OutwardCall& call : outcome.calls) data.calls.push_back(report.call(call));
  Unmodelled unmodelled;
  unmodelled.add(world, outcome);
  unmodelled.declare(answer.coverage);
  return answer;
}

}  // namespace rea::replay
