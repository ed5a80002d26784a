#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"

namespace rea {

struct Annotations;

// What a decompiler has worked out piece by piece and a later process may use, as lists of numbers by key.
// Threads may share it.
class Findings {
 public:
  using Numbers = std::vector<uint64_t>;

  Findings() = default;
  // `packed` is from `pack_if_grown`, is aligned to 8, and lasts as long as `owner`. It is read in place.
  Findings(Bytes packed, std::shared_ptr<const void> owner);

  // Among those that it began with.
  std::optional<Numbers> earlier(uint64_t key) const;
  void add(uint64_t key, Numbers numbers);
  // All of them, unless none was added since the last call.
  std::optional<std::vector<uint8_t>> pack_if_grown();

 private:
  // The first row of a key only says that it is known, since its list may be empty.
  struct Row {
    uint64_t key, number;
  };

  std::span<const Row> earlier_;  // in order of key
  std::shared_ptr<const void> owner_;
  std::mutex mutex_;
  std::map<uint64_t, Numbers> added_;
  bool has_grown_ = false;
};

// A Program whose decompiler has findings is also one of these. They hold only under the same annotations.
class FindingsUser {
 public:
  using Open = std::function<std::shared_ptr<Findings>(const Annotations&)>;

  virtual ~FindingsUser() = default;
  virtual void take_findings_from(Open open) = 0;
};

}  // namespace rea
