#pragma once

#include "providers/browser/scripts.h"

namespace rea::browser {

// What a target told its user: the console, uncaught exceptions, the browser's warnings, and dialogs.
class Console {
 public:
  Console(DevTools& devtools, const Scripts& scripts) : devtools_(devtools), scripts_(scripts) {}

  // Any event: those that are no message are passed over.
  void take(const Event& event, uint64_t step);
  void report(Observation& observation, Wording& wording, Coverage& coverage) const;

 private:
  struct Message {
    uint64_t step = 0;
    std::string level, text;
    std::optional<Site> site;
    uint64_t times = 1;
  };

  void add(const Event& event, Message message, const Json& trace);

  DevTools& devtools_;
  const Scripts& scripts_;
  std::vector<Message> messages_;
  std::map<std::tuple<uint64_t, std::string, std::string>, size_t> places_;
  uint64_t seen_ = 0, left_out_ = 0;
  std::set<std::string> muted_;  // sessions
};

// The first line of what was thrown, from the protocol's ExceptionDetails.
std::string exception_text(const Json& details);

}  // namespace rea::browser
