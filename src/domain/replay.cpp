#include "domain/replay.h"

#include "base/digest.h"

namespace rea {

std::string source_digest(std::string_view text) {
  Sha256 digest;
  for (size_t end = 0; (end = text.find("\r\n")) != std::string_view::npos; text.remove_prefix(end + 1))
    digest.add(as_bytes(text.substr(0, end)));
  digest.add(as_bytes(text));
  return digest.finish();
}

}  // namespace rea
