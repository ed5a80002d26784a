#include "session/record_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_list.h"

namespace rea {
namespace {

constexpr uint64_t rows_in_block = 512;

// Not so for a record of REA's, whose data is an adapted copy.
bool holds_its_data(const Evidence& evidence) {
  return member(member(evidence.record(), "normalized_result"), "data").if_object() == &evidence.data();
}

Json without_rows(const Evidence& evidence) {
  JsonObject data, record;
  for (const auto& [name, value] : evidence.data()) data[name] = value.is_array() ? JsonArray() : value;
  for (const auto& [name, value] : evidence.record().as_object()) {
    if (name != "normalized_result" && name != "raw_result") record[name] = value;
  }
  record["normalized_result"] = JsonObject{{"data", std::move(data)}, {"coverage", evidence.coverage()}};
  return record;
}

}  // namespace

RecordRows::RecordRows(Store& store, const Cache& cache, std::string_view prefix)
    : store_(store), cache_(cache), id_(store.whole_id("evidence", "ev_", prefix)), outline_(read_outline()) {}

Evidence RecordRows::read_outline() {
  const std::string key = "outline " + id_;
  if (const auto known = cache_.read(key)) {
    Json outline = parse_json(as_text(known->bytes), "a cached outline");
    lengths_ = std::move(outline.at("lengths").as_object());
    return Evidence(std::move(outline.at("record")));
  }
  bool is_long = false;
  for (const auto& [name, value] : whole().data()) {
    lengths_[name] = rows_of(value).size();
    is_long |= rows_of(value).size() > rows_in_block;
  }
  if (!is_long || !holds_its_data(whole())) return whole();
  for (const auto& [name, value] : whole().data()) {
    const std::span<const Json> rows = rows_of(value);
    for (uint64_t first = 0; first < rows.size(); first += rows_in_block) {
      const auto block = rows.subspan(first, std::min(rows_in_block, rows.size() - first));
      cache_.write(block_key(name, first), as_bytes(json_text(JsonArray(block.begin(), block.end()))));
    }
  }
  Json record = without_rows(whole());
  cache_.write(key, as_bytes(json_text(JsonObject{{"lengths", lengths_}, {"record", record}})));
  return Evidence(std::move(record));
}

const Evidence& RecordRows::whole() {
  if (!whole_) whole_ = store_.get(id_);
  return *whole_;
}

std::string RecordRows::block_key(std::string_view list, uint64_t index) const {
  return fmt::format("rows {} {} {}", id_, index / rows_in_block, list);
}

uint64_t RecordRows::length(std::string_view list) const { return lengths_.at(list).to_number<uint64_t>(); }

const Json& RecordRows::row(std::string_view list, uint64_t index) {
  if (!whole_) {
    const std::string key = block_key(list, index);
    Json& block = blocks_[key];
    if (const auto known = block.is_null() ? cache_.read(key) : std::nullopt)
      block = parse_json(as_text(known->bytes), "cached rows");
    if (!block.is_null()) return block.at(index % rows_in_block);
  }
  return whole().data().at(list).at(index);
}

}  // namespace rea
