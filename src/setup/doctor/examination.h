#pragma once

#include "setup/doctor/check.h"
#include "setup/entry.h"
#include "setup/record.h"
#include "workspace/settings.h"

namespace rea::setup {

// An entry that leads to a rea which answers.
struct Registration {
  Place place;
  Launch launch;  // as it was tried

  std::filesystem::path workspace() const;
};

// One run of doctor. Each area adds its checks.
struct Examination {
  const Settings& settings;
  std::chrono::seconds patience;  // with each server
  Record record{settings.home};
  std::vector<Registration> registrations;
  Checks checks;
};

// Of the clients named, or else of all that are found. The other areas build on its registrations.
void check_registrations(Examination& examination, std::span<const Client* const> named);
void check_installation(Examination& examination);
void check_restarts(Examination& examination);
void check_engines(Examination& examination);

// Starts the server, lists its tools and has it decompile a function.
Verdict try_server(const Launch& launch, std::chrono::seconds patience);

}  // namespace rea::setup
