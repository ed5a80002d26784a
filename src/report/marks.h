#pragma once

#include <set>
#include <span>

#include "base/address.h"
#include "base/json.h"

namespace rea::report {

// What findings point at in one record.
struct Marks {
  std::vector<std::string> quotes;
  std::set<Address> addresses;  // of instructions

  // Which of these rows of a result a quote touches, as text or as JSON showed them.
  std::vector<bool> quoted(std::span<const Json> rows) const;
};

}  // namespace rea::report
