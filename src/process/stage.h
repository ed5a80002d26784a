#pragma once

// Where foreign code is run: a private working folder, a clean environment and, with bubblewrap, a sandbox.

#include "process/owned_process.h"

namespace rea::process {

struct StageRequest {
  std::optional<std::string> bubblewrap;  // its path
  bool network = false;
  std::vector<std::filesystem::path> writable;
  std::map<std::string, std::string> variables;
};

class Stage {
 public:
  // Tries the sandbox first, so that `isolation` is what will really be obtained.
  explicit Stage(StageRequest request);

  // The program's own: its working folder, which is also its HOME.
  const std::filesystem::path& work() const { return work_; }
  // For the files of whatever watches it. Both are writable in the sandbox, and go with the process.
  const std::filesystem::path& scratch() const { return scratch_; }
  // The whole environment that the program is to have. It is not given to `command`.
  const std::map<std::string, std::string>& variables() const { return request_.variables; }

  // What the sandbox shows as /dev/shm.
  std::filesystem::path shared_memory() const { return root_ / "shm"; }
  const std::vector<std::filesystem::path>& writable() const { return request_.writable; }

  // Runs `command` in the sandbox, once. It starts in the parent of both folders.
  // With `is_init` it is process 1 there: nothing else in the sandbox can signal it, and it must reap orphans.
  std::unique_ptr<OwnedProcess> start(Command command, bool is_init = false);

  // "bubblewrap: no network, read-only host", or "none".
  std::string isolation() const;
  // Why there is no sandbox, if there is none.
  const std::optional<std::string>& no_sandbox() const { return no_sandbox_; }

 private:
  std::vector<std::string> sandbox_words(bool is_init) const;

  StageRequest request_;
  PrivateFolder folder_;
  std::filesystem::path root_, work_, scratch_;
  std::optional<std::string> no_sandbox_;
};

}  // namespace rea::process
