#pragma once

#include "session/activities.h"
#include "session/tool.h"
#include "session/worker_pool.h"
#include "workspace/bindings.h"
#include "workspace/cache.h"
#include "workspace/snapshot.h"
#include "workspace/store.h"
#include "workspace/unknown_ledger.h"

namespace rea {

// All that one process knows between calls. Making one touches no file but a snapshot. Threads may share it.
class Session {
 public:
  explicit Session(Settings settings);

  // For adapters. With `patience`, work that takes longer goes on, and the same call picks it up.
  Reply call(const Tool& tool, const Json& arguments, Medium medium, const Caller& caller,
             std::optional<std::chrono::milliseconds> patience = std::nullopt);

  // Plain C, which is no Evidence. `arguments` are checked, and hold those of TargetName and TargetOptions.
  std::string decompile(const JsonObject& arguments, const SourceRequest& request, const Caller& caller);

  // For tools.
  Target resolve(const TargetPath& path, const TargetOptions& options, const Caller& caller);
  // From the arguments that tools share. In a container it is the program that `question` is about, and the member
  // is taken out of each MEMBER#FUNCTION there.
  Target target_of(const JsonObject& arguments, JsonObject& question, const Caller& caller);
  Target target_of(const TargetPath& path, const TargetOptions& options, JsonObject& question, const Caller& caller);
  // Gives a target whose file and facts are known all the rest.
  void complete(Target& target, const Caller& caller);
  // With `tool`, the worker is the one that it would have.
  Json ask_worker(const Target& target, std::string_view task, const JsonObject& arguments, const Caller& caller,
                  const Tool* tool = nullptr);
  // Runs a tool's own part in the worker.
  Answer<Json> ask_tool(const Target& target, const Tool& tool, const JsonObject& arguments, const Caller& caller);
  // The digest of a file or a member, which rea need not be able to analyse.
  Subject identify(const TargetPath& path, const Caller& caller);

  // From the cache, or from the target's worker.
  Evidence analyze(const Request& request);

  // With no target it is put to rea itself.
  static Question question(std::string_view operation, JsonObject parameters, const Target* target = nullptr);
  // From the snapshot, the cache or else `work`, which is always done if the answer may change.
  Evidence recall(const Question& question, bool may_change, const std::function<Answer<Json>()>& work);
  // Seals and retains an answer.
  Evidence record(const Question& question, Answer<Json> answer);
  Evidence record(std::string_view operation, JsonObject parameters, const Target* target, Answer<Json> answer);

  const Settings settings;
  const Cache cache;
  Store store;
  AnnotationLog annotations{store};
  UnknownLedger unknowns{store};
  Bindings bindings;
  WorkerPool workers;
  Activities activities;  // last, because its threads use the rest

 private:
  const std::unique_ptr<Snapshot> snapshot_;

  WorkerSpec spec_of(const Target& target);
  Target target_named(const TargetPath& path, const TargetOptions& options, const JsonObject& question,
                      const Caller& caller);
  Target program_in(const Target& container, TargetOptions options, JsonObject& question, const Caller& caller);
};

// What is left when the arguments that name the target and shape the reply are taken out.
JsonObject question_in(const JsonObject& arguments);

// The first page of `evidence`, as the request asks.
Reply first_page(Evidence evidence, const Request& request);

}  // namespace rea
