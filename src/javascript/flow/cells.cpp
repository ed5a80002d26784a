#include "javascript/flow/cells.h"

namespace rea::javascript {

Cell Cells::make(Role role) {
  rows_.push_back({.role = role});
  return static_cast<Cell>(rows_.size() - 1);
}

Cell Cells::constant(Value value) {
  const Cell made = make(Role::constant);
  store(at(made), value);
  return made;
}

Cell Cells::either(Cell one, Cell other) {
  if (one == Cell::none || other == Cell::none || one == other) return std::max(one, other);
  const Cell both = cell();
  flow(one, both);
  flow(other, both);
  return both;
}

// What the cell would take in for this value, if anything.
std::optional<Value> Cells::as_news(const Row& row, Value value) const {
  if (row.role == Role::list) return value;
  bool is_full = false;
  for (uint32_t link = row.values; link != 0; link = values_[link].next) {
    if (values_[link].item == value) return std::nullopt;
    is_full |= values_[link].item.sort == Sort::many;
  }
  if (row.size < capacity) return value;
  return is_full ? std::nullopt : std::optional(Value{Sort::many});
}

void Cells::store(Row& row, Value value) {
  values_.push_back({value, row.values});
  row.values = values_.size() - 1;
  row.size = std::min<size_t>(row.size + 1, capacity + 1);
}

void Cells::add(Cell cell, Value value) {
  --steps_left;
  if (cell != Cell::none && as_news(at(cell), value)) waiting_.push_back({std::to_underlying(cell), value, false});
}

void Cells::flow(Cell from, Cell to) {
  if (from == Cell::none || to == Cell::none || from == to) return;
  Row& row = at(from);
  for (uint32_t link = row.values; link != 0; link = values_[link].next) add(to, values_[link].item);
  if (row.role == Role::constant) return;
  edges_.push_back({to, row.edges});
  row.edges = edges_.size() - 1;
}

void Cells::watch(Cell cell, std::function<void(Value)> react) {
  if (cell == Cell::none) return;
  Row& row = at(cell);
  if (row.role == Role::constant) {
    if (spent_watchers_.empty()) spent_watchers_.push_back(watchers_.size()), watchers_.emplace_back();
    watchers_[spent_watchers_.back()].item = std::move(react);
    waiting_.push_back({spent_watchers_.back(), values_[row.values].item, true, true});
    return spent_watchers_.pop_back();
  }
  watchers_.push_back({std::move(react), row.watchers});
  row.watchers = watchers_.size() - 1;
  for (uint32_t link = row.values; link != 0 && --steps_left > 0; link = values_[link].next)
    waiting_.push_back({row.watchers, values_[link].item, true});
}

Cells::Values Cells::values(Cell cell) const {
  Values found;
  for (uint32_t link = at(cell).values; link != 0; link = values_[link].next) found.push_back(values_[link].item);
  std::ranges::reverse(found);
  return found;
}

void Cells::for_each_value(Cell cell, const std::function<void(Value)>& visit) const {
  for (uint32_t link = at(cell).values; link != 0; link = values_[link].next) visit(values_[link].item);
}

void Cells::propagate() {
  while (!waiting_.empty() && --steps_left > 0) {
    const Delivery next = waiting_.front();
    waiting_.pop_front();
    if (next.is_for_watcher) {
      watchers_[next.to].item(next.value);
      if (next.is_last) spent_watchers_.push_back(next.to);
    } else if (const std::optional<Value> value = as_news(rows_[next.to], next.value)) {
      Row& row = rows_[next.to];
      store(row, *value);
      for (uint32_t link = row.edges; link != 0; link = edges_[link].next) add(edges_[link].item, *value);
      for (uint32_t link = row.watchers; link != 0 && --steps_left > 0; link = watchers_[link].next)
        watchers_[link].item(*value);
    }
  }
}

void Cells::fill_open_cells() {
  for (uint32_t number = 1; number < rows_.size(); ++number) {
    if (rows_[number].role == Role::open && rows_[number].size == 0) waiting_.push_back({number, {}, false});
  }
  propagate();
}

void Cells::forget_flows() {
  for (Row& row : rows_) row.edges = row.watchers = 0;
  edges_.resize(1);
  watchers_.resize(1);
  spent_watchers_.clear();
  waiting_.clear();
}

}  // namespace rea::javascript
