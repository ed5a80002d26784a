#pragma once

#include <map>
#include <random>
#include <string>

#include "lifted.h"
#include "native/ir/interpret.h"

namespace rea::native::check {

// One lifted sample run on one random state, to be held against an oracle's run of the same.
class Trial final : private ir::Machine {
 public:
  // Nothing if the state sends the instruction outside the arena, or where it goes is unspecified.
  static std::optional<Trial> make(const Lifted& lifted, const Image& image, std::mt19937_64& random);

  // The first difference, or an empty text if there is none. Nothing if the oracle gave no run.
  std::optional<std::string> difference_from(Oracle& oracle, const Sample& sample) const;

 private:
  Trial(const Image& image, std::mt19937_64& random)
      : image_(&image), file_(lifter_for(image)->registers()), random_(&random) {}

  void randomize(const Lifted& lifted);
  bool run(const Lifted& lifted);
  // Where the byte of this significance lies.
  Address place_of(unsigned byte, Address address, ir::Width width) const;
  bool agrees(size_t reg, ir::Bits theirs) const;
  ir::Word load(Address address, ir::Width width) override;
  void store(Address address, ir::Word value) override;
  void touch(Address address, ir::Width width);
  std::string inputs() const;

  const Image* image_;
  ir::RegisterFile file_;
  std::mt19937_64* random_;
  std::vector<ir::Bits> initial_;
  std::set<size_t> read_registers_;
  std::map<Address, uint8_t> initial_memory_;  // made up as it is touched
  std::map<Address, ir::Word> stored_;
  AddressRange code_;
  Address next_;
};

}  // namespace rea::native::check
