#include "lifted.h"

#include <algorithm>

namespace rea::native::check {

Lifted::Lifted(const Lifter& lifter, Bytes bytes, bool is_thumb) : sample{{}, is_thumb} {
  for (std::vector<Place> waiting{start()}; !waiting.empty();) {
    auto [address, state] = waiting.back();
    waiting.pop_back();
    const auto [place, is_new] = steps.try_emplace({address, state});
    if (!is_new) continue;
    const size_t offset = address - code_address;
    const size_t length = lifter.lift(bytes.subspan(offset), address, place->second.code, state);
    if (length == 0) {
      sample.bytes = {};
      return;
    }
    place->second.next = {address + length, state};
    sample.bytes = bytes.first(std::max(sample.bytes.size(), offset + length));
    if (state != state.settled())
      waiting.insert(waiting.end(), {{address + length, state}, {address + length, state.after_skip()}});
  }
}

bool Lifted::has(std::initializer_list<ir::Op> ops) const {
  return std::ranges::any_of(steps, [&](const auto& step) {
    return std::ranges::find_first_of(step.second.code.nodes(), ops, {}, &ir::Node::op) !=
           step.second.code.nodes().end();
  });
}

}  // namespace rea::native::check
