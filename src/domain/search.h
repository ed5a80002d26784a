#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/answer.h"
#include "domain/code_model.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(SearchKind, functions, strings, symbols, imports, exports, types, bytes, constants, code)

struct User : Place {
  std::optional<Address> via;      // the table or header through which it is taken to be used
  std::optional<uint64_t> offset;  // where it refers only to the rest of a string, from this byte
};
BOOST_DESCRIBE_STRUCT(User, (Place), (via, offset))

struct SearchHit {
  Observed<Address> address;  // null for a type, and for bytes that are not loaded
  std::optional<std::string> kind;
  std::optional<std::string> name;
  std::optional<std::string> value;
  std::optional<std::string> hex;
  std::optional<std::string> instruction;
  std::optional<std::string> code;  // a line of pseudocode
  std::optional<uint64_t> size;
  std::optional<FunctionOrigin> origin;
  std::optional<NameSource> source;
  std::optional<Encoding> encoding;  // left out for ASCII
  std::optional<std::string> section;
  std::optional<FileOffset> file_offset;
  std::optional<std::string> library;
  std::optional<std::string> mangled;
  std::optional<std::vector<std::string>> aliases;
  std::optional<Confidence> confidence;
  Observed<std::vector<User>> used_by;
  std::optional<uint64_t> used_by_total;  // where `used_by` holds only the first
};
BOOST_DESCRIBE_STRUCT(SearchHit, (),
                      (address, kind, name, value, hex, instruction, code, size, origin, source, encoding, section,
                       file_offset, library, mangled, aliases, confidence, used_by, used_by_total))

struct SearchResult {
  std::vector<SearchHit> items;
  uint64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(SearchResult, (), (items, total))

struct SearchQuery {
  std::optional<std::string> pattern;
  std::optional<SearchKind> kind;  // functions, other symbols and strings if none
  bool regex = false;
};

Answer<SearchResult> search(const CodeModel& model, const SearchQuery& query);

}  // namespace rea
