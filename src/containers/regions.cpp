#include "containers/regions.h"

#include <algorithm>
#include <cmath>

#include "containers/signatures.h"

namespace rea::containers {
namespace {

constexpr uint64_t window = 16 << 10;        // over which entropy is measured
constexpr uint64_t shortest_run = 64 << 10;  // that is split from its neighbours
constexpr uint64_t shortest_padding = 64;
constexpr double random_entropy = 7.9;  // bits in a byte; code has under 7

using Histogram = std::array<uint64_t, 256>;

// Which first two bytes any magic number has, so that most offsets cost one lookup.
const std::array<bool, 65536>& first_pairs() {
  static const auto pairs = [] {
    std::array<bool, 65536> marked{};
    for (const Signature& signature : signatures())
      marked[ByteReader(as_bytes(signature.magic), "", std::endian::native).u16()] = true;
    return marked;
  }();
  return pairs;
}

uint64_t next_candidate(Bytes bytes, uint64_t at) {
  const bool* pairs = first_pairs().data();
  const uint8_t* data = bytes.data();
  for (const uint64_t size = bytes.size(); at + 1 < size; ++at) {
    uint16_t pair;
    std::memcpy(&pair, data + at, sizeof pair);
    if (pairs[pair]) return at;
  }
  return bytes.size();
}

Histogram histogram_of(Bytes bytes) {
  Histogram counts{};
  uint64_t* count = counts.data();
  for (const uint8_t byte : bytes) ++count[byte];
  return counts;
}

double entropy_of(const Histogram& counts, uint64_t total) {
  double bits = 0;
  for (const uint64_t count : counts) {
    const double share = static_cast<double>(count) / static_cast<double>(total);
    if (count != 0) bits -= share * std::log2(share);
  }
  return bits;
}

struct Run : Stretch {
  std::string_view kind;
  Histogram counts{};

  void absorb(const Run& next) {
    size += next.size;
    std::ranges::transform(counts, next.counts, counts.begin(), std::plus());
  }
};

Run run_of(Bytes bytes, Stretch stretch) {
  const Bytes part = bytes.subspan(stretch.offset, stretch.size);
  Run run{stretch, "padding"};
  if (is_padding(part)) {
    run.counts[part[0]] = part.size();
    return run;
  }
  run.counts = histogram_of(part);
  // A short sample cannot show all the entropy of its source.
  const double shortfall = 255 / (2 * std::numbers::ln2 * static_cast<double>(part.size()));
  run.kind =
      part.size() >= 512 && entropy_of(run.counts, part.size()) + shortfall >= random_entropy ? "high-entropy" : "data";
  return run;
}

// A run that is short is data, since code and its tables have stretches of every kind.
std::vector<Run> runs_in(Bytes bytes, uint64_t start, uint64_t end) {
  std::vector<Run> runs;
  const auto close_last = [&] {
    if (runs.back().size < shortest_run && runs.back().size < end - start) runs.back().kind = "data";
    if (runs.size() < 2 || runs[runs.size() - 2].kind != runs.back().kind) return;
    runs[runs.size() - 2].absorb(runs.back());
    runs.pop_back();
  };
  for (uint64_t at = start; at < end;) {
    const Run next = run_of(bytes, {at, end - at < 2 * window ? end - at : window});
    if (!runs.empty() && runs.back().kind != next.kind) close_last();
    if (!runs.empty() && runs.back().kind == next.kind) {
      runs.back().absorb(next);
    } else {
      runs.push_back(next);
    }
    at += next.size;
  }
  if (!runs.empty()) close_last();
  return runs;
}

uint64_t padding_length(const auto& first, const auto& last) {
  if (first == last || (*first != 0 && *first != 0xff)) return 0;
  const auto end = std::find_if(first, last, [fill = *first](uint8_t byte) { return byte != fill; });
  return end == last || end - first >= static_cast<ptrdiff_t>(shortest_padding) ? end - first : 0;
}

void add_unknown(const Content& content, uint64_t start, uint64_t end, Directory& directory) {
  const auto add = [&](const Run& run) {
    if (run.size == 0) return;
    Entry entry = region_entry(content, run);
    entry.kind = run.kind;
    if (run.kind != "padding") entry.entropy_percent = std::lround(entropy_of(run.counts, run.size) * 100 / 8);
    directory.add(std::move(entry));
  };
  const Bytes gap = content.bytes.subspan(start, end - start);
  const uint64_t head = padding_length(gap.begin(), gap.end());
  const uint64_t tail = padding_length(gap.rbegin(), gap.rend() - static_cast<ptrdiff_t>(head));
  add({{start, head}, "padding"});
  for (const Run& run : runs_in(content.bytes, start + head, end - tail)) add(run);
  add({{end - tail, tail}, "padding"});
}

}  // namespace

std::vector<Stretch> find_formats(Bytes bytes, uint64_t start, Budget& budget, Directory& directory) {
  std::vector<Stretch> found;
  Effort effort{budget, bytes.size() * 8 + (64 << 20)};
  for (uint64_t at = start; (at = next_candidate(bytes, at)) < bytes.size(); at = std::max(at + 1, start)) {
    if (effort.bytes_left == 0 || found.size() > most_members) {
      directory.problem = "the scan stopped at " + hex(at) + ", at the limit on false or repeated signatures";
      break;
    }
    for (const Signature& signature : signatures()) {
      if (static_cast<uint8_t>(signature.magic[0]) != bytes[at] || at < start + signature.magic_offset) continue;
      const uint64_t offset = at - signature.magic_offset;
      if (const std::optional<uint64_t> size = measured(signature, bytes.subspan(offset), effort)) {
        found.push_back({offset, std::min(*size, bytes.size() - offset)});
        start = offset + found.back().size;
        break;
      }
    }
  }
  return found;
}

Entry region_entry(const Content& content, Stretch stretch) {
  return Entry::of('@' + hex(stretch.offset), content.slice(stretch.offset, stretch.size));
}

void read_regions(const Content& content, Surroundings& surroundings, Directory& directory) {
  uint64_t end = 0;
  for (const Stretch& found : find_formats(content.bytes, 0, surroundings.budget, directory)) {
    add_unknown(content, end, found.offset, directory);
    directory.add(region_entry(content, found));
    directory.kind = "firmware";
    end = found.offset + found.size;
  }
  add_unknown(content, end, content.bytes.size(), directory);
}

}  // namespace rea::containers
