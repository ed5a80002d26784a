#pragma once

#include "domain/evidence.h"

namespace rea::report {

// A place in the code that a result speaks of.
struct Site {
  Address function;
  std::optional<Address> instruction;
  std::optional<Address> uses;  // where only the thing that it refers to is known
};

// Those of the rows that the quote touches. Where it touches none, those of the result as a whole.
std::vector<Site> sites_of(const Evidence& evidence, const std::string& quote);

// An imported record may hold anything, so nothing about its shape is taken for granted.
std::optional<Address> address_in(const Json& json, std::string_view key = "address");
std::span<const Json> rows_of(const Json& list);

}  // namespace rea::report
