#pragma once

#include "setup/plan.h"

namespace rea::setup {

std::string plan_text(const Plan& plan);
// Of a plan that was carried out. `shown` has the steps that the user has seen already.
std::string outcome_text(const Plan& plan, std::span<const Step> shown);
// "Codex, Cursor and VS Code"
std::string names_of(std::span<const Client* const> clients);

}  // namespace rea::setup
