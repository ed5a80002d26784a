#pragma once

#include <string>

#include "base/bytes.h"
#include "native/arch/instruction.h"
#include "native/load/image.h"

namespace rea::native {

// What discovery needs to know of an architecture and its calling convention.
struct Convention {
  uint8_t instruction_alignment = 1;
  Register stack_pointer = no_register;
  Register frame_pointer = no_register;
  Register first_argument = no_register;  // none where it is on the stack
  Register result = no_register;
  Register got_in_stubs = no_register;  // holds Image::got when a stub is entered
  uint8_t return_address_size = 0;      // that a call leaves on the stack
  RegisterSet preserved = 0;            // a function saves these before it writes them
  RegisterSet undefined_at_entry = 0;   // a function writes these before it uses them
  RegisterSet clobbered_by_calls = 0;
  bool reads_pc_by_call = false;
  uint8_t function_alignment = 16;        // that optimising compilers keep, unless they optimise for size
  bool builds_addresses = false;          // of parts that may be plain numbers, so that all values must be followed
  Register own_address = no_register;     // holds a function's address when it is entered
  Register global_pointer = no_register;  // holds Image::got unless the function sets it
};

// Any thread may use a decoder.
class Decoder {
 public:
  explicit Decoder(const Convention& convention) : convention_(convention) {}
  virtual ~Decoder() = default;

  // Overwrites `instruction`. False where the bytes do not start with a whole instruction.
  virtual bool decode(Bytes bytes, Address address, Instruction& instruction) const = 0;
  // Adds what the instruction just before shows: a condition that it sets, or half of a target.
  virtual void continue_from(const Instruction& /*previous*/, Instruction& /*instruction*/) const {}
  // With destinations and addresses absolute.
  virtual std::string text(Bytes bytes, Address address) const = 0;
  // The same, with what `continue_from` has added.
  virtual std::string text_in_context(Bytes bytes, const Instruction& instruction) const {
    return text(bytes, instruction.address);
  }

  const Convention& convention() const { return convention_; }

 private:
  Convention convention_;
};

// Null for an architecture that has none. `is_thumb` counts only where ARM code can be of either kind.
const Decoder* decoder_for(const Image& image, bool is_thumb = false);

// Where a pointer to code leads: ARM marks one to Thumb code with its lowest bit.
inline Address untagged(const Image& image, Address pointer) {
  return {image.architecture == Architecture::arm ? pointer.value & ~uint64_t{1} : pointer.value};
}

}  // namespace rea::native
