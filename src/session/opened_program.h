#pragma once

#include <mutex>

#include "containers/content.h"
#include "domain/code_model.h"
#include "domain/findings.h"
#include "session/worker_protocol.h"
#include "workspace/cache.h"

namespace rea {

// What all the work of one worker shares.
struct Workshop {
  Opening opening;
  Cache cache;
  Progress progress;
};

// One program in a worker, which outlives every model that is made of it. Threads may share it.
class OpenedProgram {
 public:
  // `origin` is the file that `content` comes from.
  OpenedProgram(const Workshop& workshop, const ProgramOpening& opening, containers::Content content,
                FileVersion origin, std::vector<FileVersion> debug_files, Progress progress);

  std::unique_ptr<CodeModel> model(const JsonObject& annotations, unsigned jobs);
  // Puts in the cache what the decompilers of its models have found since the last call.
  void keep_findings();

 private:
  std::shared_ptr<Findings> open_findings(const Annotations& annotations);
  CodeIndex index_of(const Program& program, const Annotations& annotations, unsigned jobs);
  CodeIndex cached_index(const Program& program, const Annotations& annotations, const std::string& key, unsigned jobs);

  const Workshop& workshop_;
  const std::string index_key_;
  const Progress progress_;
  const containers::Content content_;
  std::vector<FileVersion> versions_;
  std::vector<MappedFile> debug_files_;
  std::shared_ptr<const Program> program_;
  std::mutex indexing_, keeping_;
  std::vector<std::pair<std::string, std::weak_ptr<Findings>>> findings_;  // and the key of each
  std::optional<std::pair<std::string, CodeIndex>> last_index_;  // a batch of edits makes several models of it
};

}  // namespace rea
