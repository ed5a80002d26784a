#pragma once

// The functions of Electron, Node and browsers through which a program reaches outside itself.

#include "domain/application.h"
#include "javascript/flow/heap.h"

namespace rea::javascript {

struct Interface {
  static constexpr int none = -1, last = -2;

  // Each is a list of words. The root of a global is "window"; with none, any root or owner will do.
  std::string_view roots, owners, methods;
  Topic topic;
  int name = 0;           // the argument that names the channel, URL or key
  int listener = none;    // the argument that is called
  std::string_view wire;  // a sender and a listener meet if they have the same, and the same name
};

// Null for any other function.
const Interface* interface_of(const External& callee);
// "ipcRenderer.invoke"
std::string short_name(const External& callee);

}  // namespace rea::javascript
