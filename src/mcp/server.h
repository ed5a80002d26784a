#pragma once

#include <span>

#include "session/session.h"

namespace rea::mcp {

struct Options {
  bool structured = false;  // tools have output schemas, and results carry their JSON beside the text
  std::vector<Permission> allowed;
};

// Serves both eras of the protocol on standard input and output, until the input ends.
void serve(Session& session, std::span<const Tool> tools, Options options);

}  // namespace rea::mcp
