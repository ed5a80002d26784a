#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "process/private_folder.h"
#include "process/waiting.h"

namespace rea::process {

// This very build, even after its file was replaced on disk.
inline constexpr const char* own_executable = "/proc/self/exe";

struct Command {
  std::vector<std::string> words;  // the program, then its arguments; no shell reads them
  // Added to PATH, LANG, and HOME and TMPDIR (the private folder). Nothing else is inherited.
  std::map<std::string, std::string> environment;
  uint64_t memory_limit = 0;   // in bytes for each process; zero is none
  bool merges_errors = false;  // its standard error is read as part of its output
};

struct Exit {
  bool by_signal = false;
  int number = 0;

  // "exit status 3" or "signal 11 (Segmentation fault)"
  std::string describe() const;
};

// A child in its own process group and private folder. Neither it, its descendants nor the folder outlive
// this object or this process, however that ends. One thread may read while another writes or kills.
class OwnedProcess {
 public:
  // Throws `provider_unavailable` if the program cannot be started.
  explicit OwnedProcess(const Command& command, PrivateFolder folder = {});
  ~OwnedProcess();

  // Each of these throws `provider_timeout` at its deadline.
  // False if the child no longer reads its input.
  bool write(std::string_view input, Deadline deadline);
  // Zero at the end of its output.
  size_t read(std::span<char> buffer, Deadline deadline);
  // Returns when the child and all its descendants are gone.
  Exit wait(Deadline deadline);

  void close_input();
  void kill();
  // Ends everything and removes the folder. After `cleanup_incomplete` it is all still owned: call it again.
  void release();

  // The last few kilobytes of its standard error, as far as `read` and `wait` have taken it.
  const std::string& error_tail() const { return error_tail_; }
  const std::filesystem::path& folder() const { return folder_.path(); }
  uint64_t resident_bytes(bool with_descendants = false) const;

 private:
  void await(int descriptor, Deadline deadline);
  bool take_errors();

  PrivateFolder folder_;
  std::string program_;
  Descriptor input_, output_, errors_, control_;
  pid_t keeper_ = 0;
  pid_t child_ = 0;  // only ever measured: the keeper does the signalling
  std::optional<Exit> exit_;
  std::string error_tail_;
};

}  // namespace rea::process
