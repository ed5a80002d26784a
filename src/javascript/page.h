#pragma once

#include <string>
#include <vector>

#include "javascript/syntax.h"

namespace rea::javascript {

struct PageScript {
  Span span;           // of its code if it is inline, else of its element
  std::string source;  // the URL; empty if it is inline
  bool is_module = false;
};

// The script elements that a browser would run, and the code of event attributes, in order.
std::vector<PageScript> scripts_in_page(std::string_view html);

}  // namespace rea::javascript
