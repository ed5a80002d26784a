#pragma once

#include "providers/browser/page.h"

namespace rea::browser {

// The page as it was left. A part that could not be read is empty.
struct PageReading {
  Json outline, storage;
  std::optional<std::vector<Listener>> listeners;
  std::string screenshot;

  void teach_passwords(Wording& wording) const;
  void report(Observation& observation, const Scripts& scripts, Wording& wording, Coverage& coverage) const;
};

}  // namespace rea::browser
