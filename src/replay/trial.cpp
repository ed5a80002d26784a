#include "replay/trial.h"

namespace rea::replay {
namespace {

using Finding = Trial::Finding;

constexpr uint64_t largest_allocation = 4 << 20;
constexpr uint64_t longest_made_case = 100'000, longest_given_case = 20'000'000;  // in instructions

void set_aside(Trial& trial, std::string why) {
  trial.finding = Finding::set_aside;
  trial.why = std::move(why);
}

// The same case with a buffer of its own for each argument, if the original wrote to one that two of them share.
std::optional<Case> without_overlap(const Case& inputs, const Outcome& original, const Memory& memory) {
  Case apart = inputs;
  for (size_t n = 0; n < inputs.arguments.size(); ++n) {
    const int number = inputs.arguments[n].object;
    if (number < 0 || std::ranges::count(std::span(inputs.arguments).first(n), number, &Value::object) == 0) continue;
    const Object& object = inputs.objects[number];
    const auto is_inside = [&](const Line& line) {
      return line.address - memory.object_address(number) < largest_object;
    };
    // Two arguments may well be one node of a list. Stray pointers in a buffer do not make it one.
    const bool is_buffer = object.pointers.empty() || (object.type != nullptr && object.type->size == 1) ||
                           std::ranges::count(inputs.arguments, inputs.arguments[n]) == 1;
    if (is_buffer && std::ranges::any_of(original.lines, is_inside))
      apart.arguments[n].object = apart.add(object).object;
  }
  if (apart.objects.size() == inputs.objects.size()) return std::nullopt;
  apart.tidy();
  return apart;
}

// A count or an index so large that no array has it can wrap around in the original, which then does not fault.
bool has_impossible_count(const Case& inputs, const Trial& trial, const World& world) {
  const Stop& stop = trial.candidate->stop;
  const auto is_huge = [&](const Value& value) {
    const int64_t top = native::sign_extended(value.bits, world.abi.word) >> (world.abi.word - 5);
    return value.object == Value::number && top != 0 && top != -1;
  };
  const auto is_near = [&](uint64_t address) {
    return world.memory.is_in(Memory::Kind::table, address) ||
           (world.memory.is_in(Memory::Kind::objects, stop.address) && stop.address - address <= least_object_window);
  };
  return std::ranges::any_of(inputs.arguments, is_huge) &&
         (std::ranges::any_of(trial.original.reads, is_near, &Span::start) ||
          std::ranges::any_of(trial.original.lines, is_near, &Line::address));
}

}  // namespace

Judge::Judge(Runner& runner, Side original, Side candidate, c::Type result, std::function<const Side*()> second_build)
    : comparer(runner.world, result),
      runner_(runner),
      original_(std::move(original)),
      candidate_(std::move(candidate)),
      second_build_(std::move(second_build)) {
  const auto place_of = [](const Passing& passing) {
    return std::pair(passing.pieces[0].location, passing.pieces[0].stack_offset);
  };
  has_other_convention_ =
      original_.interface.popped != candidate_.interface.popped ||
      !std::ranges::equal(original_.interface.parameters, candidate_.interface.parameters, {}, place_of, place_of);
  comparer.stand_ins[candidate_.entry] = original_.entry;
}

Trial Judge::run(const Case& inputs, Origin origin, Explorer* explorer) {
  const Trace& trace = runner_.world.machine->trace;
  const RunOptions options{origin == Origin::given ? longest_given_case : longest_made_case, largest_allocation};
  runner_.load(inputs);
  Trial trial{.original = runner_.run(original_, options), .blocks = trace.blocks};
  const Stop& stop = trial.original.stop;
  if (explorer != nullptr) explorer->observe(trace, stop.is_normal());
  if (!stop.is_normal()) {
    trial.finding = Finding::set_aside;
    return trial;
  }
  // A plain loop may take far longer than the library call or the vector code that it stands for.
  const RunOptions candidate_options{1'000'000 + 200 * trial.original.instructions, largest_allocation, Setting::usual,
                                     &trial.original, has_other_convention_};
  trial.candidate = runner_.run(candidate_, candidate_options);
  if (explorer != nullptr) explorer->observe(trace, true);
  trial.difference = comparer.compare(inputs, trial.original, *trial.candidate);
  if (trial.difference) examine(inputs, options, candidate_options, trial);
  if (trial.finding == Finding::different && origin == Origin::made) excuse(inputs, trial);
  return trial;
}

// Some inputs that can be made are ones that no caller means.
void Judge::excuse(const Case& inputs, Trial& trial) {
  if (has_impossible_count(inputs, trial, runner_.world)) {
    limitations.insert("it differs where a count is larger than any array, and those cases were set aside");
    return set_aside(trial, "a count is larger than any array");
  }
  const std::optional<Case> apart = without_overlap(inputs, trial.original, runner_.world.memory);
  if (!apart) return;
  const Finding finding = run(*apart, Origin::made).finding;
  runner_.load(inputs);
  if (finding != Finding::same) return;
  limitations.insert("it differs where two arguments overlap and are written to, and those cases were set aside");
  set_aside(trial, "two arguments overlap");
}

// A difference counts only if nothing but the two functions can be its cause.
void Judge::examine(const Case& inputs, RunOptions options, RunOptions candidate_options, Trial& trial) {
  const Outcome &original = trial.original, &candidate = *trial.candidate;
  if (candidate.stop.cause == Stop::Cause::assumption) {
    limitations.insert("cases that rea_assume rejects were set aside");
    return set_aside(trial, "rea_assume rejects them");
  }
  if ((original.was_refused_memory || candidate.was_refused_memory) &&
      (original.allocations != candidate.allocations || original.was_refused_memory != candidate.was_refused_memory))
    return set_aside(trial, "an allocation fails that the other side does not make");

  options.original = &original;
  const auto agree_under = [&](Setting setting) {
    options.setting = candidate_options.setting = setting;
    const Outcome again = runner_.run(original_, options);
    return again.stop.is_normal() && !comparer.compare(inputs, again, runner_.run(candidate_, candidate_options));
  };
  options.setting = Setting::other_junk;
  if (comparer.compare(inputs, original, runner_.run(original_, options))) {
    // It may only copy padding.
    if (agree_under(Setting::zero_stack)) return;
    return set_aside(trial, std::string(depends_on_junk));
  }
  if (!trial.difference->doubt && agree_under(Setting::other_junk))
    return set_aside(trial, std::string(depends_on_junk));

  trial.finding = trial.difference->doubt ? Finding::doubtful : Finding::different;
  if (runner_.world.abi.returns_floats_extended) {
    for (const Setting setting : {Setting::double_precision, Setting::single_precision}) {
      if (!agree_under(setting)) continue;
      limitations.insert("cases that differ only by the x87's excess precision were set aside");
      return set_aside(trial, "they differ by the x87's excess precision");
    }
  }
  candidate_options.setting = Setting::usual;
  if (const Side* second = trial.finding == Finding::different ? second_build_() : nullptr) {
    comparer.stand_ins[second->entry] = original_.entry;
    if (comparer.compare(inputs, original, runner_.run(*second, candidate_options))) return;
    limitations.insert(
        "on some cases it agrees only when built with -O0 -fwrapv -fno-strict-aliasing, so it relies on what C leaves "
        "open");
    trial.finding = Finding::same;
  }
}

}  // namespace rea::replay
