#pragma once

#include <sys/types.h>

#include <set>

#include "process/recorder.h"

namespace rea::process {

// "SIGSEGV"
std::string signal_name(int number);

// The recorder's view of a program and all that it starts. Polling /proc would miss most children, which live for a
// millisecond, so they are traced. They stop only at a fork, an exec or a signal.
class Descendants {
 public:
  // `root` has not yet started the program. The system may refuse to let it be followed.
  Descendants(pid_t root, bool follows);

  // Takes note of all that has happened, and lets the processes go on.
  void take_events();

  bool are_all_gone() const { return are_all_gone_; }
  bool are_too_many() const { return tasks_.size() > most_live_tasks; }
  const ProcessEnd& root_outcome() const { return root_outcome_; }
  void write_to(Recording& recording) const;

 private:
  void adopt(pid_t task);
  void note_program(pid_t process);
  void note_end(pid_t task, int status);
  void resume(pid_t task, int status);
  uint64_t add_row(ChildProcess row);
  ChildProcess* row_of(pid_t process);

  pid_t root_;
  bool is_following_;
  bool has_started_ = false, are_all_gone_ = false;
  ProcessEnd root_outcome_;
  std::set<pid_t> tasks_;        // processes and threads
  std::set<pid_t> unannounced_;  // met before their parent told of them
  std::map<pid_t, uint64_t> numbers_;
  std::vector<ChildProcess> rows_;
  uint64_t count_ = 0;
};

}  // namespace rea::process
