#pragma once

#include "base/file.h"
#include "domain/capture.h"
#include "process/stage.h"

namespace rea::process {

struct ChangedFile {
  FileChange row;
  std::filesystem::path place;
  std::optional<Written> content;  // of a regular file that is there
};

// Compares folders with how they were, so it knows nothing of a file that came and went between.
// It follows no link, and opens only regular files.
class FileWatch {
 public:
  FileWatch(const Stage& stage, std::stop_token stop);

  // Of all that the working folder held at first.
  std::string first_digest() const;
  // Call it once nothing can write there any more.
  std::vector<ChangedFile> changes();
  const std::optional<std::string>& gap() const { return gap_; }

 private:
  struct State {
    FileVersion version;
    uint32_t mode = 0;
    uint64_t links = 0;
    std::optional<std::string> identity;  // the digest of a file, or the target of a link
  };
  using States = std::map<std::string, State>;

  States scan();
  void identify(State& state, uint64_t& budget) const;
  ChangedFile described(const std::string& name, FileEvent event, const State& state, uint64_t& budget);

  const Stage& stage_;
  std::stop_token stop_;
  std::optional<std::string> gap_;
  States before_;
};

}  // namespace rea::process
