#include "javascript/flow/solver.h"

#include "base/text.h"

namespace rea::javascript {

Solver::Solver(const Sources& sources, std::span<const Script* const> scripts, std::span<const WebpackParts> webpack,
               Resolver& resolver, const ApplicationFacts& declared)
    : sources_(sources),
      scripts_(scripts),
      resolver_(resolver),
      is_classic_(scripts.size()),
      has_webpack_(scripts.size()) {
  int64_t nodes = 0;
  for (const Script* script : scripts) {
    const int64_t own = std::ssize(script->syntax.nodes);
    nodes += own;
    script_allowances_.push_back({1000 + own / 20, 5000 + own / 4});
  }
  entries_left = 100'000 + nodes / 8;
  steps_left = 20'000'000 + 40 * nodes;
  on_missing_global = [this](Atom name, Cell cell) { on_global(name, cell); };
  // React's own code would mix all that any component gives it.
  const auto holds_react = [](const Script* script) {
    return script->syntax.text.contains("\"react.forward_ref\"") || script->syntax.text.contains("`react.forward_ref`");
  };
  if (std::ranges::any_of(scripts, holds_react)) {
    for (const std::string_view name :
         split("useCallback useMemo useEffect useLayoutEffect useRef useState useReducer jsx jsxs jsxDEV", ' '))
      known_by_name_[atom(name)] = inside(root({"react"}), atom(name));
  }
  for (const std::string_view name : {"webContents", "ipcRenderer"})
    known_by_name_[atom(name)] = inside(root({.path = "electron", .is_guess = true}), atom(name));
  add_scripts();
  find_builds(webpack);
  find_realms(declared);
}

void Solver::on_global(Atom name, Cell cell) {
  constexpr std::string_view standard =
      "Object Reflect Array Promise Map Set URL String JSON require eval process fetch Worker WebAssembly";
  const Value own = root({.path = spelling(name), .is_global = true});
  if (is_one_of(spelling(name), standard)) return add(cell, own);
  fallbacks_.emplace_back(cell, own);
}

// What is surest comes first, so that nothing is given up on while it could still be found.
bool Solver::take_next_step() {
  if (walked_ < frames.size()) {
    walk(static_cast<FrameId>(walked_++));
  } else if (!promising_.empty()) {
    consider(*promising_.front());
    promising_.pop_front();
  } else if (exposed_ < exposures_.size()) {
    expose(exposures_[exposed_++], false);
  } else if (decided_ < undecided_.size()) {
    give_up_on(undecided_[decided_++]);
  } else if (entered_ < functions.size()) {
    const Value function = functions[entered_++];
    if (object(function)->has_frames) return true;
    traits_of(function).is_small ? small_functions_.push_back(function) : void(shared_frame(function));
  } else if (!small_functions_.empty()) {
    // A wrapper is mostly written before its callers.
    if (!object(small_functions_.back())->has_frames) shared_frame(small_functions_.back());
    small_functions_.pop_back();
  } else if (!contested_exposures_.empty()) {
    const CallId exposure = contested_exposures_.front();
    contested_exposures_.pop_front();
    expose(exposure, true);
  } else if (!fallbacks_.empty()) {
    const auto [cell, value] = fallbacks_.front();
    fallbacks_.pop_front();
    if (std::ranges::none_of(values(cell), &Value::is_known)) add(cell, value);
  } else if (escaped_ < calls.size() || handled_ < handlers.size()) {
    enter_escaped_functions();
  } else {
    return joiner_.fill_next_hole();
  }
  return true;
}

void Solver::enter_escaped_functions() {
  for (; handled_ < handlers.size(); ++handled_) frames_of(handlers[handled_].function);
  for (const size_t end = calls.size(); escaped_ < end; ++escaped_) {
    const Call& next = calls[escaped_];
    const auto is_seen = [](Value callee) { return callee.sort == Sort::object; };
    if (next.is_built_in || next.how > Calling::construction || std::ranges::any_of(values(next.callee), is_seen))
      continue;
    for (const Cell given : arguments_of(next)) frames_of(given);
  }
}

void Solver::settle() {
  do propagate();
  while (steps_left > 0 && take_next_step());
}

void Solver::solve() {
  for (uint32_t script = 0; script < scripts_.size(); ++script) start_script(script);
  settle();
  std::vector<bool> is_called(frames.size());
  for (const auto& [caller, target] : entries) is_called[std::to_underlying(target)] = true;
  for (size_t number = 0; number < frames.size(); ++number) {
    const Frame& own = frames[number];
    for (size_t place = 0; place < own.parameters && (own.has_escaped || !is_called[number]); ++place) {
      if (is_called[number] || is_empty(own.parameter(place))) add(own.parameter(place), {});
    }
  }
  fill_open_cells();
}

std::vector<std::string> Solver::gaps() const {
  if (steps_left <= 0) return {"value flow stopped at its limit on work, so calls and channels may be missing"};
  return {};
}

}  // namespace rea::javascript
