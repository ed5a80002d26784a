#pragma once

#include <span>
#include <string_view>

namespace rea {

// A text file that `rea_embed` built into the program.
struct EmbeddedFile {
  std::string_view path;  // below the folder that was embedded
  std::string_view text;
};

}  // namespace rea
