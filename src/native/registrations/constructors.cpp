#include "native/registrations/constructors.h"

#include <algorithm>
#include <set>

namespace rea::native::registrations {
namespace {

// The pointers to functions between two null words, as `_initterm` is given them. Nothing if there is anything else.
std::vector<Address> table_between(const Image& image, const CodeIndex& index, Address first, Address last) {
  constexpr uint64_t longest = 1 << 18;
  std::vector<Address> functions;
  if (last - first > longest || image.pointer_at(first) != Address() || image.pointer_at(last) != Address()) return {};
  for (Address slot = first; slot < last; slot = slot + image.data_model.pointer_size) {
    const auto pointer = image.pointer_at(slot);
    if (pointer == Address()) continue;
    if (!pointer || index.function_at(*pointer) == nullptr) return {};
    functions.push_back(*pointer);
  }
  return functions;
}

// No header of a PE file names them. The C runtime, a few calls below the entry point, takes the address of each end
// of their table, which the linker puts before that of the runtime's own.
std::vector<Address> windows_constructors(const Image& image, const CodeIndex& index, Address entry) {
  constexpr size_t most_functions = 32;
  std::vector<Address> queue{entry};
  for (size_t next = 0; next < std::min(queue.size(), most_functions); ++next) {
    const CodeIndex::Function* function = index.function_at(queue[next]);
    if (function == nullptr) continue;
    std::set<Address> taken;
    for (const CodeIndex::Edge& edge : index.edges(*function)) {
      if (edge.kind == ReferenceKind::address && !image.is_executable(edge.to)) taken.insert(edge.to);
      if (edge.transfers_control() && queue.size() < most_functions && std::ranges::count(queue, edge.to) == 0)
        queue.push_back(edge.to);
    }
    const std::vector<Address> ends(taken.begin(), taken.end());
    // Both tables are there, so there are four ends.
    if (ends.size() < 4 || table_between(image, index, ends[2], ends[3]).empty()) continue;
    return table_between(image, index, ends[0], ends[1]);
  }
  return {};
}

}  // namespace

std::vector<Address> constructors_of(const Image& image, const CodeIndex& index) {
  if (image.format == Format::pe)
    return image.entry ? windows_constructors(image, index, *image.entry) : std::vector<Address>();
  std::vector<Address> functions;
  for (const auto& [address, kind] : image.other_entries) {
    if (kind.starts_with("init")) functions.push_back(address);
  }
  return functions;
}

}  // namespace rea::native::registrations
