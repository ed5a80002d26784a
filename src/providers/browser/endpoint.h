#pragma once

// The debugging port of a browser, an Electron app or Node, on this machine.

#include <memory>

#include "base/json.h"
#include "providers/browser/channel.h"

namespace rea::browser {

struct Endpoint {
  // "9222", "localhost:9222", or an http: or ws: URL. Throws `invalid_request` unless its host is a loopback one.
  static Endpoint parse(std::string_view text);

  // These throw `target_unavailable` if nothing answers there as such a port does.
  Json get(std::string_view resource, Deadline deadline) const;
  // `url` is from the endpoint's own listing. Only its path is followed, and it too must name a loopback host.
  std::unique_ptr<Channel> open(std::string_view url, Deadline deadline) const;

  std::string host;
  uint16_t port = 0;
  std::string path;
};

}  // namespace rea::browser
