#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace rea {

// Calls `work` for each number below `count` on up to `jobs` threads, the caller's among them.
// The first exception stops the rest and is thrown again here.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

inline void in_parallel(unsigned jobs, std::initializer_list<std::function<void()>> tasks) {
  parallel_for(tasks.size(), jobs, [&](size_t number) { tasks.begin()[number](); });
}

template <class Row>
std::vector<Row> concatenated(std::vector<std::vector<Row>> parts) {
  size_t size = 0;
  for (const std::vector<Row>& part : parts) size += part.size();
  std::vector<Row> rows;
  rows.reserve(size);
  for (std::vector<Row>& part : parts) std::ranges::move(part, std::back_inserter(rows));
  return rows;
}

// What `visit(number, found)` adds for each number below `count`, in that order. It is for visits that are brief.
template <class Row>
std::vector<Row> gathered_in_parallel(size_t count, unsigned jobs, const auto& visit) {
  constexpr size_t batch = 1024;
  std::vector<std::vector<Row>> parts((count + batch - 1) / batch);
  parallel_for(parts.size(), jobs, [&](size_t part) {
    for (size_t number = part * batch; number < std::min(count, (part + 1) * batch); ++number)
      visit(number, parts[part]);
  });
  return concatenated(std::move(parts));
}

}  // namespace rea
