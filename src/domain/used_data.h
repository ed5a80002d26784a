#pragma once

// The constants, tables and initial values that a native function refers to, for a diff to say how they changed.

#include "domain/code_model.h"

namespace rea {

struct DataRow {
  uint64_t offset = 0;
  std::string text;    // bytes, or what a pointer leads to
  std::string digest;  // of the latter, whose address is no part of it
};
BOOST_DESCRIBE_STRUCT(DataRow, (), (offset, text, digest))

struct UsedObject {
  Address address;
  std::string digest;
  std::vector<DataRow> rows;  // of its start, if it is large; none where it was used before
};
BOOST_DESCRIBE_STRUCT(UsedObject, (), (address, digest, rows))

// One for each reference, in the order of the code. Nothing for a script or for bytecode.
std::vector<UsedObject> used_data(const CodeModel& model, std::string_view function);

// As a diff has them. The two functions must have the same instructions, since objects are paired by their order.
std::vector<std::string> diff_data(std::span<const UsedObject> left, std::span<const UsedObject> right);

}  // namespace rea
