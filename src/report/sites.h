#pragma once

#include "domain/evidence.h"
#include "report/marks.h"

namespace rea::report {

// A place in the code that a result speaks of.
struct Site {
  Address function;
  std::optional<Address> instruction;
  std::optional<Address> uses;  // where only the thing that it refers to is known
  std::string member;           // of a container
};

// The record must outlive it.
class SiteFinder {
 public:
  explicit SiteFinder(const Evidence& evidence);

  // Those of the rows that the quote touches. Where it touches none, those of the result as a whole.
  std::vector<Site> sites_of(std::string_view quote) const;

 private:
  const JsonObject& data_;
  std::vector<QuotableRows> lists_;  // one for each field
};

// An imported record may hold anything, so nothing about its shape is taken for granted.
std::optional<Address> address_in(const Json& json, std::string_view key = "address");

}  // namespace rea::report
