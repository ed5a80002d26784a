#pragma once

// Pseudocode is not quite C. This adds what that of rea, Ghidra, IDA and Hopper takes for granted.

#include "replay/subject.h"

namespace rea::replay {

struct Adapted {
  std::string prelude;                      // empty if the text needs nothing that is known here
  std::string text;                         // on the same lines
  std::vector<std::string> guessed_arrays;  // taken for bytes, since nothing shows the size of their elements
};

// Types, macros, and declarations of the functions and globals that the original uses.
Adapted adapted_pseudocode(std::string text, const Subject& subject, const CodeIndex::Function& original);

}  // namespace rea::replay
