#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "domain/provider.h"
#include "providers/builtin/probe.h"
#include "session/parameters.h"
#include "workspace/annotation_log.h"

namespace rea {

struct TargetName {
  std::string target;

  void declare(Parameters& parameters) { parameters.required("target", target, "File path"); }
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

// "app!arm64": a file, and the members to descend through.
struct TargetPath {
  std::filesystem::path given;  // absolute, with its links as the caller named them
  std::filesystem::path file;   // canonical
  std::vector<std::string> members;

  // A file whose own name holds a ! wins over a member. The file need not exist.
  static TargetPath parse(std::string_view target);

  std::string canonical() const;
  std::string name() const;
};

// A target with all that decides the answers about it.
struct Target {
  TargetPath path;
  FileVersion file;
  Probe probe;
  Subject subject;
  Provider provider;
  LoadOptions load;
  std::vector<FileVersion> debug_files;
  bool lacks_debug_file = false;  // one was found, and is unreadable or too large
  AnalysisProfile profile;

  AnnotationLog::Revision annotations;
  std::string index_key;  // as `key`, but for any annotations

  // Names its worker.
  std::string key() const { return subject.digest.sha256 + profile.digest; }
  void set_annotations(AnnotationLog::Revision revision);
};

// What weakens every answer about it.
void declare_caveats(const Target& target, Grounds& grounds);

// The regular files that exist among `probe.debug_paths`.
std::vector<FileVersion> find_debug_files(const TargetPath& path, const Probe& probe);

}  // namespace rea
