#pragma once

// Reads and works the page that a session shows. Its part in the page is bridges/browser/page.js.

#include "providers/browser/actions.h"
#include "providers/browser/scripts.h"

namespace rea::browser {

struct Listener {
  std::string selector;
  std::vector<std::string> events;
  std::optional<Site> site;
};

// Each of these throws as DevTools::call does.
class Page {
 public:
  Page(DevTools& devtools, std::string session, std::string frame)
      : devtools_(devtools), session_(std::move(session)), frame_(std::move(frame)) {}

  // Waits until the element is ready for the action. Throws `not_found`, with the reason, if it never is.
  // Gives {x, y} for the mouse, and {name, secret} for typing.
  Json prepare(const Action& action, Deadline deadline);
  void move_mouse(const Json& place, Deadline deadline);
  void click(const Json& place, Deadline deadline);
  void press(JsonObject key, Deadline deadline);
  // Over what is selected.
  void type(std::string_view text, Deadline deadline);

  // {url, title, elements, lines, gaps}
  Json outline(Deadline deadline);
  // [{area, key, value} or {gap}], with the cookies.
  Json storage(Deadline deadline);
  std::vector<Listener> listeners(const Scripts& scripts, Coverage& coverage, Deadline deadline);
  std::string screenshot(Deadline deadline);
  // With the page's cookies, and unseen by its scripts. Nothing if the server refuses, or it is longer.
  Text download(const std::string& url, size_t longest, Deadline deadline);

 private:
  Json call(std::string_view method, JsonObject parameters, Deadline deadline);
  Json world(Deadline deadline);
  Json ask(JsonObject request, Deadline deadline, const JsonArray& nodes = {});
  std::map<uint64_t, std::string> selectors_of(const std::set<uint64_t>& nodes, Deadline deadline);

  DevTools& devtools_;
  std::string session_, frame_;
};

}  // namespace rea::browser
