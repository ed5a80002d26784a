#pragma once

#include <mutex>

#include "workspace/bundle.h"

namespace rea {

// A file of results that can stand in for asking again. Threads may share it.
class Snapshot {
 public:
  // A file that is missing or empty holds none yet. Throws if it is anything but a sound bundle of rea's own.
  explicit Snapshot(std::filesystem::path path);

  // Only for the very same bytes, operation, parameters, provider and settings.
  std::optional<Evidence> find(const Question& question) const;
  // Writes the file anew.
  void add(const Evidence& evidence);

 private:
  void load();

  std::filesystem::path path_;
  mutable std::mutex mutex_;
  Bundle bundle_;
  std::optional<std::string> stamp_;  // of the file as it was read
};

}  // namespace rea
