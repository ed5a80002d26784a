#pragma once

#include "domain/bytecode_files.h"
#include "domain/program.h"

namespace rea {

// False where the regions hold what the file's records spell, or text that was decoded or gathered, so that its offsets
// are not the file's.
inline bool has_file_offsets(const Program& program) {
  if (is_app(program)) return false;
  if (program.source_code() != nullptr)
    return !program.regions().empty() && program.regions().front().bytes.data() == program.file().data();
  const std::string format = program.overview().format;
  return format != "intel-hex" && format != "s-record" && format != "uf2";
}

}  // namespace rea
