#include "session/session.h"

namespace rea {
namespace {

struct Data {
  std::string target;
  bool was_bound = false;
};
BOOST_DESCRIBE_STRUCT(Data, (), (target, was_bound))

struct CloseBinary : TargetName {
  // A member may have been named by the end of its path.
  std::string whole_name(Session& session, const Caller& caller) const {
    const TargetPath path = TargetPath::parse(target);
    try {
      return path.member.empty() ? path.canonical() : session.identify(path, caller).local_path;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::target_unavailable) throw;
      return path.canonical();
    }
  }

  Reply run(Session& session, const Request& request) const {
    const std::string name = whole_name(session, request.caller);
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
