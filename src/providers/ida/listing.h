#pragma once

#include "providers/ida/client.h"
#include "providers/ida/functions.h"

namespace rea::ida {

FlowChart read_flow_chart(Client& client, Address entry);
// In IDA's syntax, less its comments, and with an address in place of each name.
std::vector<bridge::EngineInstruction> read_instructions(Client& client, Address entry, const FlowChart& chart);

}  // namespace rea::ida
