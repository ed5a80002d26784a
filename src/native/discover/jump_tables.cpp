// Every kind of table is `offset + (entry << shift)`: absolute ones have no offset, relative ones add the table's own
// address, the GOT's, the image base or a label. So the values have already recognised the table, and what is left
// is its length. A comparison gives that exactly. A mask, or nothing at all where the default case is unreachable,
// leaves it to be guessed: the table ends at the next thing that code refers to, or at the first entry that does
// not lead into the function.

#include "native/discover/jump_tables.h"

#include <algorithm>

#include "base/lists.h"

namespace rea::native {
namespace {

// An index table is read each time that its load is evaluated, so a longer one is not worth following.
constexpr uint32_t longest_index_table = 1024;

std::optional<Address> target_of_entry(const Image& image, const Value& entry, uint64_t index) {
  const size_t pointer_size = address_size(image);
  const Address at{entry.table + index * entry.entry_size};
  const Bytes bytes = image.bytes_at(at);
  if (bytes.size() < entry.entry_size || entry.entry_size > 8) return std::nullopt;
  if (entry.entry_size == pointer_size && entry.offset == 0)
    return image.pointer_at(at).transform([&](Address pointer) { return untagged(image, pointer); });
  uint64_t number = ByteReader(bytes, "jump table", image.data_model.byte_order).word(entry.entry_size);
  if (entry.is_signed) number = sign_extended(number, 8 * entry.entry_size);
  return untagged(image, {truncated(entry.offset + (number << entry.shift), pointer_size)});
}

uint64_t most_entries(const Knowledge& knowledge, const Value& entry) {
  uint64_t count = entry.count == 0 ? most_table_entries : entry.count;
  const auto next = std::ranges::upper_bound(knowledge.referenced, Address{entry.table});
  if (!entry.is_tested && next != knowledge.referenced.end()) {
    count = std::min(count, (next->value - entry.table) / entry.entry_size);
  }
  return count;
}

bool is_in_fragment(const Knowledge& knowledge, Address address) {
  const Start* start = knowledge.start_at(knowledge.territory_of(address).range.start);
  return start != nullptr && start->standing == Standing::fragment;
}

}  // namespace

JumpTable read_jump_table(const Knowledge& knowledge, const Graph& graph, const Node& jump, const Value& destination) {
  const Image& image = knowledge.image;
  const Territory& home = graph.home();
  // With no frame, a table of pointers may as well hold functions, and the jump be a tail call.
  const bool may_hold_functions = destination.offset == 0 && jump.stack.allows_tail_call();
  JumpTable table{.range = {{destination.table}, {destination.table}}, .is_guessed = !destination.is_tested};
  Address first_case_after = {UINT64_MAX};
  size_t inside = 0;
  const uint64_t count = most_entries(knowledge, destination);
  for (uint64_t index = 0; index < count && table.range.end < first_case_after; ++index) {
    const auto target = target_of_entry(image, destination, index);
    if (!target) break;
    const bool is_home = home.range.contains(*target) && *target != home.range.start;
    // A case that cannot happen may be given the address of the function's end.
    const bool is_void = *target == home.range.end || knowledge.returns(*target) == Returns::never;
    const Start* start = is_home ? nullptr : knowledge.start_at(*target);
    if (!is_home && !is_void) {
      if (!image.is_executable(*target) || (start != nullptr && start->standing == Standing::certain)) break;
      if (table.is_guessed && !is_in_fragment(knowledge, *target)) break;
    }
    if (table.is_guessed && graph.splits_an_instruction(*target)) break;
    table.range.end = table.range.end + destination.entry_size;
    if (*target == home.range.end || (start != nullptr && start->standing == Standing::certain)) continue;
    table.targets.push_back(*target);
    inside += is_home ? 1 : 0;
    if (*target > table.range.start) first_case_after = std::min(first_case_after, *target);
  }
  if (may_hold_functions && (inside < 2 || 2 * inside <= table.targets.size())) table.targets.clear();
  sort_unique(table.targets);
  return table;
}

std::vector<Address> read_ladder(const Graph& graph, const Value& destination) {
  std::vector<Address> rungs;
  const AddressRange span{{destination.offset},
                          {destination.offset + (uint64_t{destination.count} << destination.shift)}};
  if (!destination.is_anchored || !destination.is_tested || destination.shift < 2 || destination.shift > 4 ||
      !graph.home().range.contains(span.start) || span.end > graph.home().range.end) {
    return rungs;
  }
  for (Address at = span.start; at < span.end; at = at + (uint64_t{1} << destination.shift)) rungs.push_back(at);
  return rungs;
}

uint32_t count_selected_by(const Image& image, const Value& entry) {
  const Bytes indexes = image.bytes_at({entry.table});
  if (entry.entry_size != 1 || entry.count == 0 ||
      entry.count > std::min<size_t>(indexes.size(), longest_index_table)) {
    return 0;
  }
  return std::ranges::max(indexes.first(entry.count)) + 1;
}

}  // namespace rea::native
