#include "domain/used_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "domain/function_shape.h"
#include "domain/names.h"

namespace rea {
namespace {

constexpr uint64_t row_size = 16, most_bytes_of_object = 64 << 10, most_bytes = 1 << 20;
constexpr size_t most_rows_shown = 8, longest_text = 80;

DataRow pointer_row(const CodeIndex& index, const Shaper& shaper, uint64_t offset, Address to) {
  if (const auto text = string_at(index, to, longest_text))
    return {offset, "-> " + in_quotes(*text), shaper.digest_at(to)};
  const bool is_code = index.function_containing(to) != nullptr || is_import(index, to);
  return {offset, "-> " + place_at(index, to).name,
          is_import(index, to) ? place_at(index, to).name
          : is_code            ? "code"
                               : shaper.digest_at(to)};
}

std::vector<DataRow> rows_at(const CodeModel& model, const Shaper& shaper, Address start, uint64_t& bytes_left) {
  const CodeIndex& index = model.index();
  const Region& region = *model.region_at(start);
  const Address end = std::min(index.referenced_above(start).value_or(region.range.end), region.range.end);
  const uint64_t size = std::min({end - start, most_bytes_of_object, bytes_left});
  bytes_left -= size;
  std::string bytes(as_text(region.bytes).substr(std::min(start - region.range.start, region.bytes.size()), size));
  if (region.zero_filled) bytes.resize(size);
  std::map<uint64_t, Address> pointers;
  for (const CodeIndex::Edge& pointer : index.pointers_in({start, start + bytes.size()}))
    pointers.emplace(pointer.from - start, pointer.to);
  std::vector<DataRow> rows;
  for (uint64_t offset = 0; offset < bytes.size();) {
    const auto next = pointers.lower_bound(offset);
    if (next != pointers.end() && next->first == offset) {
      rows.push_back(pointer_row(index, shaper, offset, next->second));
      offset = std::min(offset + model.program().data_model().pointer_size,
                        std::next(next) != pointers.end() ? std::next(next)->first : UINT64_MAX);
      continue;
    }
    const uint64_t stop =
        std::min({(offset / row_size + 1) * row_size, bytes.size(), next != pointers.end() ? next->first : UINT64_MAX});
    rows.push_back({offset, hex_digits(as_bytes(std::string_view(bytes).substr(offset, stop - offset)))});
    offset = stop;
  }
  return rows;
}

// Objects end in as much padding as the next one needs.
std::string key_of(const DataRow* row) {
  if (row == nullptr) return "";
  return row->digest.empty() ? row->text.substr(0, row->text.find_last_not_of('0') + 1) : row->digest;
}

void add_changes(const UsedObject& left, const UsedObject& right, std::vector<std::string>& lines) {
  std::map<uint64_t, std::pair<const DataRow*, const DataRow*>> rows;
  for (const DataRow& row : left.rows) rows[row.offset].first = &row;
  for (const DataRow& row : right.rows) rows[row.offset].second = &row;
  std::erase_if(rows, [](const auto& row) { return key_of(row.second.first) == key_of(row.second.second); });
  lines.push_back(fmt::format("@@ data {} {}{}", hex(left.address), hex(right.address),
                              rows.empty() ? ": it differs past the part that is shown; read_data gives it" : ""));
  for (size_t shown = 0; const auto& [offset, pair] : rows) {
    if (shown++ == most_rows_shown)
      return lines.push_back(" and " + counted(rows.size() - most_rows_shown, "more row"));
    if (pair.first != nullptr) lines.push_back(fmt::format("-{}: {}", hex(left.address + offset), pair.first->text));
    if (pair.second != nullptr) lines.push_back(fmt::format("+{}: {}", hex(right.address + offset), pair.second->text));
  }
}

}  // namespace

std::vector<UsedObject> used_data(const CodeModel& model, std::string_view function) {
  if (own_shapes(model.program()) != nullptr) return {};
  const CodeIndex::Function& user = resolve_function(model, function);
  const CodeIndex& index = model.index();
  const Shaper shaper(model);
  const FunctionShape shape = shaper.shape(user);
  std::vector<UsedObject> objects;
  std::set<Address> seen;
  uint64_t bytes_left = most_bytes;
  for (const ShapeLine& line : shape.lines) {
    for (const auto& edge : std::ranges::equal_range(index.edges(user), line.address, {}, &CodeIndex::Edge::from)) {
      if (edge.transfers_control() || model.region_at(edge.to) == nullptr ||
          index.function_containing(edge.to) != nullptr || is_import(index, edge.to))
        continue;
      UsedObject& object = objects.emplace_back(UsedObject{edge.to, line.data});
      // The pseudocode shows a string.
      const bool is_plain_string = line.data.empty() && !line.strings.empty();
      if (!is_plain_string && seen.insert(edge.to).second) object.rows = rows_at(model, shaper, edge.to, bytes_left);
    }
  }
  return objects;
}

std::vector<std::string> diff_data(std::span<const UsedObject> left, std::span<const UsedObject> right) {
  std::vector<std::string> lines;
  if (left.size() != right.size()) return lines;
  std::map<Address, const UsedObject*> first_left, first_right;
  std::set<std::pair<Address, Address>> shown;
  for (size_t place = 0; place < left.size(); ++place) {
    const UsedObject& one = *first_left.emplace(left[place].address, &left[place]).first->second;
    const UsedObject& other = *first_right.emplace(right[place].address, &right[place]).first->second;
    if (left[place].digest != right[place].digest && shown.emplace(one.address, other.address).second)
      add_changes(one, other, lines);
  }
  return lines;
}

}  // namespace rea
