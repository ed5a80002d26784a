#pragma once

// A core file holds no code, so the functions in which its threads stand are read from the files that were mapped.

#include <string>
#include <vector>

#include "domain/details.h"
#include "native/load/load.h"

namespace rea::native {

bool is_core(const Image& image);

// Where those files may lie, as Identity::debug_paths.
std::vector<std::string> mapped_file_paths(const Image& core);

// `files` are those that were found there.
void add_crash(const Image& core, DebugFiles files, ProgramDetails& details);

}  // namespace rea::native
