#pragma once

// What an assembly has as a PE file, joined to what its metadata gives.

#include "dotnet/metadata/assembly.h"
#include "native/load/image.h"

namespace rea::dotnet {

// The file's sections, with the metadata set apart as data.
std::vector<Region> regions_of(const Assembly& assembly, std::span<const Region> sections);

// Where all the code is IL: the loader's import, the stub that jumps to it, and the text in resources and data.
void add_loader_parts(const Assembly& assembly, const native::Image& image, unsigned jobs, CodeFacts& facts);

// Of a mixed-mode assembly: what native analysis found, less what it took IL and metadata for.
void add_machine_code(const Assembly& assembly, CodeFacts machine, CodeFacts& facts);

}  // namespace rea::dotnet
