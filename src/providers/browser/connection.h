#pragma once

// The two ways to reach something to observe.

#include "domain/evidence.h"
#include "providers/browser/endpoint.h"
#include "providers/browser/observer.h"

namespace rea::browser {

// When it goes, a private browser is ended, and an attached one is only let go.
struct Connection {
  std::unique_ptr<Channel> channel;
  std::unique_ptr<DevTools> devtools;
  Debuggee debuggee;
  ProviderIdentity engine;
  std::string isolation;
  std::vector<std::string> limitations;

  // With an empty page, which is yet to be loaded from `url`.
  static Connection launch(const std::string& chromium, const Text& bubblewrap, const std::string& url,
                           const std::stop_token& stop, Deadline deadline);
  // `page` is an id, or part of a URL or a title. It may be left out where there is only one.
  static Connection attach(const Endpoint& endpoint, const Text& page, Wording& wording, const std::stop_token& stop,
                           Deadline deadline);
};

}  // namespace rea::browser
