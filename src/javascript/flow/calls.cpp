#include "javascript/flow/solver.h"

namespace rea::javascript {
namespace {

constexpr size_t most_arguments = 16, most_spread = 4;
constexpr int most_indirection = 3;
constexpr uint32_t most_nodes_of_small = 400;
constexpr uint8_t deepest_frame = 8;
constexpr uint16_t most_frames_for_objects = 32, most_instances = 4;

bool has_literal_object(const Node& call) {
  const Node* arguments = call.child(Field::arguments);
  return arguments != nullptr && arguments->child(Kind::object) != nullptr;
}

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
  call_instead(id, read(property(callee, atom("prototype")), "constructor"), own.receiver, arguments_of(own), own.how,
               Cell::none);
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
    const Value made = make(Shape::instance);
    flow(instance, prototype_of(made));
    instance = constant(made);
  }
  flow(instance, own.result);
  own.is_built_in = object(constructor)->shape == Shape::class_value;
  call_instead(id, constant(constructor), instance, arguments, Calling::direct, own.result);
}

Solver::Traits& Solver::traits_of(Value function) {
  const Node& node = *object(function)->node;
  Traits& traits = traits_[&node];
  if (std::exchange(traits.is_known, true) || node.count > most_nodes_of_small) return traits;
  const Syntax& syntax = script_of(object(function)->scope).syntax;
  traits.is_small = true;
  for (const Node& part : node.descendants()) {
    const std::string_view word =
        part.kind == Kind::identifier || part.kind == Kind::property ? syntax.text_of(part) : "";
    traits.uses_this |= part.kind == Kind::this_value || part.kind == Kind::super || part.has(Mark::is_property);
    traits.takes_any_number |= part.kind == Kind::rest_pattern || word == "arguments";
    traits.is_module_helper |=
        part.kind == Kind::for_each || word == "__esModule" || word == "exports" || word == "enumerable";
    traits.passes_values_on |= part.is_function() || part.kind == Kind::object || part.kind == Kind::array ||
                               part.has(Mark::is_property) ||
                               (part.kind >= Kind::subscript && part.kind <= Kind::assignment);
  }
  const Node* body = node.child(Field::body);
  traits.passes_values_on |= body != nullptr && body->count <= 3;
  traits.is_module_helper |= node.kind == Kind::for_each;
  return traits;
}

FrameId Solver::add_frame(Value function, CallId caller) {
  Object& own = *object(function);
  const Frame& scope = frame(own.scope);
  Frame made{own.node, scope.script, own.scope, caller, function, scope.self, scope.result};
  made.depth = caller == CallId::none ? scope.depth : std::max(scope.depth, frame(call(caller).frame).depth) + 1;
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

void Solver::enter(CallId id, FrameId target) {
  const Call& own = call(id);
  const Frame& entered = frame(target);
  entries.emplace_back(id, target);
  for (size_t place = 0; place < std::min(own.arguments, entered.parameters); ++place)
    flow(argument(own, place), entered.parameter(place));
  if (!entered.node->is_function()) return;
  if (entered.node->kind != Kind::arrow_function) flow(own.receiver, entered.self);
  flow(entered.result, own.result);
}

void Solver::choose_frame(CallId id, Value function) {
  const Call& own = call(id);
  const Traits traits = traits_of(function);
  const Node* node = object(function)->node;
  bool may_have_own =
      traits.is_small && frame(own.frame).depth < deepest_frame && frame(object(function)->scope).depth < deepest_frame;
  for (FrameId outer = own.frame; may_have_own && frame(outer).caller != CallId::none;
       outer = call(frame(outer).caller).frame)
    may_have_own = frame(outer).node != node || frame(outer).function != function;
  std::vector<Cell> given = arguments_of(own);
  std::erase(given, Cell::none);
  const Cell receiver = traits.uses_this && node->kind != Kind::arrow_function ? own.receiver : Cell::none;
  if (!may_have_own || (given.empty() && receiver == Cell::none)) return enter(id, shared_frame(function));

  Undecided& undecided = undecided_.emplace_back(Undecided{id, function});
  for (const Cell one : given) {
    watch(one, [this, &undecided](Value value) {
      if (!undecided.is_decided && deserves_frame(undecided, value)) decide(undecided, true);
    });
  }
  watch(receiver, [this, &undecided](Value value) {
    const bool is_instance = value.sort == Sort::object && object(value)->shape == Shape::instance;
    if (!undecided.is_decided && is_instance && deserves_frame(undecided, value)) decide(undecided, true);
  });
}

// Takes the cost from what is left, if it does.
bool Solver::deserves_frame(const Undecided& undecided, Value given) {
  Traits& traits = traits_of(undecided.function);
  if (!given.is_known() || given.sort == Sort::flag) return false;
  const bool is_name = given.sort == Sort::text || (given.sort == Sort::object && object(given)->is_callable());
  const uint32_t cost = object(undecided.function)->node->count;
  const bool is_helper = traits.is_module_helper && given.sort != Sort::number;
  if (is_name || is_helper || has_literal_object(*call(undecided.call).node)) return (nodes_for_names_ -= cost) > 0;
  if (!traits.passes_values_on && given.sort != Sort::number) return false;
  if (traits.frames_for_objects == most_frames_for_objects || nodes_for_objects_ < cost) return false;
  ++traits.frames_for_objects;
  nodes_for_objects_ -= cost;
  return true;
}

void Solver::decide(Undecided& undecided, bool has_own_frame) {
  if (std::exchange(undecided.is_decided, true)) return;
  enter(undecided.call,
        has_own_frame ? add_frame(undecided.function, undecided.call) : shared_frame(undecided.function));
}

}  // namespace rea::javascript
