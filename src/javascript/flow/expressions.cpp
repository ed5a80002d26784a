#include "javascript/flow/solver.h"

namespace rea::javascript {

void Solver::walk(FrameId id) {
  const Frame& own = frame(id);
  const Node* body = own.node->child(Field::body);
  if (own.node->kind == Kind::program) return run_script(id);
  if (own.node->is_class()) return;
  if (own.node->kind == Kind::for_each) {
    assign(own.node->child(Field::left), own.parameter(0), id);
    return void(evaluate(body, id));
  }
  if (own.node->kind == Kind::function_expression) initialise(own.node->child(Field::name), constant(own.function), id);
  bind_parameters(id);
  flow(evaluate(body, id), own.result);
}

Cell Solver::evaluate_children(const Node& node, FrameId in) {
  Cell last = Cell::none;
  for (const Node& part : node.children()) last = part.kind != Kind::type ? evaluate(&part, in) : last;
  return last;
}

Cell Solver::evaluate(const Node* node, FrameId in) {
  if (node == nullptr) return Cell::none;
  const auto part = [&](Field field) { return evaluate(node->child(field), in); };
  switch (node->kind) {
    case Kind::identifier:
    case Kind::shorthand:
      return variable(*node, in);
    case Kind::string:
    case Kind::fragment:
      return evaluate_text(*node, in);
    case Kind::template_string:
      return evaluate_template(*node, in);
    case Kind::yield:
      run(*node, in);
      return constant({});
    case Kind::this_value:
      return frame(in).self;
    case Kind::meta_property:
      return import_meta(in);
    case Kind::function_expression:
    case Kind::arrow_function:
      return make_function(*node, in);
    case Kind::class_expression:
      return evaluate_class(*node, in);
    case Kind::object:
      return evaluate_object(*node, in);
    case Kind::array:
      return evaluate_array(*node, in);
    case Kind::member:
    case Kind::subscript: {
      const Cell holder = evaluate_holder(*node, in);
      note_stored_key(*node, holder, in);
      return read_member(*node, holder, in);
    }
    case Kind::call:
    case Kind::construction:
      return evaluate_call(*node, in);
    case Kind::jsx_opening:
      return evaluate_element(*node, in);
    case Kind::assignment:
    case Kind::augmented_assignment:
      return evaluate_assignment(*node, in);
    case Kind::binary:
      return evaluate_operator(*node, in);
    case Kind::ternary: {
      part(Field::condition);
      const Cell first = part(Field::consequence);
      return either(first, part(Field::alternative));
    }
    case Kind::sequence:
    case Kind::transparent:
    case Kind::substitution:
    case Kind::computed_key:
    case Kind::jsx_expression:
      return evaluate_children(*node, in);
    default:
      run(*node, in);
      return Cell::none;
  }
}

void Solver::run(const Node& node, FrameId in) {
  switch (node.kind) {
    case Kind::function_declaration:
      return initialise(node.child(Field::name), make_function(node, in), in);
    case Kind::class_declaration:
      return initialise(node.child(Field::name), evaluate_class(node, in), in);
    case Kind::declarator:
      if (const Node* value = node.child(Field::value))
        initialise(node.child(Field::name), evaluate_value(value, in), in);
      return;
    case Kind::catch_clause:
      assign(node.child(Field::parameter), constant({}), in);
      return void(evaluate(node.child(Field::body), in));
    case Kind::method:
      return void(make_function(node, in));
    case Kind::return_statement:
      return flow(evaluate_children(node, in), frame(in).result);
    case Kind::for_each:
      return run_loop(node, in);
    case Kind::import_statement:
      return run_import(node, in);
    case Kind::export_statement:
      return run_export(node, in);
    case Kind::enum_declaration:
      if (const Node* body = node.child(Field::body))
        initialise(node.child(Field::name), evaluate_object(*body, in), in);
      return;
    case Kind::namespace_declaration:
      return run_namespace(node, in);
    default:
      // What is only compared or thrown away needs no cell.
      for (const Node& part : node.children()) evaluate_for_effect(&part, in);
  }
}

void Solver::evaluate_for_effect(const Node* node, FrameId in) {
  while (node != nullptr && node->kind == Kind::member && !is_of_storage(script_of(in).syntax, *node))
    node = node->child(Field::object);
  if (node == nullptr || node->count == 1) return;
  const bool only_combines = node->kind == Kind::binary || node->kind == Kind::ternary ||
                             node->kind == Kind::transparent || node->kind == Kind::sequence ||
                             node->kind == Kind::subscript;
  only_combines ? run(*node, in) : void(evaluate(node, in));
}

Cell Solver::evaluate_text(const Node& node, FrameId in) {
  constexpr uint32_t longest = 2000;
  const Script& script = script_of(in);
  return constant(node.size() <= longest ? text(script.syntax.value_of(node), script.address_of(node)) : Value());
}

// Of a variable or a property, where a setting may stand.
Cell Solver::evaluate_value(const Node* node, FrameId in) {
  const bool may_be_flag = node != nullptr && (node->kind == Kind::boolean || node->has(Mark::negation));
  const std::string_view word = may_be_flag ? script_of(in).syntax.text_of(*node) : "";
  if (word == "true" || word == "!0") return true_;
  return word == "false" || word == "!1" ? false_ : evaluate(node, in);
}

Cell Solver::evaluate_operator(const Node& node, FrameId in) {
  const Node* left = node.child(Field::left);
  const Node* right = node.child(Field::right);
  if (left == nullptr || right == nullptr || (!node.has(Mark::plus) && !node.has(Mark::logical))) {
    run(node, in);
    return Cell::none;
  }
  if (node.has(Mark::logical) && script_of(in).syntax.text_of({left->end, right->start}).contains("&&")) {
    evaluate_for_effect(left, in);
    return evaluate(right, in);
  }
  const Cell first = evaluate(left, in), second = evaluate(right, in);
  if (node.has(Mark::logical)) return either(first, second);
  const bool may_be_text = (first != Cell::none && second != Cell::none) || is_constant(first) || is_constant(second);
  return may_be_text ? joiner_.join(Joining::concatenation, {first, second}) : Cell::none;
}

Cell Solver::evaluate_template(const Node& node, FrameId in) {
  std::vector<Cell> parts;
  for (const Node& part : node.children()) parts.push_back(evaluate(&part, in));
  if (parts.empty()) return constant(text(""));
  return parts.size() == 1 ? parts[0] : joiner_.join(Joining::concatenation, std::move(parts));
}

Cell Solver::evaluate_assignment(const Node& node, FrameId in) {
  const Node* left = node.child(Field::left);
  const Node* right = node.child(Field::right);
  if (left == nullptr || right == nullptr) return Cell::none;
  if (node.kind == Kind::augmented_assignment && !node.has(Mark::logical)) {
    run(node, in);
    // The variable is no longer just what it was first given.
    if (left->is_variable() && left->link != Node::none) add(variable(*left, in), {});
    return Cell::none;
  }
  const Node* key = left->kind == Kind::member ? left->child(Field::property) : left;
  const Cell holder = left->kind == Kind::member ? evaluate_holder(*left, in) : Cell::none;
  const Cell value = right->is_function() ? make_function(*right, in, holder) : evaluate_value(right, in);
  if (left->kind == Kind::member) note_stored_key(*left, holder, in);
  left->kind == Kind::member ? write_key(holder, key, value, in) : assign(left, value, in);
  const std::string_view name = key != nullptr && key->link == Node::none ? script_of(in).syntax.text_of(*key) : "";
  if (name.starts_with("on") && key->count == 1)
    handlers.push_back({key, in, key == left ? constant(global_of(frame(in).script)) : holder, atom(name), value});
  if (node.kind == Kind::assignment) return value;
  return either(value, left->kind == Kind::member ? read_key(holder, key, in)
                       : left->is_variable()      ? variable(*left, in)
                                                  : Cell::none);
}

Cell Solver::evaluate_holder(const Node& member, FrameId in) {
  const Node* holder = member.child(Field::object);
  if (holder == nullptr || holder->kind != Kind::super) return evaluate(holder, in);
  const Cell parent = parent_class(in);
  return either(read(parent, "prototype"), parent);
}

Cell Solver::parent_class(FrameId in) {
  const FrameId own = enclosing(in, [](const Node& node) { return node.is_class(); });
  return own != FrameId::none ? frame(own).result : Cell::none;
}

Cell Solver::evaluate_call(const Node& node, FrameId in) {
  const Node* written = node.child(Field::function);
  const Node* list = node.child(Field::arguments);
  if (written == nullptr) return Cell::none;
  const Node& callee = written->bare();
  Call made{.node = &node, .frame = in, .how = node.kind == Kind::call ? Calling::direct : Calling::construction};
  const bool is_method = callee.kind == Kind::member || callee.kind == Kind::subscript;
  if (is_method && (written == &callee || written->count <= callee.count + 3)) {
    made.receiver = evaluate_holder(callee, in);
    made.callee = read_member(callee, made.receiver, in);
    if (callee.count > 1 && callee.child_at(0)->kind == Kind::super) made.receiver = frame(in).self;
  } else if (callee.kind == Kind::super) {
    made.callee = parent_class(in);
    made.receiver = frame(in).self;
  } else {
    made.callee = evaluate(written, in);
  }
  std::vector<Cell> arguments;
  if (list != nullptr && list->kind != Kind::arguments) evaluate(list, in);
  for (const Node& given : list != nullptr && list->kind == Kind::arguments ? list->children() : node.no_children()) {
    if (given.kind == Kind::spread) {
      append_spread(arguments, evaluate_children(given, in));
    } else if (given.kind == Kind::number && has_webpack_[frame(in).script]) {
      arguments.push_back(constant({Sort::number, std::to_underlying(*key_of(&given, in))}));
    } else {
      arguments.push_back(evaluate(&given, in));
    }
  }
  made.result = open_cell();
  made.is_built_in = callee.kind == Kind::import_keyword && !arguments.empty();
  const CallId id = add_call(made, arguments);
  if (made.is_built_in) flow(load(node, in, arguments[0], true), made.result);
  if (const Node* name = callee.kind == Kind::member ? callee.child(Field::property) : nullptr)
    call_method(id, script_of(in).syntax.text_of(*name));
  return made.result;
}

Cell Solver::evaluate_element(const Node& node, FrameId in) {
  const Value properties = make(Shape::plain);
  for (const Node& part : node.children()) {
    if (part.kind == Kind::jsx_attribute) define(properties, part.child_at(0), evaluate(part.child_at(1), in), in);
    if (part.kind == Kind::jsx_expression && part.count > 1)
      copy_properties(evaluate_children(*part.child_at(0), in), constant(properties));
  }
  const Node* name = node.child(Field::name);
  const bool is_tag = name == nullptr || name->kind == Kind::property;
  render(node, in, is_tag ? constant(text("")) : evaluate(name, in), constant(properties));
  return Cell::none;
}

void Solver::run_loop(const Node& node, FrameId in) {
  const Cell subject = evaluate(node.child(Field::right), in), body = make_function(node, in);
  const auto take_turn = take_turns({.node = &node, .frame = in, .callee = body, .how = Calling::silent});
  if (node.has(Mark::of)) {
    for_each_element(subject, [take_turn](Atom /*key*/, Cell element) { take_turn(element, Cell::none, Cell::none); });
  } else if (traits_of(values(body)[0]).is_small) {
    for_each_entry(subject, [this, take_turn](Atom key, Cell value) {
      take_turn(value == many() ? value : constant(text(key)), Cell::none, Cell::none);
    });
  }
}

}  // namespace rea::javascript
