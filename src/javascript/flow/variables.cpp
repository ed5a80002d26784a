#include "javascript/flow/solver.h"

namespace rea::javascript {

FrameId Solver::enclosing(FrameId in, bool (*is_wanted)(const Node&)) {
  while (in != FrameId::none && !is_wanted(*frame(in).node)) in = frame(in).scope;
  return in;
}

// A loop has its own copy of its variable, wherever that was declared. A closure may run after the loop has gone on,
// and sees that copy only if the language makes one too.
Cell& Solver::variable_slot(const Node& name, FrameId in) {
  const Binding& binding = *script_of(in).scopes.binding_of(name);
  bool is_in_closure = false;
  const auto owns = [&](const Node& node) {
    if (node.holds(*binding.scope)) return true;
    is_in_closure |= node.is_function();
    const Node* own = node.kind == Kind::for_each && !is_in_closure ? node.child(Field::left) : nullptr;
    return own != nullptr && own->is_variable() && own->link == name.link;
  };
  while (!owns(*frame(in).node)) in = frame(in).scope;
  return variables_[uint64_t{std::to_underlying(in)} << 32 | name.link];
}

Cell Solver::variable(const Node& name, FrameId in) {
  if (name.link == Node::none) return free_variable(name, in);
  Cell& slot = variable_slot(name, in);
  return slot != Cell::none ? slot : slot = cell();
}

Cell Solver::free_variable(const Node& name, FrameId in) {
  const Script& script = script_of(in);
  const std::string_view word = script.syntax.text_of(name);
  const Module& module = modules_[frame(in).script];
  if (word == "module") return constant(module.object);
  if (word == "exports") return module.exports;
  if (word == "__dirname") return constant(text(folder_of(*script.file)));
  if (word == "__filename") return constant(text(path_of(*script.file)));
  if (word != "arguments")
    return property(global_of(frame(in).script), atom(word == "__non_webpack_require__" ? "require" : word));
  const FrameId own =
      enclosing(in, [](const Node& node) { return node.is_function() && node.kind != Kind::arrow_function; });
  return own != FrameId::none ? tuple_of_parameters(frame(own), 0) : Cell::none;
}

Cell Solver::tuple_of_parameters(const Frame& frame, size_t first) {
  const Value tuple = make(Shape::tuple);
  for (size_t place = first; place < frame.parameters; ++place)
    flow(frame.parameter(place), declare(tuple, atom(std::to_string(place - first))));
  return constant(tuple);
}

// A variable that is given one value needs no cell of its own.
void Solver::initialise(const Node* name, Cell value, FrameId in) {
  const Binding* binding = name != nullptr ? script_of(in).scopes.binding_of(*name) : nullptr;
  if (binding == nullptr || binding->is_reassigned) return assign(name, value, in);
  Cell& slot = variable_slot(*name, in);
  slot == Cell::none ? void(slot = value) : flow(value, slot);
}

void Solver::bind_parameters(FrameId id) {
  const Frame& own = frame(id);
  const Node* list = own.node->child(Field::parameters);
  if (list == nullptr) return initialise(own.node->child(Field::parameter), own.parameter(0), id);
  size_t place = 0;
  for (const Node& parameter : list->children()) {
    const Node* pattern = parameter.kind == Kind::parameter ? parameter.child(Field::left) : &parameter;
    if (pattern == nullptr || pattern->kind == Kind::this_value) continue;
    Cell value = place < own.parameters ? own.parameter(place) : Cell::none;
    if (pattern->kind == Kind::rest_pattern) value = tuple_of_parameters(own, place);
    if (parameter.kind == Kind::parameter) value = either(value, evaluate(parameter.child(Field::value), id));
    if (parameter.has(Mark::is_property)) write(own.self, atom(script_of(id).syntax.text_of(*pattern)), value);
    initialise(pattern, value, id);
    ++place;
  }
}

void Solver::assign(const Node* target, Cell value, FrameId in) {
  if (target == nullptr) return;
  const Syntax& syntax = script_of(in).syntax;
  switch (target->kind) {
    case Kind::identifier:
    case Kind::shorthand:
      if (target->link != Node::none) return flow(value, variable(*target, in));
      if (syntax.text_of(*target) == "exports") return;
      return write(global_of(frame(in).script), atom(syntax.text_of(*target)), value);
    case Kind::member:
    case Kind::subscript:
      if (is_of_storage(syntax, *target)) return void(evaluate(target, in));
      return write_key(evaluate(target->child(Field::object), in),
                       target->child(target->kind == Kind::member ? Field::property : Field::index), value, in);
    case Kind::default_pattern:
      return assign(target->child(Field::left), either(value, evaluate(target->child(Field::right), in)), in);
    case Kind::rest_pattern:
    case Kind::transparent:
      return assign(target->child_at(0), value, in);
    case Kind::object_pattern:
      for (const Node& part : target->children()) {
        const bool is_pair = part.kind == Kind::pair;
        const Node* key = is_pair                              ? part.child(Field::key)
                          : part.kind == Kind::default_pattern ? part.child(Field::left)
                                                               : &part;
        if (part.kind == Kind::rest_pattern || key == nullptr) {
          assign(&part, value, in);
        } else {
          assign(is_pair ? part.child(Field::value) : &part,
                 is_pair ? read_key(value, key, in) : read_named(value, atom(syntax.text_of(*key))), in);
        }
      }
      return;
    case Kind::array_pattern: {
      size_t place = 0;
      for (uint32_t end = target->start; const Node& part : target->children()) {
        place += std::ranges::count(syntax.text_of({std::exchange(end, part.end), part.start}), ',');
        assign(&part, part.kind == Kind::rest_pattern ? constant({}) : read(value, std::to_string(place)), in);
      }
      return;
    }
    default:
      evaluate(target, in);
  }
}

}  // namespace rea::javascript
