#pragma once

// The inputs of one run.

#include <map>
#include <string>
#include <vector>

#include "replay/interface.h"
#include "replay/words.h"

namespace rea::replay {

struct Value {
  static constexpr int number = -1, callback = -2;

  uint64_t bits = 0;    // or how far into the object it points
  int object = number;  // its place in Case::objects

  bool operator==(const Value&) const = default;
};

struct Object {
  std::string bytes;                   // zeros follow them
  std::map<uint64_t, Value> pointers;  // by offset, and over the bytes
  c::Type type = nullptr;              // of it, or of each of its elements
  uint64_t size = 0;                   // if more room was asked for than the bytes take

  // Either replaces any pointer that it overlaps.
  void put(uint64_t offset, uint64_t size, Value value, Words words);
  void put(uint64_t offset, std::string_view text, Words words);
  Value get(uint64_t offset, uint64_t size, Words words) const;
};

struct Case {
  std::vector<Value> arguments;  // a record is an object that holds its bytes
  std::vector<Object> objects;
  std::map<uint64_t, Object> globals;  // just these bytes, at these addresses
  std::vector<Value> call_results;     // of the calls that are not modelled, in turn
  std::vector<Value> call_outputs;     // objects that hold what those write
  uint64_t failing_allocation = 0;     // from one

  Value add(Object object);
  // Drops what nothing points to and what is zero anyway, and numbers the objects in the order that they are written
  // in. So a case that was printed and read back has the same addresses.
  void tidy();
  uint64_t hash() const;
};

}  // namespace rea::replay
