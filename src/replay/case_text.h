#pragma once

// Cases as JSON, both ways, and names for the addresses in them.

#include "domain/replay.h"
#include "replay/case.h"
#include "replay/outcome.h"
#include "replay/world.h"

namespace rea::replay {

// There is one value for each parameter. Throws `invalid_request`, naming the value.
Case read_case(const RunInputs& inputs, c::Type function, World& world);
RunInputs case_inputs(const Case& inputs, c::Type function, const World& world);

// Beyond 53 bits an integer is in hex, and a float that JSON lacks is named.
Json number_json(uint64_t bits, c::Type type);

// The type that `given` would have as an argument that no parameter declares.
c::Type type_by_look(const Json& given, c::TypeTable& types);

// The type of the scalar of the image at this address, if it is declared.
Scalar global_scalar(const World& world, uint64_t address);

class Places {
 public:
  Places(const World& world, const Case& inputs);

  // Such as arg1+0x8, arg1[0x10] for what a pointer at that offset leads to, heap2 or a global's name.
  // Nothing for what is no address.
  std::optional<std::string> name(uint64_t address, const Outcome& outcome) const;
  const std::string& object_name(int object) const { return names_[object]; }

 private:
  void add(const Value& value, const std::string& name);

  const World& world_;
  const Case& inputs_;
  std::vector<std::string> names_;
};

// counter, table+0x10 or g_4010, which are all read back.
std::string global_name(const World& world, uint64_t address);

}  // namespace rea::replay
