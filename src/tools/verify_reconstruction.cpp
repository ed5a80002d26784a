#include "domain/replay.h"
#include "session/session.h"
#include "workspace/replay_log.h"

namespace rea {
namespace {

struct VerifyReconstruction : VerificationRequest {
  void declare(Parameters& parameters) {
    parameters.required("function", function, "Name, or an address in it");
    parameters.optional("source", source, "C or C++ file, or its text; default: the pseudocode");
    parameters.optional("signature", signature, "C prototype; default: the source's");
    parameters.optional("cases", cases, "Argument lists, as emulate_function's");
    parameters.optional("max_cases", max_cases, "To generate", Bounds{0, 2'000'000});
    parameters.optional("seed", seed, "Of the inputs");
  }
};

// A source that has been mended is tried first where earlier ones failed.
void add_earlier_counterexamples(Session& session, const Request& request, const Target& target,
                                 VerificationRequest& task, Question& question) {
  constexpr uint64_t most = 16;
  const Address entry = from_json<Address>(
      session.ask_worker(target, locate_task, {{"function", task.function}}, request.caller, request.tool));
  for (const Evidence& record : find_refutations(session.store, target.subject.digest.sha256, entry, most))
    task.earlier_counterexamples.push_back(to_json(from_json<RunInputs>(record.data().at("counterexample"))));
  std::ranges::sort(task.earlier_counterexamples, {}, json_text);
  task.earlier_counterexamples.erase(std::ranges::unique(task.earlier_counterexamples).begin(),
                                     task.earlier_counterexamples.end());
  if (!task.earlier_counterexamples.empty())
    question.parameters["earlier_counterexamples"] = to_json(task.earlier_counterexamples);
}

Reply run(Session& session, const Request& request) {
  // Whichever provider the code came from, it is builtin that loads the original.
  JsonObject asked = question_in(request.arguments), own_arguments = request.arguments, unused = asked;
  own_arguments["provider"] = "builtin";
  const Target loaded = session.target_of(own_arguments, asked, request.caller);
  VerificationRequest task = arguments_from<VerifyReconstruction>(asked);
  if (task.signature && !task.source)
    throw Error(ErrorCode::invalid_request, "a signature needs a source",
                "To give the pseudocode a prototype, use annotate.");
  const Target author = task.source ? loaded : session.target_of(request.arguments, unused, request.caller);
  Question question = Session::question(request.tool->name, asked, &author);
  if (task.source) {
    std::error_code problem;
    task.source_is_text = task.source->contains('{') && !std::filesystem::exists(user_path(*task.source), problem);
    if (!task.source_is_text) task.source = user_path(*task.source);
    add_earlier_counterexamples(session, request, loaded, task, question);
  } else {
    task.checked = Checked::pseudocode;
    task.source_is_text = author.provider.setup.has_value();
    if (task.source_is_text)
      task.source = text_of(session.ask_worker(author, decompile_task,
                                               to_json(SourceRequest{task.function}).as_object(), request.caller));
  }
  const char* search_path = std::getenv("PATH");
  task.search_path = search_path != nullptr ? search_path : "/usr/local/bin:/usr/bin:/bin";

  Answer<Json> answer = session.ask_tool(loaded, *request.tool, to_json(task).as_object(), request.caller);
  declare_caveats(author, answer);
  const Evidence evidence = session.record(question, std::move(answer));
  note_replay(session.store, evidence);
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
