#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rea {

// A memory, a table, a global or a tag.
struct WasmItem {
  std::string name;
  std::string type;                  // "memory 256..32768 pages shared", "mutable i32"
  std::optional<std::string> value;  // with which a global starts
};
BOOST_DESCRIBE_STRUCT(WasmItem, (), (name, type, value))

struct WasmModule {
  uint64_t types = 0, data_segments = 0, table_entries = 0;
  std::optional<std::vector<std::string>> features;
  std::optional<std::string> source_map;
};
BOOST_DESCRIBE_STRUCT(WasmModule, (), (types, data_segments, table_entries, features, source_map))

}  // namespace rea
