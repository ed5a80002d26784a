#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace rea {
struct LoadOptions;
}

namespace rea::native {

// What a file is, from its headers alone.
struct Identity {
  std::string format;        // elf, pe, mach-o, dos, raw, intel-hex, s-record or uf2
  std::string architecture;  // empty for firmware that does not show it
  // Where debug information for it may lie, best first: absolute, or relative to the file's folder.
  // "{folder}" stands for that folder and "{name}" for the file's name. Nothing taken from the file holds a
  // path separator, so a target cannot send rea to read elsewhere.
  std::vector<std::string> debug_paths;
  std::optional<std::string> guess;  // what was inferred of the processor or the base, where the file does not say
};

// Throws `unsupported_target`, saying what the bytes look like, if they are no native file.
Identity identify(Bytes file);
// What the file is once it is loaded so. Throws `invalid_request` for options that do not say enough.
Identity identify(Bytes file, const LoadOptions& options);

}  // namespace rea::native
