#include "session/static_places.h"

#include "session/session.h"

namespace rea {

StaticImage find_functions(Session& session, const Target& target, const std::vector<std::string>& names,
                           const Caller& caller) {
  return from_json<StaticImage>(session.ask_worker(target, find_functions_task, {{"names", to_json(names)}}, caller));
}

std::vector<StaticPlace> name_places(Session& session, const Target& target, const std::vector<Address>& addresses,
                                     const Caller& caller) {
  if (addresses.empty()) return {};
  return from_json<std::vector<StaticPlace>>(
      session.ask_worker(target, name_places_task, {{"addresses", to_json(addresses)}}, caller));
}

}  // namespace rea
