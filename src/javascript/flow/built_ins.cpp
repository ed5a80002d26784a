// What the language's own functions do with values.

#include "base/text.h"
#include "javascript/flow/solver.h"

namespace rea::javascript {

Cell Solver::pair_of(Cell first, Cell second) {
  const Value pair = make(Shape::tuple);
  flow(first, declare(pair, atom("0")));
  flow(second, declare(pair, atom("1")));
  return constant(pair);
}

void Solver::for_each_element(Cell collection, const std::function<void(Atom, Cell)>& visit) {
  watch(collection, [this, collection, visit](Value one) {
    if (!is_among_first(collection, one)) return visit(Atom::any, many());
    const Object* own = object(one);
    if (own == nullptr || own->is_list()) return for_each_entry(one, visit);
    if (own->shape == Shape::map)
      for_each_entry(one, [this, visit](Atom key, Cell value) { visit(key, pair_of(constant(text(key)), value)); });
  });
}

void Solver::call_method(CallId id, std::string_view name) {
  Call& own = call(id);
  if (is_one_of(name, "call apply bind")) return call_function_method(id, name);
  if (is_one_of(name, "then catch finally")) {
    // A promise is one with its value.
    own.is_built_in = true;
    call_instead(id, argument(own, 0), Cell::none, std::array{name == "then" ? own.receiver : Cell::none},
                 Calling::callback, name == "finally" ? Cell::none : own.result);
    if (own.arguments > 1) call_instead(id, argument(own, 1), Cell::none, {}, Calling::callback, own.result);
    if (name != "then") flow(own.receiver, own.result);
  } else if (name == "createElement" && own.arguments > 1) {
    render(*own.node, own.frame, argument(own, 0), argument(own, 1));
  } else if (is_one_of(
                 name,
                 "forEach map filter find slice sort concat push unshift add get set keys values entries toString")) {
    watch(own.receiver,
          [this, id, word = atom(name)](Value receiver) { call_collection_method(id, spelling(word), receiver); });
  }
}

void Solver::call_function_method(CallId id, std::string_view name) {
  watch(call(id).receiver, [this, id, word = atom(name)](Value receiver) {
    Call& own = call(id);
    const bool is_callable =
        receiver.sort == Sort::external || (receiver.sort == Sort::object && object(receiver)->is_callable());
    if (!is_callable || std::exchange(own.is_built_in, true)) return;
    if (spelling(word) == "bind")
      return add(own.result, make({.shape = Shape::bound, .detail = std::to_underlying(id)}));
    std::vector<Cell> arguments;
    spelling(word) == "call" ? void(arguments = arguments_of(own, 1)) : append_spread(arguments, argument(own, 1));
    call_instead(id, own.receiver, argument(own, 0), arguments, Calling::direct, own.result);
  });
}

void Solver::call_collection_method(CallId id, std::string_view name, Value receiver) {
  Call& own = call(id);
  const Cell first = argument(own, 0);
  if (receiver.sort == Sort::text && name == "toString") return add(own.result, receiver);
  // Babel writes templates so.
  if (receiver.sort == Sort::text && name == "concat" && !std::exchange(own.is_built_in, true)) {
    std::vector<Cell> parts = arguments_of(own);
    parts.insert(parts.begin(), own.receiver);
    return flow(joiner_.join(Joining::concatenation, std::move(parts)), own.result);
  }
  const Object* collection = object(receiver);
  const bool is_map = collection != nullptr && collection->shape == Shape::map;
  const bool is_outer_list = receiver.sort == Sort::external && !external(receiver)->is_global && name == "forEach";
  if (!is_map && !is_outer_list && (collection == nullptr || !collection->is_list())) return;
  own.is_built_in = true;
  if (is_one_of(name, "forEach map")) {
    const Value mapped = name == "map" ? make(Shape::list) : Value();
    if (name == "map") add(own.result, mapped);
    const auto take_turn =
        take_turns({.node = own.node, .frame = own.frame, .callee = first, .how = Calling::callback, .indirection = 1});
    const auto visit = [this, take_turn, mapped, is_map](Atom key, Cell element) {
      take_turn(element, is_map ? constant(text(key)) : Cell::none,
                mapped.is_known() ? declare(mapped, key) : Cell::none);
    };
    is_among_first(own.receiver, receiver) ? for_each_entry(receiver, visit) : visit(Atom::any, many());
    // A list may be empty, so its callback is also one that is handed over.
    own.is_built_in = is_outer_list;
  } else if (is_map) {
    if (name == "get") flow(read_computed(constant(receiver), first), own.result);
    if (name == "set") write_computed(constant(receiver), first, argument(own, 1));
    if (is_one_of(name, "keys values entries")) add(own.result, listed(receiver, name));
  } else if (is_one_of(name, "push unshift add")) {
    for (const Cell given : arguments_of(own)) write(receiver, Atom::any, given);
  } else {
    name == "find" ? flow(elements_of(receiver), own.result) : add(own.result, receiver);
    if (name == "concat" && collection->shape == Shape::list) flow(first, own.result);
    own.is_built_in = is_one_of(name, "slice concat values");
  }
}

// `part` is keys, values or entries.
Value Solver::listed(Value holder, std::string_view part) {
  const Atom own = atom(part);
  const auto [known, is_new] = listings_.try_emplace({std::bit_cast<uint32_t>(holder), own});
  if (!is_new) return known->second;
  const Value list = known->second = make(Shape::list);
  for_each_entry(holder, [this, list, own](Atom key, Cell value) {
    if (spelling(own) == "values") return flow(value, declare(list, key));
    const Cell name = constant(text(key));
    flow(spelling(own) == "keys" ? name : pair_of(name, value), declare(list, key));
  });
  return list;
}

void Solver::define_property(const Call& call, Cell holder, Cell key, Cell descriptor) {
  write_computed(holder, key,
                 either(read_if_any(descriptor, atom("value")),
                        call_getter(*call.node, call.frame, read(descriptor, "get"), Cell::none)));
}

bool Solver::model_reflection(CallId id, std::string_view name) {
  const Call& own = call(id);
  const Cell first = argument(own, 0), second = argument(own, 1);
  if (is_one_of(name, "keys getOwnPropertyNames ownKeys values entries")) {
    watch(first,
          [this, result = own.result, part = atom(is_one_of(name, "values entries") ? name : "keys")](Value one) {
            if (one.sort >= Sort::object) add(result, listed(one, spelling(part)));
          });
  } else if (is_one_of(name, "create getOwnPropertyDescriptor fromEntries")) {
    const Value made = make(Shape::plain);
    add(own.result, made);
    if (name == "create") flow(first, prototype_of(made));
    if (name == "getOwnPropertyDescriptor") flow(read_computed(first, second), declare(made, atom("value")));
    if (name == "fromEntries")
      for_each_element(
          first, [this, made](Atom, Cell pair) { write_computed(constant(made), read(pair, "0"), read(pair, "1")); });
  } else if (name == "getPrototypeOf") {
    watch(first, [this, result = own.result](Value one) {
      if (one.sort == Sort::object) flow(prototype_of(one), result);
    });
  } else if (is_one_of(name, "assign defineProperty defineProperties setPrototypeOf freeze seal")) {
    flow(first, own.result);
    if (name == "assign") std::ranges::for_each(arguments_of(own, 1), [&](Cell from) { copy_properties(from, first); });
    if (name == "defineProperty") define_property(own, first, second, argument(own, 2));
    if (name == "defineProperties")
      for_each_entry(second, [this, id, first](Atom key, Cell one) {
        define_property(call(id), first, constant(text(key)), one);
      });
    if (name == "setPrototypeOf") {
      watch(first, [this, second](Value one) {
        if (one.sort == Sort::object) flow(second, prototype_of(one));
      });
    }
  } else {
    return false;
  }
  return true;
}

bool Solver::model_language(CallId id, std::string_view path) {
  const Call& own = call(id);
  const Cell first = argument(own, 0);
  if (path == "Reflect.apply") {
    std::vector<Cell> arguments;
    append_spread(arguments, argument(own, 2));
    call_instead(id, first, argument(own, 1), arguments, Calling::direct, own.result);
  } else if (path.starts_with("Object.") || path.starts_with("Reflect.")) {
    return model_reflection(id, path.substr(path.find('.') + 1));
  } else if (is_one_of(path, "Promise.resolve Promise.all Array.from String Object")) {
    flow(first, own.result);
  } else if (is_one_of(path, "Map Set")) {
    const Value made = make(path == "Map" ? Shape::map : Shape::list);
    add(own.result, made);
    for_each_element(first, [this, made](Atom key, Cell element) {
      if (object(made)->is_list()) return flow(element, declare(made, key));
      write_computed(constant(made), read(element, "0"), read(element, "1"));
    });
  } else {
    return false;
  }
  return true;
}

}  // namespace rea::javascript
