// rea-replay is a worker (session/worker_protocol.h) that has two tools. Nobody starts it but rea.

#include <cstdio>

#include "process/keeper.h"
#include "replay/tasks.h"
#include "session/worker_main.h"
#include "session/worker_protocol.h"

namespace rea::replay {
namespace {

// One task runs at a time, since each emulator reserves a gigabyte for the code that it translates.
std::mutex running;

const Subject& subject_of(const CodeModel& model) {
  static const Subject subject(model);
  return subject;
}

template <class Request, auto Task>
Answer<Json> perform(const JsonObject& arguments, const CodeModel& model) {
  const std::lock_guard lock(running);
  const Subject& subject = subject_of(model);
  subject.forget_task();
  return untyped(Task(subject, from_json<Request>(arguments)));
}

Tool task(std::string_view name, decltype(Tool::analyze) analyze) {
  Tool tool{{name}};
  tool.analyze = analyze;
  return tool;
}

}  // namespace
}  // namespace rea::replay

int main(int count, char** words) {
  using namespace rea;
  using namespace rea::replay;
  const std::string_view role = count > 1 ? words[1] : "";
  if (role == process::keeper_command) return process::run_keeper(words + 2);
  if (role == worker_command) {
    const std::array tools{task("emulate_function", perform<EmulationRequest, emulate>),
                           task("verify_reconstruction", perform<VerificationRequest, verify>)};
    return run_worker({words + 2, words + count}, tools);
  }
  (void)std::fputs("rea starts this program. Run: rea emulate-function --help\n", stderr);
  return 2;
}
