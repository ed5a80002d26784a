#pragma once

#include "domain/program.h"

namespace rea {

// False where `Program::file` holds what the file's records spell, so that its offsets are not the file's.
inline bool has_file_offsets(const Program& program) {
  const std::string format = program.overview().format;
  return format != "intel-hex" && format != "s-record" && format != "uf2";
}

}  // namespace rea
