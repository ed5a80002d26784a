#pragma once

#include "setup/clients.h"

namespace rea::setup {

// Both the input and the output are one.
bool has_terminal();
// Lists them by number, and asks until the answer makes sense. None if the user wants none, or the input ends.
std::vector<const Client*> pick_clients(std::string_view heading, const std::vector<const Client*>& offered);
bool confirm(std::string_view question);

}  // namespace rea::setup
