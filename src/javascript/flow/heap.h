#pragma once

// What values stand for: text, objects with their properties, and paths into code that is not here.

#include <boost/unordered/unordered_flat_map.hpp>

#include "domain/application.h"
#include "javascript/flow/cells.h"
#include "javascript/script.h"

namespace rea::javascript {

// An interned name or text. `any` is the key of what is put into a list, and of all that an external has.
enum class Atom : uint32_t { any };
enum class FrameId : uint32_t { none = UINT32_MAX };
enum class CallId : uint32_t { none = UINT32_MAX };

enum class Shape : uint8_t {
  plain,
  instance,  // of one `new`. The others are one with their prototype
  global,
  list,
  tuple,  // a list whose elements keep their places
  map,
  function,
  class_value,
  bound,
  getter,  // a function that only gives `self`
  webpack_require,
};

struct Object {
  Shape shape = Shape::plain;
  bool has_frames = false;
  Cell keys = Cell::none, prototype = Cell::none;
  Cell self = Cell::none;          // what holds a method, which is its `this` unless a call gives another
  FrameId scope = FrameId::none;   // in which a function was made
  FrameId shared = FrameId::none;  // for the calls that have no frame of their own
  uint32_t detail = 0;  // the call that bound it, a require function's build, or whether an instance has a name
  const Node* node = nullptr;

  bool is_list() const { return shape == Shape::list || shape == Shape::tuple; }
  bool is_callable() const { return shape >= Shape::function; }
};

// "electron.BrowserWindow().webContents", where "()" is the result of a call.
struct External {
  std::string path;
  uint8_t depth = 0;
  bool is_global = false;
  bool is_guess = false;         // it is taken for this by a property's name alone
  CallId origin = CallId::none;  // the `new` or the like that made it or its holder, where that matters
  bool is_addon = false;         // or a module of WebAssembly
  uint16_t root_length = 0;
  const SourceFile* addon = nullptr;  // if it is here

  // Of a path that starts at an add-on: "copy", or "Store.prototype.get".
  std::string addon_export() const;
};

class Heap : public Cells {
 public:
  Heap();

  Atom atom(std::string_view name);
  const std::string& spelling(Atom atom) const { return spellings_[std::to_underlying(atom)]; }

  // `literal` is where it is written, if it is.
  Value text(Atom value, Address literal = nowhere);
  Value text(std::string_view value, Address literal = nowhere) { return text(atom(value), literal); }
  // Of a text or a number.
  std::optional<Atom> atom_of(Value value) const;
  std::optional<Address> literal_of(Value text) const;
  // Those that the cell holds, each once.
  std::vector<std::string> texts(Cell cell) const;

  Value make(Object object);
  Value make(Shape shape) { return make({.shape = shape}); }
  // Null for any other value.
  Object* object(Value value) { return value.sort == Sort::object ? &objects_[value.index] : nullptr; }
  const External* external(Value value) const {
    return value.sort == Sort::external ? &externals_[value.index] : nullptr;
  }
  Value root(External root);
  Value inside(Value holder, Atom name);
  Value result_of(Value callee, CallId origin);

  // With what the object inherits, unless it was declared first.
  Cell property(Value object, Atom name);
  Cell declare(Value object, Atom name);
  // For a helper of webpack that is modelled: what the runtime writes there is ignored.
  void fix(Value object, Atom name, Value value);
  Cell keys_of(Value object);
  Cell prototype_of(Value object);

  Cell read(Cell holder, Atom name);
  Cell read(Cell holder, std::string_view name) { return read(holder, atom(name)); }
  // A property that is not there is nothing, rather than unknown.
  Cell read_if_any(Cell holder, Atom name);
  // As it stands now.
  Cell peek(Cell holder, std::string_view name);
  void read_into(Value holder, Atom name, Cell result);
  Cell read_computed(Cell holder, Cell key);
  void write(Cell holder, Atom name, Cell value);
  void write(Value holder, Atom name, Cell value);
  void write_computed(Cell holder, Cell key, Cell value);

  // Calls `visit(key, value)` for each own property or element, now or later. An external is its own one element.
  void for_each_entry(Value holder, std::function<void(Atom, Cell)> visit);
  // Past the first few holders, it is called with `many` for each.
  void for_each_entry(Cell holder, const std::function<void(Atom, Cell)>& visit);
  // Those that it has now, by key.
  using Entries = std::vector<std::pair<std::string, Cell>>;
  Entries entries_of(Cell holder);
  void copy_properties(Cell from, Cell to);
  Cell elements_of(Value list);
  Cell many() const { return many_; }
  // Whether `value` is one of the first few that came to the cell. A loop that meets more is a library's.
  bool is_among_first(Cell cell, Value value) const;

  // How many more entries of large objects may be visited.
  int64_t entries_left = 0;
  // Is told of each property of a global object when it is first used.
  std::function<void(Atom, Cell)> on_missing_global;

 private:
  static constexpr Address nowhere{UINT64_MAX};
  struct Text {
    Atom atom;
    Address literal;
  };
  struct Property {
    Cell cell = Cell::none;
    bool is_own = false;
  };

  static uint64_t pair(uint32_t holder, Atom name) { return uint64_t{holder} << 32 | std::to_underlying(name); }
  Value derived(Value from, Atom step, CallId origin);

  std::deque<std::string> spellings_;
  boost::unordered_flat_map<std::string_view, Atom> atoms_;
  std::deque<Text> texts_;
  boost::unordered_flat_map<std::pair<Atom, uint64_t>, uint32_t> text_numbers_;
  std::deque<Object> objects_;
  std::deque<External> externals_;
  std::map<std::tuple<std::string, const SourceFile*, bool>, Value> roots_;
  boost::unordered_flat_map<uint64_t, Value> steps_;
  boost::unordered_flat_map<uint64_t, Property> properties_;
  boost::unordered_flat_map<uint64_t, Cell> reads_;
  boost::unordered_flat_map<uint32_t, Cell> elements_;
  const Cell many_ = constant({Sort::many});
  const Atom prototype_, default_, call_;
};

}  // namespace rea::javascript
