#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "domain/answer.h"
#include "domain/names.h"

namespace rea {

inline constexpr int64_t most_data_bytes = 1 << 20;

// A row of bytes, a string, a pointer or a number: each fills its own members.
struct DataItem {
  Address address;
  std::optional<std::string> field;  // of a record
  std::optional<std::string> hex;
  std::optional<std::string> text_preview;  // of the same bytes, with a dot for each that is not printable
  std::optional<std::variant<int64_t, std::string>> number;
  std::optional<std::string> bits;  // the number in 0x form
  std::optional<Referent> to;
  std::optional<std::string> value;
};
BOOST_DESCRIBE_STRUCT(DataItem, (), (address, field, hex, text_preview, number, bits, to, value))

struct DataView {
  Address address;
  std::optional<std::string> name;
  std::string section;
  Observed<FileOffset> file_offset;  // null for memory that the loader zeroes
  uint64_t length = 0;               // as read
  std::optional<std::string> analyst_type;
  std::optional<std::string> analyst_comment;
  std::vector<DataItem> items;
};
BOOST_DESCRIBE_STRUCT(DataView, (), (address, name, section, file_offset, length, analyst_type, analyst_comment, items))

Answer<DataView> view_data(const CodeModel& model, Address address, std::optional<uint64_t> length,
                           const std::optional<std::string>& type);

}  // namespace rea
