#include "domain/capture_comparison.h"
#include "session/session.h"

namespace rea {
namespace {

struct CompareCaptures {
  std::string left, right;
  std::vector<Dimension> dimensions;
  Normalization rules{{RunVariable::paths, RunVariable::times}};
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("left", left, "Evidence id");
    parameters.required("right", right, "Likewise");
    parameters.optional("dimensions", dimensions, "Default all");
    parameters.optional("normalize", rules.variables, "Default both");
    parameters.optional("ignore", rules.ignored, "Regexes");
    paging.declare(parameters);
  }

  Reply run(Session& session, const Request& request) const {
    const Evidence one = session.store.viewed(session.store.get(left));
    const Evidence other = session.store.viewed(session.store.get(right));
    const Answer<CaptureComparison> answer = compare_captures(one, other, dimensions, rules);
    Question question = Session::question(request.tool->name, question_in(request.arguments));
    question.parameters["left"] = one.id();
    question.parameters["right"] = other.id();
    question.parameters["subjects"] = JsonArray{one.subject_sha256(), other.subject_sha256()};
    question.parameters["scenario"] = json_digest(member(one.record().at("raw_result"), "scenario"));
    question.subject = other.question().subject;
    question.links = {one.id(), other.id()};
    return first_page(session.record(question, untyped(answer)), request);
  }
};

}  // namespace

Tool compare_captures_tool() {
  return session_tool<CompareCaptures, CaptureComparison>(
      {.name = capture_comparison_tool,
       .description = "Compare two capture_process runs: each dimension, and the first divergence.",
       .manual =
           "It runs nothing. `paths` are the run's private folder and the program's own path and name, and `times` "
           "are readings of the clock that fall within the run. `--normalize '[]'` compares exactly. What `ignore` "
           "matches, line by line, is left out too. Each rule that was needed is stated as a limitation. A run "
           "that was cut short can show a change, but is never `unchanged`. Children are compared in any order.",
       .example = "ev_5c0e91d2a7b4 ev_e83f6a10c95d --dimensions stdout,exit"});
}

}  // namespace rea
