#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/artifact.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(SearchKind, functions, strings, symbols, imports, exports, types, bytes, constants, code)

struct User : Place {
  std::optional<std::string> member;  // in source code, with the line of the use
  std::optional<uint64_t> line;
  std::optional<Address> via;      // the table or header through which it is taken to be used
  std::optional<uint64_t> offset;  // where it refers only to the rest of a string, from this byte
};
BOOST_DESCRIBE_STRUCT(User, (Place), (member, line, via, offset))

struct SearchHit {
  std::optional<std::string> member;
  Observed<Address> address;  // null for a type, and for bytes that are not loaded
  std::optional<std::string> kind;
  std::optional<std::string> name;
  std::optional<std::string> value;
  std::optional<std::string> hex;
  std::optional<std::string> instruction;
  std::optional<std::string> code;  // a line of pseudocode
  std::optional<uint64_t> line;     // in a text file
  std::optional<uint64_t> column;
  std::optional<std::string> original;
  std::optional<uint64_t> size;
  std::optional<FunctionOrigin> origin;
  std::optional<NameSource> source;
  std::optional<std::string> encoding;  // left out for ASCII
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
                      (member, address, kind, name, value, hex, instruction, code, line, column, original, size, origin,
                       source, encoding, section, file_offset, library, mangled, aliases, confidence, used_by,
                       used_by_total))

struct UnreadMember {
  std::string member;
  std::string problem;
};
BOOST_DESCRIBE_STRUCT(UnreadMember, (), (member, problem))

struct SearchResult {
  std::vector<SearchHit> items;
  uint64_t total = 0;
  std::optional<std::vector<UnreadMember>> unread;
  std::optional<std::vector<CopiedMember>> copies;
};
BOOST_DESCRIBE_STRUCT(SearchResult, (), (items, total, unread, copies))

struct SearchQuery {
  std::optional<std::string> pattern;
  std::optional<SearchKind> kind;  // functions, other symbols and strings if none
  bool regex = false;
};

Answer<SearchResult> search(const CodeModel& model, const SearchQuery& query);
Answer<SearchResult> search(const Artifact& artifact, const SearchQuery& query);
// It leaves to the search of the whole to say what may have been missed.
Answer<SearchResult> search_member(const CodeModel& model, const SearchQuery& query);

// Bytes, constants and code can match all over a file, and anything can all over a container.
inline constexpr size_t most_raw_hits = 10'000;
inline constexpr size_t most_bytes_shown = 32;

// A long string from a little before the match; read_data gives the whole.
std::string excerpt(std::string_view text, size_t match);

}  // namespace rea
