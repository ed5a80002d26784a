#pragma once

#include "setup/clients.h"
#include "setup/doctor/check.h"
#include "workspace/settings.h"

namespace rea::setup {

// Sorted by area. It changes nothing.
Checks examine(const Settings& settings, std::span<const Client* const> named, std::chrono::seconds patience);
bool is_healthy(const Checks& checks);
std::string checks_text(const Checks& checks);

}  // namespace rea::setup
