#pragma once

// Where a row lies, in a program that is text or is made of many members.

#include "domain/code_model.h"

namespace rea {

// All is left out for native code, and for an address that stands for an import or a channel.
struct Position {
  std::optional<std::string> member;
  std::optional<uint64_t> line;    // left out for a file's top-level code
  std::optional<uint64_t> column;  // left out near the start of a line, unless it is asked for
  std::optional<std::string> original;

  // "main.js:12:5", which names the place to any tool.
  std::string text() const;
};

inline bool is_source(const CodeModel& model) { return model.program().source_code() != nullptr; }
bool is_bytecode(const CodeModel& model);
// The scripts of a container, rather than a file alone.
bool is_application(const CodeModel& model);
// In source code a variable is declared inside a function, and is yet no part of its code.
bool is_variable(const CodeModel& model, Address address);
bool is_top_level(const CodeModel& model, Address address);

Position position_of(const CodeModel& model, Address address, bool with_any_column = false);
// The channel of the message that goes from `site` to the function `receiver`.
std::optional<std::string> channel_at(const CodeIndex& index, Address site, Address receiver);

// Fills those fields of a position that the row has.
template <class Row>
void set_position(Row& row, Position position) {
  if (position.member) row.member = std::move(position.member);
  if (position.line) row.line = position.line;
  if constexpr (requires { row.column; }) row.column = position.column;
  if constexpr (requires { row.original; }) row.original = std::move(position.original);
}

}  // namespace rea
