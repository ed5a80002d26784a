#pragma once

// A Listing as the cache keeps it and a worker sends it: a line of JSON for all but its members, and then one for each.
// As one JSON value it would take several times the memory of the Listing itself.

#include "domain/members.h"

namespace rea {

std::string listing_text(const Listing& listing);
Listing parse_listing(std::string_view text);

}  // namespace rea
