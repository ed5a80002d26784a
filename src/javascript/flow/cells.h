#pragma once

// Sets of values that only grow, and what follows from each value that arrives.

#include <boost/container/static_vector.hpp>

#include <deque>
#include <functional>

namespace rea::javascript {

// `many` stands for those that a full cell turned away. A `number` and a `flag` are kept only where they matter.
enum class Sort : uint8_t { unknown, many, text, number, flag, object, external };

struct Value {
  Sort sort : 3 = Sort::unknown;
  uint32_t index : 29 = 0;

  bool operator==(const Value&) const = default;
  bool is_known() const { return sort > Sort::many; }
};

// `none` never holds anything.
enum class Cell : uint32_t { none };

class Cells {
 public:
  static constexpr size_t capacity = 6;
  using Values = boost::container::static_vector<Value, capacity + 2>;

  Cell cell() { return make(Role::plain); }
  // If it is still empty when all else is done, it holds something unknown.
  Cell open_cell() { return make(Role::open); }
  // Has no capacity, and is given no value twice.
  Cell list_cell() { return make(Role::list); }
  // Nothing may flow into it.
  Cell constant(Value value);
  bool is_constant(Cell cell) const { return at(cell).role == Role::constant; }
  Cell either(Cell one, Cell other);

  void add(Cell cell, Value value);
  void flow(Cell from, Cell to);
  // Calls `react` once for each value, past or future, and never from inside this call.
  void watch(Cell cell, std::function<void(Value)> react);

  bool is_empty(Cell cell) const { return at(cell).size == 0; }
  Values values(Cell cell) const;
  void for_each_value(Cell cell, const std::function<void(Value)>& visit) const;

  // Delivers what is waiting, for as long as steps are left.
  void propagate();
  void fill_open_cells();
  // Frees all but the values, once nothing more is to follow from them.
  void forget_flows();

  int64_t steps_left = 0;

 private:
  enum class Role : uint8_t { plain, open, list, constant };
  // Each list is linked through one pool, in which zero is the end.
  struct Row {
    uint32_t values = 0, edges = 0, watchers = 0;
    uint8_t size = 0;
    Role role = Role::plain;
  };
  template <class Item>
  struct Link {
    Item item;
    uint32_t next;
  };
  struct Delivery {
    uint32_t to;
    Value value;
    bool is_for_watcher;
    bool is_last = false;  // that the watcher will get
  };

  Cell make(Role role);
  Row& at(Cell cell) { return rows_[std::to_underlying(cell)]; }
  const Row& at(Cell cell) const { return rows_[std::to_underlying(cell)]; }
  std::optional<Value> as_news(const Row& row, Value value) const;
  void store(Row& row, Value value);

  std::deque<Row> rows_{1};
  std::deque<Link<Value>> values_{1};
  std::deque<Link<Cell>> edges_{1};
  std::deque<Link<std::function<void(Value)>>> watchers_{1};
  std::vector<uint32_t> spent_watchers_;
  std::deque<Delivery> waiting_;
};

}  // namespace rea::javascript
