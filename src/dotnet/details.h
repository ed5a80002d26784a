#pragma once

// .NET's part of an overview.

#include "domain/details.h"
#include "dotnet/metadata/assembly.h"
#include "native/load/image.h"

namespace rea::dotnet {

void add_details(const Assembly& assembly, ProgramDetails& details);

// Of a native program that NativeAOT compiled, or that is the host of a single-file application.
void add_native_details(const native::Image& image, ProgramDetails& details);

}  // namespace rea::dotnet
