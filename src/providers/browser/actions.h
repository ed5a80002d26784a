#pragma once

#include "providers/browser/observation.h"

namespace rea::browser {

// One of the first nine says what is done.
struct Action {
  Text click, hover, type, select, press, navigate, wait_for, evaluate;
  std::optional<uint64_t> wait_ms;
  Text text;    // what is typed or selected
  Text answer;  // to a dialog that it raises, which is otherwise dismissed

  bool needs_page() const { return !evaluate && !wait_ms; }
  // "click #save". It has no `text`, which may be a password.
  std::string summary() const;
};
BOOST_DESCRIBE_STRUCT(Action, (),
                      (click, hover, type, select, press, navigate, wait_for, evaluate, wait_ms, text, answer))

// Throws `invalid_request`, so that none is done unless all make sense.
void check(const std::vector<Action>& actions);
// Throws `invalid_request` unless it is a URL that a page can be loaded from.
void check_url(std::string_view url, std::string_view argument);

// The parameters of Input.dispatchKeyEvent, but for its type, for "a", "Enter" or "Control+k".
std::optional<JsonObject> key_event(std::string_view chord);

}  // namespace rea::browser
