// Which calls get a frame of their own. Each rule bounds the work by a multiple of the text. Those for names are local
// to a call, so that a large library takes nothing from the wrappers of the application that it is bundled with.

#include "javascript/flow/solver.h"

namespace rea::javascript {
namespace {

constexpr uint8_t deepest_frame = 8;
constexpr uint16_t most_frames_for_objects = 12;
// In nodes: for all the frames below a call's first, and below one turn of a loop.
constexpr int32_t allowance_of_call = 250, allowance_of_turn = 120;
constexpr uint32_t most_nodes_of_copying_loop = 60;

bool has_literal_object(const Node& call) {
  const Node* arguments = call.child(Field::arguments);
  return arguments != nullptr &&
         (arguments->child(Kind::object) != nullptr || arguments->child(Kind::array) != nullptr);
}

}  // namespace

bool Solver::may_have_own_frame(FrameId caller, Value function) {
  if (!traits_of(function).is_small ||
      std::max(frame(caller).depth, frame(object(function)->scope).depth) >= deepest_frame)
    return false;
  for (; frame(caller).caller != CallId::none; caller = call(frame(caller).caller).frame) {
    if (frame(caller).function == function) return false;
  }
  return true;
}

void Solver::enter_own_frame(CallId id, Value function, std::optional<int32_t> new_allowance) {
  const FrameId made = add_frame(function, id);
  frame(made).allowance = new_allowance ? allowances_.size() : frame(call(id).frame).allowance;
  if (new_allowance) allowances_.push_back(*new_allowance);
  enter(id, made);
}

void Solver::choose_frame(CallId id, Value function) {
  const Call& own = call(id);
  const Traits traits = traits_of(function);
  std::vector<Cell> given;
  for (size_t place = 0; place < own.arguments; ++place) {
    if (((traits.carried | traits.opened) >> place & 1) != 0) given.push_back(argument(own, place));
  }
  if (traits.uses_this && object(function)->node->kind != Kind::arrow_function) given.push_back(own.receiver);
  std::erase(given, Cell::none);
  if (given.empty() || !may_have_own_frame(own.frame, function)) return enter(id, shared_frame(function));

  Undecided& undecided = undecided_.emplace_back(Undecided{id, function});
  for (const Cell one : given) {
    watch(one, [this, &undecided](Value /*value*/) {
      if (!undecided.is_decided && !std::exchange(undecided.is_queued, true)) promising_.push_back(&undecided);
    });
  }
}

// A cell with many values tells nothing: it is fed by a frame that calls share.
Solver::Telling Solver::what_tells(const Undecided& undecided) {
  const Call& own = call(undecided.call);
  const Traits traits = traits_of(undecided.function);
  Telling best = Telling::nothing;
  for (size_t place = 0; place < own.arguments; ++place) {
    const bool is_carried = (traits.carried >> place & 1) != 0;
    const Values given = values(argument(own, place));
    if (given.size() > 3 || (!is_carried && (traits.opened >> place & 1) == 0)) continue;
    for (const Value value : given) {
      const bool is_name = value.sort == Sort::text || (value.sort == Sort::object && object(value)->is_callable());
      if (is_name && is_carried) return Telling::name;
      if (value.sort >= Sort::object && (traits.copies_exports || has_literal_object(*own.node))) return Telling::name;
      if (value.sort >= Sort::object || value.sort == Sort::number) best = Telling::object;
    }
  }
  const Values receivers = traits.uses_this ? values(own.receiver) : Values();
  const Object* receiver = receivers.size() == 1 ? object(receivers[0]) : nullptr;
  if (receiver == nullptr) return best;
  if (receiver->shape == Shape::instance && receiver->detail != 0) return Telling::name;
  const bool is_inherited = values(object(undecided.function)->self) != receivers;
  return is_inherited ? Telling::object : best;
}

void Solver::consider(Undecided& undecided) {
  undecided.is_queued = false;
  const Telling telling = undecided.is_decided ? Telling::nothing : what_tells(undecided);
  if (telling == Telling::nothing) return;
  const Call& own = call(undecided.call);
  const Frame& caller = frame(own.frame);
  const auto cost = static_cast<int32_t>(object(undecided.function)->node->count);
  std::optional<int32_t> new_allowance;
  if (telling == Telling::object) {
    uint16_t& count = traits_of(undecided.function).frames_for_objects;
    if (count == most_frames_for_objects || script_allowances_[caller.script].objects < cost) return;
    script_allowances_[caller.script].objects -= cost;
    ++count;
  } else if (calls_with_frames_.insert(own.node).second) {
    new_allowance = allowance_of_call;
  } else if (allowances_[caller.allowance] >= cost) {
    allowances_[caller.allowance] -= cost;
  } else {
    undecided.is_refused = true;
    return;
  }
  undecided.is_decided = true;
  enter_own_frame(undecided.call, undecided.function, new_allowance);
}

// What a shared frame gives back for one name is what it gives back for any.
void Solver::give_up_on(Undecided& undecided) {
  if (!std::exchange(undecided.is_decided, true))
    enter(undecided.call, shared_frame(undecided.function), !undecided.is_refused);
}

// Gives a function to call with each element, its key and a cell for the result. Those that get no frame of their own
// all go to one call.
std::function<void(Cell, Cell, Cell)> Solver::take_turns(const Call& loop) {
  const Cell others = cell(), body = loop.callee;
  Call turn = loop;
  turn.callee = Cell::none;
  return [this, turn, body, others, is_shared = std::make_shared<bool>()](Cell element, Cell key, Cell result) mutable {
    const Values bodies = values(body);
    const Object* own = bodies.size() == 1 && element != many() ? object(bodies[0]) : nullptr;
    if (own != nullptr && own->shape == Shape::function && may_have_own_frame(turn.frame, bodies[0])) {
      const Frame& caller = frame(turn.frame);
      const uint32_t cost = own->node->is_function() ? own->node->count : own->node->child(Field::body)->count;
      const bool may_go_on = caller.depth <= 1 || (cost <= most_nodes_of_copying_loop && caller.depth <= 3);
      int64_t& left = script_allowances_[caller.script].turns;
      if (may_go_on && left > 0) {
        left -= cost;
        Call one = turn;
        one.result = result;
        return enter_own_frame(add_call(one, std::array{element, key}), bodies[0], allowance_of_turn);
      }
    }
    flow(element, others);
    if (std::exchange(*is_shared, true)) return;
    Call rest = turn;
    rest.callee = body;
    rest.result = result;
    add_call(rest, std::array{others});
  };
}

}  // namespace rea::javascript
