#pragma once

#include "setup/entry.h"
#include "setup/step.h"

namespace rea::setup {

// The files to register in: for each installation, the one that has an entry already, or else the one in use.
std::vector<Place> places_to_register(const Client& client, Level level);

std::optional<Receipt> receipt_for(const Place& place, const Record& record);
// In a file that cannot be read, the record decides.
bool is_registered(const Place& place, const Record& record);

Task register_server(const Place& place, const Launch& launch);
Task unregister_server(const Place& place);

}  // namespace rea::setup
