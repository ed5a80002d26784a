#pragma once

// One call of a library function, as its model sees it. A bad access throws a Stop.

#include "replay/runner.h"

namespace rea::replay {

// The arguments of a variadic function that have no name, in turn.
struct Unnamed {
  std::function<uint64_t(c::Type)> next;
};

class Call {
 public:
  Call(Runner& runner, const Import& import);

  // Of a function whose arguments so far are all integers or pointers, or all floats.
  uint64_t operator[](size_t number);
  int32_t integer(size_t number) { return static_cast<int32_t>((*this)[number]); }
  // Of any function that has a prototype.
  uint64_t declared(size_t number);
  uint64_t placed(const Passing& scalar) { return runner_.get(scalar); }
  double real(size_t number);
  Unnamed unnamed(size_t named);
  Unnamed from_list(size_t number);

  void give(uint64_t value);
  void give(const Passing& result, uint64_t value) { runner_.give(result, value); }
  void give_real(double value);
  // A record of two integers.
  void give_pair(uint64_t first, uint64_t second);
  // The size of the result, which has a prototype.
  uint64_t result_size() const { return import.interface->result.type->size; }

  Bytes read(uint64_t address, uint64_t size);
  void write(uint64_t address, std::string_view bytes);
  void write_number(uint64_t address, uint64_t value, uint64_t size) {
    write(address, as_text(world.words.bytes_of(value, size)));
  }
  // Up to a `stop`, or `most` bytes. It lasts until the next write.
  std::string_view text(uint64_t address, uint64_t most = UINT64_MAX, char stop = '\0');
  uint64_t allocate(uint64_t size);
  void release(uint64_t address);
  void print(uint64_t stream, std::string text);
  void set_errno(int number);
  // A function of the target that takes two pointers and gives an int.
  int32_t invoke(uint64_t function, uint64_t first, uint64_t second);
  void charge(uint64_t instructions) { machine.charge(instructions); }

  World& world;
  Machine& machine;
  const Import& import;
  const uint64_t word_size;

 private:
  native::System callers_system() const;

  Runner& runner_;
};

}  // namespace rea::replay
