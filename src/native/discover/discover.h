#pragma once

#include <vector>

#include "base/progress.h"
#include "domain/annotations.h"
#include "domain/code_facts.h"
#include "native/load/code_tables.h"
#include "native/load/image.h"

namespace rea::native {

// What is known before any instruction is read.
struct Clues {
  CodeTables tables;
  std::vector<SymbolFacts> symbols;
  std::vector<Address> entry_points;  // given by the analyst
  std::map<Address, Repair> repairs;
};

// Finds the functions, references and strings of a program, and adds the names of imports, stubs and main to
// the symbols. For an architecture with no decoder there are no functions, and the rest is still found.
CodeFacts discover(const Image& image, Clues clues, unsigned jobs, const Progress& progress);

}  // namespace rea::native
