#include "javascript/flow/heap.h"

#include "javascript/words.h"

namespace rea::javascript {

std::string External::addon_export() const {
  std::string name = path.substr(root_length);
  if (name.starts_with("()")) name.erase(0, 2);
  if (const size_t call = name.find("()"); call != std::string::npos) name.replace(call, 2, ".prototype");
  return name.substr(name.starts_with('.') ? 1 : 0);
}

Heap::Heap() : spellings_{"*"}, prototype_(atom("prototype")), default_(atom("default")), call_(atom("()")) {}

Atom Heap::atom(std::string_view name) {
  if (const auto known = atoms_.find(name); known != atoms_.end()) return known->second;
  const auto made = static_cast<Atom>(spellings_.size());
  return atoms_[spellings_.emplace_back(name)] = made;
}

Value Heap::text(Atom value, Address literal) {
  const auto [known, is_new] = text_numbers_.try_emplace({value, literal.value}, texts_.size());
  if (is_new) texts_.push_back({value, literal});
  return {Sort::text, known->second};
}

std::optional<Atom> Heap::atom_of(Value value) const {
  if (value.sort == Sort::number) return static_cast<Atom>(value.index);
  return value.sort == Sort::text ? std::optional(texts_[value.index].atom) : std::nullopt;
}

std::optional<Address> Heap::literal_of(Value text) const {
  const bool is_written = text.sort == Sort::text && texts_[text.index].literal != nowhere;
  return is_written ? std::optional(texts_[text.index].literal) : std::nullopt;
}

std::vector<std::string> Heap::texts(Cell cell) const {
  std::vector<std::string> found;
  for (const Value value : values(cell)) {
    const Atom own = atom_of(value).value_or(Atom::any);
    if (own != Atom::any && std::ranges::count(found, spelling(own)) == 0) found.push_back(spelling(own));
  }
  return found;
}

Value Heap::make(Object object) {
  objects_.push_back(object);
  return {Sort::object, static_cast<uint32_t>(objects_.size() - 1)};
}

Value Heap::root(External root) {
  root.root_length = std::min<size_t>(root.path.size(), UINT16_MAX);
  const auto [known, is_new] = roots_.try_emplace({root.path, root.addon, root.is_guess},
                                                  Value{Sort::external, static_cast<uint32_t>(externals_.size())});
  if (is_new) externals_.push_back(std::move(root));
  return known->second;
}

Value Heap::derived(Value from, Atom step, CallId origin) {
  constexpr size_t deepest = 6, longest_step = 100;
  External next = externals_[from.index];
  if (++next.depth > deepest || spelling(step).size() > longest_step) return {};
  next.path += (step == call_ ? "" : ".") + spelling(step);
  if (origin != CallId::none) next.origin = origin;
  externals_.push_back(std::move(next));
  return {Sort::external, static_cast<uint32_t>(externals_.size() - 1)};
}

Value Heap::inside(Value holder, Atom name) {
  const External& own = externals_[holder.index];
  if (name == Atom::any || (name == default_ && own.depth == 0)) return holder;
  // An instance is one with its exports, which have no exports of their own.
  if (own.is_addon && std::string_view(own.path).substr(0, own.root_length).ends_with(".wasm")) {
    if (own.depth != 0 || is_one_of(spelling(name), "module value")) return {};
    if (is_one_of(spelling(name), "instance exports")) return holder;
  }
  if (const auto known = steps_.find(pair(holder.index, name)); known != steps_.end()) return known->second;
  return steps_[pair(holder.index, name)] = derived(holder, name, CallId::none);
}

Value Heap::result_of(Value callee, CallId origin) {
  return origin == CallId::none ? inside(callee, call_) : derived(callee, call_, origin);
}

Cell Heap::keys_of(Value object) {
  Cell& keys = objects_[object.index].keys;
  return keys != Cell::none ? keys : keys = list_cell();
}

Cell Heap::prototype_of(Value object) {
  Cell& prototype = objects_[object.index].prototype;
  return prototype != Cell::none ? prototype : prototype = cell();
}

Cell Heap::property(Value object, Atom name) {
  Property& known = properties_[pair(object.index, name)];
  if (known.cell != Cell::none) return known.cell;
  const Cell made = known.cell = cell();
  const Shape shape = objects_[object.index].shape;
  if (shape == Shape::global) {
    on_missing_global(name, made);
  } else if (shape == Shape::function && name == prototype_) {
    add(made, make(Shape::plain));
  } else if (shape == Shape::list && std::isdigit(static_cast<uint8_t>(spelling(name)[0])) != 0) {
    flow(elements_of(object), made);
  } else if (shape <= Shape::instance || shape == Shape::class_value || shape == Shape::function) {
    watch(prototype_of(object), [this, name, made](Value parent) { read_into(parent, name, made); });
  }
  return made;
}

Cell Heap::declare(Value object, Atom name) {
  if (objects_[object.index].shape == Shape::global) property(object, name);
  Property& known = properties_[pair(object.index, name)];
  if (known.cell == Cell::none) known.cell = cell();
  if (!std::exchange(known.is_own, true)) add(keys_of(object), {Sort::number, std::to_underlying(name)});
  return known.cell;
}

void Heap::fix(Value object, Atom name, Value value) { properties_[pair(object.index, name)] = {constant(value)}; }

void Heap::read_into(Value holder, Atom name, Cell result) {
  if (holder.sort == Sort::object) flow(property(holder, name), result);
  if (holder.sort == Sort::external) add(result, inside(holder, name));
  if (holder.sort == Sort::many || (holder.sort == Sort::text && spelling(name) == "href")) add(result, holder);
}

Cell Heap::read(Cell holder, Atom name) {
  if (holder == Cell::none) return holder;
  Cell& known = reads_[pair(std::to_underlying(holder), name)];
  if (known != Cell::none) return known;
  const Cell result = known = open_cell();
  watch(holder, [this, name, result](Value value) { read_into(value, name, result); });
  return result;
}

Cell Heap::read_if_any(Cell holder, Atom name) {
  const Cell result = cell();
  watch(holder, [this, name, result](Value value) { read_into(value, name, result); });
  return result;
}

Cell Heap::peek(Cell holder, std::string_view name) {
  const Cell result = read_if_any(holder, atom(name));
  propagate();
  return result;
}

Cell Heap::read_computed(Cell holder, Cell key) {
  if (holder == Cell::none) return holder;
  const Cell result = open_cell();
  watch(key, [this, holder, result](Value name) {
    if (const auto own = atom_of(name))
      watch(holder, [this, own = *own, result](Value one) { read_into(one, own, result); });
    if (name.sort == Sort::many) add(result, name);
  });
  watch(holder, [this, result](Value one) {
    if (one.sort == Sort::object && object(one)->is_list()) flow(elements_of(one), result);
  });
  return result;
}

void Heap::write(Value holder, Atom name, Cell value) {
  const Object* own = object(holder);
  if (own == nullptr) return;
  if (own->shape == Shape::webpack_require && is_constant(property(holder, name))) return;
  const bool takes_all = name == Atom::any && !own->is_list() && own->shape != Shape::map;
  if (!takes_all) return flow(value, declare(holder, name));
  watch(value, [this, holder](Value one) {
    if (one.sort == Sort::external) add(prototype_of(holder), one);
  });
}

void Heap::write(Cell holder, Atom name, Cell value) {
  if (value != Cell::none) watch(holder, [this, name, value](Value one) { write(one, name, value); });
}

void Heap::write_computed(Cell holder, Cell key, Cell value) {
  if (holder == Cell::none || value == Cell::none) return;
  watch(key, [this, holder, value](Value name) {
    if (name.sort == Sort::text) write(holder, *atom_of(name), value);
  });
  watch(holder, [this, value](Value one) {
    if (one.sort == Sort::object && object(one)->is_list()) write(one, Atom::any, value);
  });
}

void Heap::for_each_entry(Value holder, std::function<void(Atom, Cell)> visit) {
  if (holder.sort == Sort::external) visit(Atom::any, constant(holder));
  if (holder.sort != Sort::object) return;
  // What was copied from an external stands as a prototype.
  watch(prototype_of(holder), [this, visit](Value parent) {
    if (parent.sort == Sort::external) visit(Atom::any, constant(parent));
  });
  watch(keys_of(holder),
        [this, holder, visit = std::move(visit), count = size_t{0}, is_cut = false](Value key) mutable {
          constexpr size_t free_entries = 16;
          if (is_cut) return;
          is_cut = ++count > free_entries && --entries_left < 0;
          is_cut ? visit(Atom::any, many_) : visit(*atom_of(key), property(holder, *atom_of(key)));
        });
}

void Heap::for_each_entry(Cell holder, const std::function<void(Atom, Cell)>& visit) {
  watch(holder, [this, holder, visit](Value one) {
    is_among_first(holder, one) ? for_each_entry(one, visit) : visit(Atom::any, many_);
  });
}

Heap::Entries Heap::entries_of(Cell holder) {
  std::map<std::string, Cell> found;
  for (const Value one : values(holder)) {
    if (one.sort != Sort::object) continue;
    for_each_value(keys_of(one), [&](Value key) {
      Cell& known = found[spelling(*atom_of(key))];
      known = either(known, property(one, *atom_of(key)));
    });
  }
  propagate();
  return {found.begin(), found.end()};
}

bool Heap::is_among_first(Cell cell, Value value) const {
  constexpr ptrdiff_t few = 3;
  const Values all = values(cell);
  return std::ranges::find(all, value) - all.begin() < few;
}

void Heap::copy_properties(Cell from, Cell to) {
  for_each_entry(from, [this, to](Atom key, Cell value) { write(to, key, value); });
}

Cell Heap::elements_of(Value list) {
  Cell& known = elements_[list.index];
  if (known != Cell::none) return known;
  const Cell all = known = cell();
  watch(keys_of(list), [this, list, all](Value key) { flow(property(list, *atom_of(key)), all); });
  return all;
}

}  // namespace rea::javascript
