#include "native/load/firmware/records.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::native::firmware {
namespace {

constexpr size_t most_pieces = 65536;

// Where records overlap, the one that starts lower is kept, or else the earlier.
void put_in_order(Records& records) {
  const std::vector<uint8_t> bytes = std::exchange(records.bytes, {});
  std::vector<Records::Piece> pieces = std::exchange(records.pieces, {});
  std::ranges::stable_sort(pieces, {}, &Records::Piece::address);
  records.bytes.reserve(bytes.size());
  Address end;
  for (const auto& [address, offset, size] : pieces) {
    if (records.pieces.size() == most_pieces && address > end) {
      return add_gap(records.gaps, fmt::format("the records make over {} separate blocks; nothing from {} up is read",
                                               most_pieces, hex(address)));
    }
    const Bytes data = Bytes(bytes).subspan(offset, size);
    const Bytes known = Bytes(records.bytes).last(address < end ? end - address : 0);
    const auto [own, kept] = std::ranges::mismatch(data, known);
    if (own != data.end() && kept != known.end()) {
      add_gap(records.gaps, fmt::format("records overlap, and give both {:#04x} and {:#04x} for {}; the first is kept",
                                        *kept, *own, hex(address + (own - data.begin()))));
    }
    records.add(address + known.size(), clipped(data, known.size()));
    end = std::max(end, address + size);
  }
}

}  // namespace

void Records::add(Address address, Bytes data) {
  if (data.empty()) return;
  if (pieces.empty() || pieces.back().address + pieces.back().size != address)
    pieces.push_back({address, bytes.size()});
  pieces.back().size += data.size();
  bytes.insert(bytes.end(), data.begin(), data.end());
}

std::optional<Records> read_records(Bytes file) {
  std::optional<Records> records = read_uf2(file);
  if (!records) records = read_text_records(file);
  if (records) put_in_order(*records);
  return records;
}

}  // namespace rea::native::firmware
