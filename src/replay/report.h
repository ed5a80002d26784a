#pragma once

// An outcome in words and rows.

#include <set>

#include "replay/case_text.h"

namespace rea::replay {

// The case must be loaded.
class Report {
 public:
  Report(const World& world, const Case& inputs, const Outcome& outcome)
      : world_(world), places_(world, inputs), outcome_(outcome) {}

  std::string place(uint64_t address) const { return places_.name(address, outcome_).value_or(hex(address)); }
  // Why it did not return.
  std::string reason() const;
  Json value(uint64_t bits, c::Type type) const;
  Json result(c::Type type) const;
  // What a pointer leads to once the run is over, if that is text.
  std::optional<std::string> text_at(uint64_t address) const;
  std::vector<MemoryWrite> writes() const;
  CallMade call(const OutwardCall& made) const;

 private:
  void add_write(uint64_t address, std::string_view bytes, std::vector<MemoryWrite>& rows) const;

  const World& world_;
  const Places places_;
  const Outcome& outcome_;
};

// Up to `most` bytes, as the run left them.
std::string final_bytes(const Memory& memory, const Outcome& outcome, uint64_t address, uint64_t most);

// What runs met that the emulator only pretends to have.
class Unmodelled {
 public:
  void add(const World& world, const Outcome& outcome);
  void declare(Coverage& coverage) const;

 private:
  std::set<std::string> calls_, objects_, devices_;
};

// Those of any replay.
Grounds replay_grounds(const Subject& subject, const CodeIndex::Function& function);

}  // namespace rea::replay
