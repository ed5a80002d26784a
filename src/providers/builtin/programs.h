#pragma once

// One for each kind of code, each in a file of its own.

#include <functional>

#include "domain/provider.h"

namespace rea {

std::unique_ptr<Program> open_native(const ProgramInput& input);
std::unique_ptr<Program> open_dalvik(const ProgramInput& input);
std::unique_ptr<Program> open_dotnet(const ProgramInput& input);
std::unique_ptr<Program> open_javascript(const ProgramInput& input);
std::unique_ptr<Program> open_wasm(const ProgramInput& input);

using DecompilerOpener =
    std::function<std::unique_ptr<PseudocodeSource>(const Program& program, const CodeIndex& index)>;
// With another decompiler in place of ours.
std::unique_ptr<Program> open_dalvik_with(const ProgramInput& input, DecompilerOpener decompiler);

}  // namespace rea
