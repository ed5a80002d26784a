#pragma once

#include "session/activities.h"
#include "session/tool.h"
#include "session/worker_pool.h"
#include "workspace/bindings.h"
#include "workspace/cache.h"
#include "workspace/store.h"

namespace rea {

// All that one process knows between calls. Making one touches no file. Threads may share it.
class Session {
 public:
  explicit Session(Settings settings);

  // For adapters. With `patience`, work that takes longer goes on, and the same call picks it up.
  Reply call(const Tool& tool, const Json& arguments, Medium medium, const Caller& caller,
             std::optional<std::chrono::milliseconds> patience = std::nullopt);

  // Plain C, which is no Evidence. `arguments` are those of TargetName and TargetOptions, not yet checked.
  std::string decompile(const Json& arguments, const SourceRequest& request, const Caller& caller);

  // For tools. A container is given with no provider chosen for its members.
  Target resolve(const TargetPath& path, const TargetOptions& options, const Caller& caller);
  Json ask_worker(const Target& target, std::string_view task, const JsonObject& arguments, const Caller& caller);
  // From the cache, or from the target's worker.
  Evidence analyze(const Request& request);
  // Seals and retains an answer. With no target it is about rea itself.
  Evidence record(std::string_view operation, JsonObject parameters, const Target* target, Answer<Json> answer);

  const Settings settings;
  const Cache cache;
  Store store;
  Bindings bindings;
  WorkerPool workers;
  Activities activities;  // last, because its threads use the rest

 private:
  // Takes the member out of each MEMBER#FUNCTION in `question`.
  Target target_of(const JsonObject& arguments, JsonObject& question, const Caller& caller);
  std::string digest_of(const FileVersion& file, const Caller& caller) const;
  Probe probe_of(const Target& target, const std::string& file_digest, const Caller& caller);
};

// The first page of `evidence`, as the request asks.
Reply first_page(Evidence evidence, const Request& request);

// Throws `ambiguous`, naming the members, if the target is a container.
void require_program(const Target& target);

}  // namespace rea
