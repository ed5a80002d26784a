#include "native/decompile/decompiler.h"

namespace rea::native {

struct Decompiler::State {};

Decompiler::Decompiler(const Image&, const CodeIndex&, const DeclaredTypes&) {}
Decompiler::~Decompiler() = default;

c::Function Decompiler::decompile(const CodeIndex::Function& function) const {
  return {.entry = function.entry, .failure = "the decompiler has no passes"};
}

}  // namespace rea::native
