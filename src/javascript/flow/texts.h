#pragma once

// Text that is put together from parts: concatenation, templates and paths.

#include "javascript/flow/heap.h"

namespace rea::javascript {

enum class Joining : uint8_t { concatenation, path, resolved_path, folder, url };

class TextJoiner {
 public:
  explicit TextJoiner(Heap& heap) : heap_(heap) {}

  Cell join(Joining how, std::vector<Cell> parts);
  // Gives up waiting for the parts of one text that still has none. False if there is none left.
  bool fill_next_hole();

 private:
  struct Join {
    Joining how;
    bool allows_holes = false;
    Cell result;
    std::vector<Cell> parts;
  };

  void update(const Join& join);

  Heap& heap_;
  std::deque<Join> joins_;
  size_t filled_ = 0;
};

}  // namespace rea::javascript
