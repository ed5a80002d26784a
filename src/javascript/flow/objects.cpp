#include "javascript/flow/solver.h"

namespace rea::javascript {

Cell Solver::make_function(const Node& node, FrameId in, Cell self) {
  const Cell made =
      constant(functions.emplace_back(make({.shape = Shape::function, .self = self, .scope = in, .node = &node})));
  const auto bundled = webpack_functions_.find(&node);
  return bundled != webpack_functions_.end() ? start_webpack_function(node, in, bundled->second, made) : made;
}

// Nothing for a key that is computed, unless from a literal.
std::optional<Atom> Solver::key_of(const Node* node, FrameId in) {
  if (node == nullptr) return std::nullopt;
  const Syntax& syntax = script_of(in).syntax;
  if (node->kind == Kind::property) return atom(syntax.text_of(*node));
  return node->kind == Kind::string || node->kind == Kind::number ? std::optional(atom(*syntax.key_of(*node)))
                                                                  : std::nullopt;
}

Cell Solver::read_named(Cell holder, Atom name) {
  const auto known = known_by_name_.find(name);
  if (known == known_by_name_.end()) return read(holder, name);
  if (!external(known->second)->is_guess) return constant(known->second);
  const Cell result = cell();
  watch(holder, [this, name, result](Value one) {
    if (one.is_known()) read_into(one, name, result);
  });
  fallbacks_.emplace_back(result, known->second);
  return result;
}

Cell Solver::read_key(Cell holder, const Node* key, FrameId in) {
  const std::optional<Atom> name = key_of(key, in);
  return name ? read_named(holder, *name) : read_computed(holder, evaluate(key, in));
}

bool is_of_storage(const Syntax& syntax, const Node& member) {
  const Node* holder = member.child(Field::object);
  return holder != nullptr && holder->count <= 3 && syntax.text_of(*holder).ends_with("Storage");
}

void Solver::note_stored_key(const Node& member, Cell holder, FrameId in) {
  const Node* key = member.child(member.kind == Kind::member ? Field::property : Field::index);
  if (key == nullptr || !is_of_storage(script_of(in).syntax, member)) return;
  const std::optional<Atom> name = key_of(key, in);
  stored_keys.push_back({key, in, holder,
                         name                 ? constant(text(*name))
                         : key->is_variable() ? variable(*key, in)
                                              : Cell::none});
}

Cell Solver::read_member(const Node& member, Cell holder, FrameId in) {
  return read_key(holder, member.child(member.kind == Kind::member ? Field::property : Field::index), in);
}

void Solver::write_key(Cell holder, const Node* key, Cell value, FrameId in) {
  const std::optional<Atom> name = key_of(key, in);
  name ? write(holder, *name, value) : write_computed(holder, evaluate(key, in), value);
}

void Solver::define(Value holder, const Node* key, Cell value, FrameId in) {
  const std::optional<Atom> name = key_of(key, in);
  if (!name) return write_key(constant(holder), key, value, in);
  if (spelling(*name) == "__proto__") return flow(value, prototype_of(holder));
  flow(value, declare(holder, *name));
}

void Solver::define_method(Value holder, const Node& method, FrameId in) {
  const Cell self = constant(holder), function = make_function(method, in, self);
  if (method.has(Mark::setter)) return;
  define(holder, method.child(Field::name),
         method.has(Mark::getter) ? call_getter(method, in, function, Cell::none) : function, in);
}

Cell Solver::evaluate_object(const Node& node, FrameId in) {
  const Value made = make(Shape::plain);
  const Cell self = constant(made);
  for (const Node& part : node.children()) {
    const Node* value = part.kind == Kind::pair ? part.child(Field::value) : nullptr;
    if (value != nullptr) {
      define(made, part.child_at(0), value->is_function() ? make_function(*value, in, self) : evaluate_value(value, in),
             in);
    } else if (part.kind == Kind::shorthand) {
      flow(variable(part, in), declare(made, atom(script_of(in).syntax.text_of(part))));
    } else if (part.kind == Kind::method) {
      define_method(made, part, in);
    } else if (part.kind == Kind::spread) {
      copy_properties(evaluate_children(part, in), self);
    } else {
      evaluate(&part, in);
    }
  }
  return self;
}

Cell Solver::evaluate_array(const Node& node, FrameId in) {
  // Past this it is a table of data, and not of names.
  constexpr size_t most_kept = 1000;
  const bool keeps_places = node.count > 1 && node.child(Kind::spread) == nullptr;
  const Value made = make(keeps_places ? Shape::tuple : Shape::list);
  size_t place = 0;
  for (uint32_t end = node.start; const Node& part : node.children()) {
    // There may be places with nothing in them.
    place += std::ranges::count(script_of(in).syntax.text_of({std::exchange(end, part.end), part.start}), ',');
    const std::string key = std::to_string(place);
    if (part.kind == Kind::spread) {
      for_each_element(evaluate_children(part, in), [this, made, key](Atom inner, Cell element) {
        // A list that is spread into itself must not grow for ever.
        const bool has_place = !spelling(inner).starts_with("::") && inner != Atom::any;
        flow(element, declare(made, has_place ? atom(':' + spelling(inner) + ':' + key) : Atom::any));
      });
    } else if (place >= most_kept) {
      evaluate_for_effect(&part, in);
      add(declare(made, Atom::any), {Sort::many});
    } else if (const Cell element = evaluate(&part, in); element != Cell::none) {
      flow(element, declare(made, atom(keeps_places ? key : ':' + key)));
    }
  }
  return constant(made);
}

Cell Solver::evaluate_class(const Node& node, FrameId in) {
  const Value made = make({.shape = Shape::class_value, .scope = in, .node = &node}), prototype = make(Shape::plain);
  const Cell own = constant(made), instance = constant(prototype);
  add(declare(made, atom("prototype")), prototype);
  const Node* heritage = node.child(Kind::heritage);
  if (heritage != nullptr && heritage->child(Kind::heritage) != nullptr) heritage = heritage->child(Kind::heritage);
  const Cell parent = heritage != nullptr ? evaluate_children(*heritage, in) : Cell::none;
  flow(parent, prototype_of(made));
  watch(parent, [this, prototype](Value one) {
    if (one.sort == Sort::external) add(prototype_of(prototype), result_of(one, CallId::none));
    if (one.sort == Sort::object) flow(property(one, atom("prototype")), prototype_of(prototype));
  });
  const auto inner = static_cast<FrameId>(frames.size());
  frames.push_back(
      {.node = &node, .script = frame(in).script, .scope = in, .result = parent, .depth = frame(in).depth});
  if (node.kind == Kind::class_expression) initialise(node.child(Field::name), own, inner);
  for (const Node& part : node.children()) {
    if (part.field != Field::body && part.kind != Kind::heritage) evaluate_for_effect(&part, inner);
  }
  const Node* body = node.child(Field::body);
  // Static members go first, since all that are made in the frame later take the instance for `this`.
  for (const bool is_static : {true, false}) {
    frame(inner).self = is_static ? own : instance;
    const Value holder = is_static ? made : prototype;
    for (const Node& part : body != nullptr ? body->children() : node.no_children()) {
      if (part.has(Mark::is_static) != is_static) continue;
      if (part.kind == Kind::method) {
        define_method(holder, part, inner);
      } else if (part.kind == Kind::field_definition) {
        const Node* key = part.child(part.child(Field::name) != nullptr ? Field::name : Field::property);
        if (const Node* value = part.child(Field::value)) define(holder, key, evaluate_value(value, inner), inner);
      } else {
        evaluate(&part, inner);
      }
    }
  }
  return own;
}

}  // namespace rea::javascript
