#include "javascript/flow/solver.h"

namespace rea::javascript {
namespace {

constexpr size_t most_arguments = 16, most_spread = 4;
constexpr int most_indirection = 3;
constexpr uint16_t most_instances = 4;

}  // namespace

CallId Solver::add_call(Call call, std::span<const Cell> arguments) {
  call.first_argument = arguments_.size();
  call.arguments = std::min(arguments.size(), most_arguments);
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.begin() + call.arguments);
  const auto id = static_cast<CallId>(calls.size());
  calls.push_back(call);
  watch(call.callee, [this, id](Value callee) { invoke(id, callee); });
  return id;
}

void Solver::call_instead(CallId original, Cell callee, Cell receiver, std::span<const Cell> arguments, Calling how,
                          Cell result) {
  const Call& own = call(original);
  if (own.indirection == most_indirection) return;
  add_call({.node = own.node,
            .frame = own.frame,
            .callee = callee,
            .receiver = receiver,
            .result = result,
            .how = own.how > Calling::construction ? own.how : how,
            .indirection = static_cast<uint8_t>(own.indirection + 1)},
           arguments);
}

Cell Solver::call_getter(const Node& node, FrameId in, Cell getter, Cell holder) {
  const Cell result = cell();
  add_call({.node = &node, .frame = in, .callee = getter, .receiver = holder, .result = result, .how = Calling::silent},
           {});
  return result;
}

std::vector<Cell> Solver::arguments_of(const Call& call, size_t first) const {
  const auto start = arguments_.begin() + call.first_argument;
  return {start + static_cast<ptrdiff_t>(std::min<size_t>(first, call.arguments)), start + call.arguments};
}

void Solver::append_spread(std::vector<Cell>& arguments, Cell list) {
  for (size_t place = 0; place < most_spread; ++place) arguments.push_back(read(list, std::to_string(place)));
}

void Solver::invoke(CallId id, Value callee) {
  const Call& own = call(id);
  if (own.is_built_in && callee.sort == Sort::external) return;
  if (callee.sort == Sort::external) return call_external(id, callee);
  const Object* target = object(callee);
  if (target == nullptr || !target->is_callable()) return;
  if (target->shape == Shape::webpack_require) return call_webpack(id, target->detail);
  if (target->shape == Shape::getter) {
    call(id).is_built_in = true;
    return flow(target->self, own.result);
  }
  if (target->shape == Shape::bound) {
    const Call& binding = call(static_cast<CallId>(target->detail));
    std::vector<Cell> arguments = arguments_of(binding, 1);
    std::ranges::copy(arguments_of(own), std::back_inserter(arguments));
    return call_instead(id, binding.receiver, argument(binding, 0), arguments, own.how, own.result);
  }
  if (own.how == Calling::construction) return construct(id, callee);
  if (target->shape == Shape::function) return choose_frame(id, callee);
  call_instead(id, read_if_any(property(callee, atom("prototype")), atom("constructor")), own.receiver,
               arguments_of(own), own.how, Cell::none);
}

// An instance is kept apart from the others of its class only where its arguments could tell it from them.
void Solver::construct(CallId id, Value constructor) {
  Call& own = call(id);
  Cell instance = property(constructor, atom("prototype"));
  const std::vector<Cell> arguments = arguments_of(own);
  const bool is_named = std::ranges::any_of(arguments, [&](Cell given) { return !texts(given).empty(); });
  uint16_t& count = traits_[object(constructor)->node].instances;
  if (is_named || (!arguments.empty() && count < most_instances)) {
    count += is_named ? 0 : 1;
    const Value made = make({.shape = Shape::instance, .detail = is_named ? 1U : 0U});
    flow(instance, prototype_of(made));
    instance = constant(made);
  }
  flow(instance, own.result);
  own.is_built_in = object(constructor)->shape == Shape::class_value;
  call_instead(id, constant(constructor), instance, arguments, Calling::direct, own.result);
}

Solver::Tendencies& Solver::traits_of(Value function) {
  const Object& own = *object(function);
  Tendencies& known = traits_[own.node];
  if (!std::exchange(known.is_known, true)) static_cast<Traits&>(known) = Traits(script_of(own.scope), *own.node);
  return known;
}

FrameId Solver::add_frame(Value function, CallId caller) {
  Object& own = *object(function);
  const Frame& scope = frame(own.scope);
  Frame made{own.node, scope.script, own.scope, caller, function, scope.self, scope.result};
  made.depth = caller == CallId::none ? scope.depth : std::max(scope.depth, frame(call(caller).frame).depth) + 1;
  made.allowance = scope.allowance;
  if (own.node->is_function()) made.result = cell();
  if (own.node->is_function() && own.node->kind != Kind::arrow_function) made.self = cell();
  if (own.node->kind != Kind::arrow_function && (caller == CallId::none || call(caller).receiver == Cell::none))
    flow(own.self, made.self);
  const Node* list = own.node->child(Field::parameters);
  const size_t declared = list != nullptr ? std::ranges::distance(list->children()) : 1;
  made.parameters = std::min(declared + (traits_of(function).takes_any_number ? most_spread : 0), most_arguments);
  for (size_t place = 0; place < made.parameters; ++place) {
    const Cell next = cell();
    if (place == 0) made.first_parameter = next;
  }
  own.has_frames = true;
  frames.push_back(made);
  return static_cast<FrameId>(frames.size() - 1);
}

FrameId Solver::shared_frame(Value function) {
  FrameId& shared = object(function)->shared;
  return shared != FrameId::none ? shared : shared = add_frame(function, CallId::none);
}

std::vector<Value> Solver::functions_in(Cell cell, int indirection) {
  std::vector<Value> found;
  for (const Value value : values(cell)) {
    const Object* own = object(value);
    if (own != nullptr && own->shape == Shape::function) found.push_back(value);
    if (own != nullptr && own->shape == Shape::bound && indirection < 2)
      std::ranges::copy(functions_in(call(static_cast<CallId>(own->detail)).receiver, indirection + 1),
                        std::back_inserter(found));
  }
  return found;
}

std::vector<FrameId> Solver::frames_of(Cell functions) {
  std::vector<FrameId> found;
  for (const Value function : functions_in(functions))
    frame(found.emplace_back(shared_frame(function))).has_escaped = true;
  return found;
}

Address Solver::entry_of(Value function) {
  return script_of(object(function)->scope).entry_of(*object(function)->node);
}

void Solver::enter(CallId id, FrameId target, bool takes_result) {
  const Call& own = call(id);
  const Frame& entered = frame(target);
  entries.emplace_back(id, target);
  for (size_t place = 0; place < std::min(own.arguments, entered.parameters); ++place)
    flow(argument(own, place), entered.parameter(place));
  if (!entered.node->is_function()) return;
  if (entered.node->kind != Kind::arrow_function) flow(own.receiver, entered.self);
  if (takes_result) flow(entered.result, own.result);
}

}  // namespace rea::javascript
