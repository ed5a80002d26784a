#pragma once

#include "setup/clients.h"
#include "setup/step.h"
#include "workspace/settings.h"

namespace rea::setup {

// What setup or uninstall would do. Making one writes nothing.
class Plan {
 public:
  // `allow` is the value of the server's --allow. With none, an entry keeps what it has.
  static Plan to_install(const Settings& settings, std::span<const Client* const> chosen, Level level,
                         const std::optional<std::string>& allow);
  static Plan to_uninstall(const Settings& settings, std::span<const Client* const> chosen, Level level);

  // A step that fails stops no other. The steps then tell what was done.
  void carry_out();

  bool writes() const;
  bool has_failure() const;
  // Those whose entry is written.
  std::vector<const Client*> clients_to_restart() const;

  std::vector<Step> steps;
  std::vector<std::string> notes;

 private:
  explicit Plan(const Settings& settings) : workspace_(settings.home), record_(settings.home) {}
  void add(const std::vector<Task>& tasks);

  std::filesystem::path workspace_;
  Record record_;
};

std::vector<const Client*> registered_clients(const Settings& settings, Level level);

}  // namespace rea::setup
