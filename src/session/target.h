#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "domain/members.h"
#include "domain/provider.h"
#include "session/parameters.h"
#include "session/source.h"
#include "session/target_path.h"
#include "workspace/annotation_log.h"

namespace rea {

struct TargetName {
  std::string target;

  void declare(Parameters& parameters) { parameters.required("target", target, "Path, or PATH!MEMBER"); }
};

inline void declare_engine(Parameters& parameters, std::optional<std::string>& provider,
                           std::optional<LoadOptions>& load) {
  parameters.optional("provider", provider, "Engine id");
  parameters.optional("load", load, "{architecture,base,entry_points}");
}

struct TargetOptions {
  std::optional<std::string> provider;
  std::optional<LoadOptions> load;
  std::optional<std::string> sha256;

  void declare(Parameters& parameters) {
    declare_engine(parameters, provider, load);
    parameters.optional("sha256", sha256, "Expected digest");
  }
};

// A target with all that decides the answers about it.
struct Target {
  TargetPath path;
  Source source;
  MemberFacts facts;           // with its name in `source`
  bool shares_worker = false;  // with the rest of its container
  Subject subject;
  Provider provider;
  LoadOptions load;
  std::vector<FileVersion> debug_files;
  bool lacks_debug_file = false;  // one was found, and is unreadable or too large
  AnalysisProfile profile;

  AnnotationLog::Revision annotations;
  std::string index_key;  // as `key`, but for any annotations

  bool is_container() const { return facts.role == MemberRole::container; }
  // Names its worker.
  std::string key() const { return subject.digest.sha256 + profile.digest; }
  void set_annotations(AnnotationLog::Revision revision);
};

// What weakens every answer about it.
void declare_caveats(const Target& target, Grounds& grounds);

// The regular files that exist among `debug_paths`.
std::vector<FileVersion> find_debug_files(const TargetPath& path, std::span<const std::string> debug_paths);

}  // namespace rea
