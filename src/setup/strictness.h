#pragma once

#include "setup/clients.h"

namespace rea::setup {

// Setup edits more than some clients read. This is why the client would refuse a file that setup can parse.
std::optional<std::string> why_client_refuses(const Place& place);

}  // namespace rea::setup
