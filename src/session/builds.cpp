#include "session/builds.h"

#include "base/parallel.h"

namespace rea {

ComparedBuilds compare_targets(Session& session, const Target& left, const Target& right, const Caller& caller) {
  ComparedBuilds compared;
  parallel_for(2, session.settings.jobs, [&](size_t side) {
    // Progress is told from one thread only.
    const Json print =
        session.ask_worker(side == 0 ? left : right, fingerprint_task, {}, side == 0 ? caller : Caller{caller.stop});
    (side == 0 ? compared.left : compared.right) = from_json<BuildPrint>(print);
  });
  caller.progress("matching functions");
  static_cast<BuildComparison&>(compared) = compare_builds(compared.left, compared.right, caller.stop);
  return compared;
}

}  // namespace rea
