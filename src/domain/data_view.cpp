#include "domain/data_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "domain/data_type.h"
#include "domain/file_offsets.h"
#include "domain/names.h"
#include "domain/positions.h"
#include "domain/uses.h"

namespace rea {
namespace {

using Kind = DataType::Kind;

constexpr uint64_t usual_length = 64;
constexpr size_t bytes_in_row = 32;
// Longer text is given in several rows, so that it can be paged.
constexpr size_t string_bytes_in_row = 1024;

bool is_text(const DataType& type) { return type.kind == Kind::string || type.kind == Kind::utf16; }

uint64_t length_to_read(const CodeIndex* index, Address address, std::optional<uint64_t> length, const DataType& type) {
  if (type.count && !is_text(type)) {
    if (length) throw Error(ErrorCode::invalid_request, "give either length or a count in type, not both");
    length = *type.count * type.size;
  }
  if (length > most_data_bytes) {
    throw Error(ErrorCode::resource_constraint, fmt::format("one call reads at most {} bytes", most_data_bytes));
  }
  if (length) return std::max(*length, type.size);
  if (is_text(type)) return most_data_bytes;
  const uint64_t rest_of_object = index != nullptr ? object_at(*index, address).end - address : 0;
  if (rest_of_object > 1) return std::clamp<uint64_t>(rest_of_object, type.size, most_data_bytes);
  if (type.kind == Kind::bytes) return usual_length;
  const auto table = type.kind == Kind::pointer ? table_at(*index, address) : std::span<const CodeIndex::Edge>();
  return table.empty() ? type.size : std::min<uint64_t>(table.back().from + type.size - address, most_data_bytes);
}

std::vector<DataItem> byte_rows(Address address, Bytes bytes) {
  std::vector<DataItem> rows;
  for (size_t offset = 0; offset < bytes.size(); offset += bytes_in_row) {
    const Bytes row = bytes.subspan(offset, std::min(bytes_in_row, bytes.size() - offset));
    std::string shown(as_text(row));
    std::ranges::replace_if(shown, [](char byte) { return byte < ' ' || byte > '~'; }, '.');
    rows.push_back({.address = address + offset, .hex = hex_digits(row), .text_preview = std::move(shown)});
  }
  return rows;
}

// Up to `count` strings. Shrinks `bytes` to those that were read.
std::vector<DataItem> string_rows(Address address, Bytes& bytes, const DataType& type, uint64_t count) {
  const auto is_terminator = [&](size_t at) { return bytes[at] == 0 && bytes[at + type.size - 1] == 0; };
  const auto continues_character = [&](size_t at) {
    return type.kind == Kind::utf16 ? (bytes[at + 1] & 0xfc) == 0xdc : (bytes[at] & 0xc0) == 0x80;
  };
  std::vector<DataItem> rows;
  size_t start = 0;
  while (count > 0 && start < bytes.size()) {
    size_t end = start;
    while (end < bytes.size() && !is_terminator(end) &&
           (end - start < string_bytes_in_row || (continues_character(end) && end - start < string_bytes_in_row + 4))) {
      end += type.size;
    }
    const Bytes text = bytes.subspan(start, end - start);
    const bool is_padding = text.empty() && start != 0;
    if (!is_padding) {
      rows.push_back({.address = address + start,
                      .value = type.kind == Kind::utf16 ? utf8_from_utf16(text) : std::string(as_text(text))});
    }
    const bool is_whole = end < bytes.size() && is_terminator(end);
    if (is_whole && !is_padding) --count;
    start = is_whole ? end + type.size : end;
  }
  bytes = bytes.first(start);
  return rows;
}

std::variant<int64_t, std::string> number_from(uint64_t word, const DataType& type) {
  constexpr int64_t largest_exact = int64_t{1} << 53;
  if (type.kind == Kind::floating) {
    return type.size == 4 ? fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(word)))
                          : fmt::format("{}", std::bit_cast<double>(word));
  }
  if (type.kind == Kind::unsigned_integer && word >= largest_exact) return std::to_string(word);
  const size_t unused_bits = type.kind == Kind::signed_integer ? 64 - 8 * type.size : 0;
  const int64_t value = static_cast<int64_t>(word << unused_bits) >> unused_bits;
  if (value >= largest_exact || value <= -largest_exact) return std::to_string(value);
  return value;
}

DataItem pointer_row(const CodeModel& model, Address slot) {
  constexpr size_t longest_string = 200;
  const CodeIndex& index = model.index();
  // An import's slot holds nothing until the program runs, and the index knows what it stands for.
  const auto known = index.pointers_in({slot, slot + 1});
  const Address target =
      known.empty() ? model.program().pointer_at(slot).value_or(index.destination(slot)) : known.front().to;
  return {.address = slot,
          .to = Referent{target, name_at(index, target)},
          .value = string_at(index, target, longest_string)};
}

std::vector<DataItem> scalar_rows(const CodeModel& model, Address address, Bytes bytes, const DataType& type,
                                  bool is_stored) {
  std::vector<DataItem> rows;
  for (ByteReader reader(bytes, "data", model.program().data_model().byte_order); !reader.at_end();) {
    const Address at = address + reader.offset();
    const uint64_t word = reader.word(type.size);
    if (type.kind == Kind::pointer) {
      rows.push_back(is_stored ? pointer_row(model, at) : DataItem{.address = at, .to = Referent{}});
    } else {
      rows.push_back({.address = at, .number = number_from(word, type)});
      if (type.kind != Kind::floating && word > 9) rows.back().bits = hex(word);
    }
  }
  return rows;
}

