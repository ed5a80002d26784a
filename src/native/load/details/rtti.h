#pragma once

// C++ classes, from the type information that `dynamic_cast` and `catch` need, and that stripping therefore leaves.

#include <map>
#include <string>
#include <vector>

#include "native/load/details/objects.h"

namespace rea::native::rtti {

struct Vtable {
  AddressRange range;              // with the header
  Address first_slot;              // what an object points to
  uint64_t offset = 0;             // of the part of the object that it serves
  std::vector<Address> functions;  // zero where a slot is empty, or another file fills it
};

struct Base {
  std::string name;
  Address type;  // zero if another file has it
};

struct Class {
  std::string name;
  std::vector<Base> bases;
  std::vector<Vtable> vtables;
};

// By the address of the type's information.
using Classes = std::map<Address, Class>;

void read_itanium(const Image& image, Classes& classes);
void read_microsoft(const Image& image, Classes& classes);

// Where the pointer at `slot` leads, less ARM's Thumb bit; zero for an import. Nothing if it is no function's.
std::optional<Address> function_at(Objects& objects, Address slot);

}  // namespace rea::native::rtti
