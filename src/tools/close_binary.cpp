#include "session/session.h"

namespace rea {
namespace {

struct Data {
  std::string target;
  bool was_bound = false;
};
BOOST_DESCRIBE_STRUCT(Data, (), (target, was_bound))

struct CloseBinary : TargetName {
  Reply run(Session& session, const Request& request) const {
    const std::string name = TargetPath::parse(target).canonical();
    Answer<Data> answer;
    answer.authority = Authority::external_service;
    answer.coverage.add_scope({"this rea process"});
    answer.data = {name, session.bindings.release(name)};
    session.activities.stop_unattended(name);
    session.workers.retry_cleanup();
    session.workers.close(name);
    session.workers.require_released(name);
    return first_page(session.record(request.tool->name, {}, nullptr, untyped(answer)), request);
  }
};

}  // namespace

Tool close_binary_tool() {
  return session_tool<CloseBinary, Data>(
      {.name = "close_binary",
       .description = "Optional: release a target's binding, background work and memory. Evidence is kept.",
       .manual = "Calls that are still waiting for the target are left to finish. The file need not exist any more. "
                 "After `cleanup_incomplete`, what is left is still owned, and another call tries again.",
       .example = "/usr/bin/gzip"});
}

}  // namespace rea
