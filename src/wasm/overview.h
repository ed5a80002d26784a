#pragma once

#include "domain/details.h"
#include "wasm/image.h"

namespace rea::wasm {

Overview overview_of(const Image& image);
void add_details(const Image& image, ProgramDetails& details);

}  // namespace rea::wasm
