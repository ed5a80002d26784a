#pragma once

#include "base/json.h"

namespace rea::mcp {

// The results of prompts/list and prompts/get. The second throws RpcError for a wrong name or argument.
JsonObject list_prompts();
JsonObject get_prompt(const Json& params);

}  // namespace rea::mcp
