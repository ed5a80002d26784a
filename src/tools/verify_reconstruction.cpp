#include "domain/replay.h"
#include "session/session.h"
#include "workspace/pseudocode_checks.h"

namespace rea {
namespace {

struct VerifyReconstruction : VerificationRequest {
  void declare(Parameters& parameters) {
    parameters.required("function", function, "Name, or an address in it");
    parameters.optional("source", source, "C or C++ file, or its text; default: rea's pseudocode");
    parameters.optional("signature", signature, "C prototype; default: the source's");
    parameters.optional("cases", cases, "Argument lists, as emulate_function's");
    parameters.optional("max_cases", max_cases, "To generate", Bounds{0, 2'000'000});
    parameters.optional("seed", seed, "Of the inputs");
  }
};

Reply run(Session& session, const Request& request) {
  JsonObject asked = question_in(request.arguments);
  const Target target = session.target_of(request.arguments, asked, request.caller);
  VerificationRequest task = arguments_from<VerifyReconstruction>(asked);
  if (task.source) {
    std::error_code problem;
    task.source_is_text = task.source->contains('{') && !std::filesystem::exists(user_path(*task.source), problem);
    if (!task.source_is_text) task.source = user_path(*task.source);
  }
  const char* search_path = std::getenv("PATH");
  task.search_path = search_path != nullptr ? search_path : "/usr/local/bin:/usr/bin:/bin";

  Answer<Json> answer = session.ask_tool(target, *request.tool, to_json(task).as_object(), request.caller);
  const Evidence evidence = session.record(request.tool->name, std::move(asked), &target, std::move(answer));
  if (!task.source) note_pseudocode_check(session.store, evidence);
  return first_page(evidence, request);
}

}  // namespace

Tool verify_reconstruction_tool() {
  Tool tool{
      {.name = "verify_reconstruction",
       .description = "Compile your C for a function, and run both in an emulator on generated inputs: agrees, differs "
                      "(with a counterexample) or unknown.",
       .manual =
           "The source may use the target's functions and globals by the names that rea shows. Results, writes outside "
           "the "
           "frame and outward calls are compared, and cases on which the original faults count for nothing. `agrees` "
           "needs 80% of "
           "the blocks to have run, and is evidence, not proof. With no source it checks rea's own pseudocode, and "
           "analyze_function then cites the verdict. It needs a compiler for the target on PATH. docs/replay.md has "
           "the rest.",
       .example = "/usr/bin/true main --max-cases 200",
       .effects = {.launches_process = true}},
      parameters_of<TargetName, VerifyReconstruction, TargetOptions, Paging>(),
      schema_of<Verification>,
      run};
  tool.emulates = true;
  return tool;
}

}  // namespace rea
