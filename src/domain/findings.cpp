#include "domain/findings.h"

#include <algorithm>
#include <utility>

namespace rea {

Findings::Findings(Bytes packed, std::shared_ptr<const void> owner)
    : earlier_(reinterpret_cast<const Row*>(packed.data()), packed.size() / sizeof(Row)), owner_(std::move(owner)) {}

std::optional<Findings::Numbers> Findings::earlier(uint64_t key) const {
  const std::span<const Row> rows = std::ranges::equal_range(earlier_, key, {}, &Row::key);
  if (rows.empty()) return std::nullopt;
  Numbers numbers(rows.size() - 1);
  std::ranges::transform(rows.subspan(1), numbers.begin(), &Row::number);
  return numbers;
}

void Findings::add(uint64_t key, Numbers numbers) {
  if (std::ranges::binary_search(earlier_, key, {}, &Row::key)) return;
  const std::lock_guard lock(mutex_);
  has_grown_ |= added_.emplace(key, std::move(numbers)).second;
}

std::optional<std::vector<uint8_t>> Findings::pack_if_grown() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_grown_, false)) return std::nullopt;
  std::vector<Row> rows(earlier_.begin(), earlier_.end());
  for (const auto& [key, numbers] : added_) {
    rows.push_back({key, 0});
    for (const uint64_t number : numbers) rows.push_back({key, number});
  }
  std::ranges::inplace_merge(rows, rows.begin() + std::ssize(earlier_), {}, &Row::key);
  const auto* bytes = reinterpret_cast<const uint8_t*>(rows.data());
  return std::vector(bytes, bytes + rows.size() * sizeof(Row));
}

}  // namespace rea
