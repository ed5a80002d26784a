#pragma once

// One observation: start listening, take each step and let it settle, then read the page as it was left.

#include "base/progress.h"
#include "domain/answer.h"
#include "providers/browser/actions.h"
#include "providers/browser/scripts.h"

namespace rea::browser {

// What a channel leads to.
struct Debuggee {
  std::string session, id, url, title;
  bool is_node = false;
  bool is_page = true;
  // A private page is loaded from `url`, and may be interrupted. Any other belongs to its user.
  bool is_private = false;
};

struct Plan {
  std::vector<Action> actions;
  std::chrono::milliseconds step_time{};
  Deadline deadline;
  bool fetches_maps = false;
  KeepFile keep_script, keep_screenshot;
  Progress progress;
};

// Throws only when it is cancelled, or a private page cannot be loaded at all. The text of an action that typed a
// password is redacted in `plan`.
Answer<Observation> observe(DevTools& devtools, const Debuggee& debuggee, Plan& plan, Wording& wording);

}  // namespace rea::browser
