#pragma once

#include "session/session.h"

namespace rea::report {

// Puts new questions to the file that a record is about, if those very bytes are still at hand. It starts no engine
// but the built-in one, and retains nothing.
class Rereader {
 public:
  Rereader(Session& session, const Caller& caller) : session_(session), caller_(caller) {}

  // For a file that may have moved since it was analysed.
  void locate(const Subject& subject) { paths_[subject.digest.sha256] = subject.local_path; }

  enum class Annotated : uint8_t { now, then };
  // Throws if the file is gone or has changed.
  Target target_of(const Evidence& record, Annotated when);
  Evidence ask(const Target& target, std::string_view tool, JsonObject arguments);
  // With every facet, and the addresses of each line.
  Evidence dossier(const Target& target, std::string_view function);

 private:
  Session& session_;
  const Caller& caller_;
  std::map<std::string, std::string> paths_;
};

}  // namespace rea::report
