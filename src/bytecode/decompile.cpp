#include "bytecode/decompile.h"

namespace rea::bytecode {

Pseudocode decompile(Method /*method*/, std::span<const VariableNote> /*notes*/) {
  return {.failure = "bytecode has no pseudocode yet"};
}

}  // namespace rea::bytecode