std::vector<DataItem> field_rows(const CodeModel& model, Address address, Bytes bytes,
                                 std::span<const LaidField> fields, uint64_t stored_size) {
  std::vector<DataItem> rows;
  for (const auto& [path, offset, type] : fields) {
    const uint64_t size = type.size * type.count.value_or(1);
    if (offset + size > bytes.size()) continue;
    Bytes part = bytes.subspan(offset, size);
    for (DataItem& row : is_text(type) ? string_rows(address + offset, part, type, 1)
                         : type.kind == Kind::bytes
                             ? byte_rows(address + offset, part)
                             : scalar_rows(model, address + offset, part, type, offset < stored_size)) {
      if (!path.empty()) row.field = path;
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

// A type that is known by its declaration, and not by the few words that need none.
uint64_t size_of_declared(const CodeModel& model, const std::string& text) {
  std::string cause = "it has no size";
  try {
    if (const uint64_t size = model.types().summary(text).size; size != 0) return size;
  } catch (const Error& error) {
    cause = error.message();
  }
  throw Error(ErrorCode::invalid_request, fmt::format("type {} is not known: {}", in_quotes(text), cause),
              "Give bytes, string, utf16, pointer, a C scalar or pointer such as uint32_t or char *, or a struct that "
              "was declared with annotate; add [N] for N.");
}

}  // namespace

Answer<DataView> view_data(const CodeModel& model, Address address, std::optional<uint64_t> length,
                           const std::optional<std::string>& given_type) {
  if (is_top_level(model, address)) address = model.region_at(address)->range.start;
  const Note* note = model.annotations().at(address);
  const std::optional<std::string>& type_text = given_type || length || note == nullptr ? given_type : note->type;
  const std::optional<DataType> plain =
      type_text ? parse_data_type(*type_text, model.program().data_model()) : DataType();
  const bool is_declared = !plain || (type_text && !given_type);
  const DataType type = is_declared ? DataType() : *plain;
  if (is_declared && length)
    throw Error(ErrorCode::invalid_request, "give a count in type, as [N], in place of length");
  if (is_declared) length = size_of_declared(model, *type_text);
  // Names and sizes are not worth the analysis of a large file, but a pointer means little without them.
  const bool has_pointers = is_declared || type.kind == Kind::pointer;
  const CodeIndex* index = has_pointers || note != nullptr || model.is_quick_to_index() ? &model.index() : nullptr;
  // No zero ends a text in source code, so it is read for as long as bytes would be.
  const bool has_no_end = is_source(model) && is_text(type) && !length;
  const uint64_t wanted = has_no_end ? length_to_read(&model.index(), address, length, DataType())
                                     : length_to_read(index, address, length, type);
  const Region* region = model.region_at(address);
  if (region == nullptr) throw Error(ErrorCode::not_found, hex(address) + " has a name, and lies in no section");

  const uint64_t offset = address - region->range.start;
  const uint64_t readable = region->zero_filled && !is_source(model) ? region->range.size() : region->bytes.size();
  require_bytes(*region, address);
  const Bytes stored = region->bytes.subspan(std::min(offset, region->bytes.size()));
  std::vector<uint8_t> content(std::min(wanted, readable - offset) / type.size * type.size);
  std::copy_n(stored.begin(), std::min(stored.size(), content.size()), content.begin());
  Bytes bytes = content;

  Answer<DataView> answer;
  DataView& view = answer.data;
  view = {address, index != nullptr ? name_at(*index, address) : std::nullopt,
          region->name.empty() && is_source(model) ? "raw" : region->name};
  if (note != nullptr) std::tie(view.analyst_type, view.analyst_comment) = std::tie(note->type, note->comment);
  if (is_declared || view.analyst_type || view.analyst_comment) answer.rest_on(Confidence::inferred);
  if (is_declared) {
    view.items = field_rows(model, address, bytes, model.types().fields(*type_text, bytes.size()), stored.size());
  } else if (is_text(type)) {
    view.items = string_rows(address, bytes, type, type.count.value_or(length ? UINT64_MAX : 1));
  } else {
    view.items = type.kind == Kind::bytes ? byte_rows(address, bytes)
                                          : scalar_rows(model, address, bytes, type, !stored.empty());
  }
  view.length = bytes.size();

  answer.coverage.add_scope({view.section, address, address + view.length});
  answer.locations = {Location::at(AddressRange{address, address + view.length})};
  if (!stored.empty() && has_file_offsets(model.program())) {
    view.file_offset = FileOffset{region->file_offset.value + offset};
    answer.locations.push_back(Location::at(*view.file_offset));
  }
  const bool was_specified = length || type.count;
  if (was_specified && wanted > readable - offset && view.length == content.size()) {
    answer.coverage.add_gap(fmt::format("{} has no bytes past {}", region->name, hex(region->range.start + readable)));
  }
  if (view.length > stored.size())
    answer.limitations.emplace_back("bytes that are not in the file are zero at load time");
  if (region->writable) answer.limitations.emplace_back("these are initial values, which a run may change");
  if (has_pointers) {
    answer.rest_on(Confidence::derived);
    answer.coverage.merge(model.load_coverage());
  }
  return answer;
}

}  // namespace rea
