#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"

namespace rea::native {

struct LandingPad {
  AddressRange calls;
  Address pad;
};

// One entry of .eh_frame, .pdata, __unwind_info, Go's function table or a debug file.
struct CodeRange {
  AddressRange range;  // empty where the table gives only a start, as LC_FUNCTION_STARTS does
  // The table shows that a frame is already set up at the start: a cold part or a funclet, not a function.
  bool is_fragment = false;
  std::optional<Address> parent;  // the fragment's function, where the table says
  std::vector<LandingPad> landing_pads;
};

// What the file's own tables say of where code is.
struct CodeTables {
  std::vector<CodeRange> ranges;           // in address order
  std::vector<AddressRange> data_in_code;  // where the file declares it
  std::map<Address, bool> is_thumb;        // for the starts of ARM code that have a symbol
  std::vector<std::string> gaps;
};

}  // namespace rea::native
