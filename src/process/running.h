#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace rea::process {

struct Running {
  pid_t id = 0;
  std::filesystem::path executable;
  bool is_replaced = false;        // that file was deleted or written anew since it started
  std::vector<std::string> words;  // never empty
  std::chrono::system_clock::time_point started;
};

// Those of this user that can be seen from here.
std::vector<Running> running_processes();

}  // namespace rea::process
