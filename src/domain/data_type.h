#pragma once

#include <optional>
#include <string_view>

#include "domain/program.h"

namespace rea {

// What read_data is asked to read bytes as.
struct DataType {
  enum class Kind : uint8_t { bytes, string, utf16, pointer, signed_integer, unsigned_integer, floating };
  Kind kind = Kind::bytes;
  size_t size = 1;                // of one element, or of one unit of a string
  std::optional<uint64_t> count;  // from [N]
};

// Nothing for any other type, such as a struct.
std::optional<DataType> parse_data_type(std::string_view text, const DataModel& model);

}  // namespace rea
