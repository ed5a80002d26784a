#include "domain/function_comparison.h"
#include "session/session.h"
#include "tools/catalogue.h"

namespace rea {
namespace {

struct CompareFunctions {
  std::string left, right;
  std::optional<std::string> provider;
  std::optional<LoadOptions> load;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("left", left, "TARGET#FUNCTION, or an analyze_function Evidence id");
    parameters.required("right", right, "Likewise");
    declare_engine(parameters, provider, load);
    paging.declare(parameters);
  }

  // A # may also be part of a file's name or of a function's, so the first that follows a file is taken.
  static size_t end_of_target(std::string_view side) {
    for (size_t mark = side.find('#'); mark != std::string_view::npos; mark = side.find('#', mark + 1)) {
      if (std::error_code problem; std::filesystem::exists(TargetPath::parse(side.substr(0, mark)).file, problem))
        return mark;
    }
    return side.find('#');
  }

  Evidence dossier_of(Session& session, const Request& request, std::string_view side) const {
    const size_t mark = end_of_target(side);
    if (mark == std::string_view::npos && !trimmed(side).starts_with("ev_"))
      throw Error(ErrorCode::invalid_request, in_quotes(side) + " names no function",
                  "Give TARGET#FUNCTION, or an Evidence id.");
    if (mark == std::string_view::npos) return session.store.viewed(session.store.get(side));
    const Tool& tool = *find_tool("analyze_function");
    const JsonObject arguments{{"target", side.substr(0, mark)},
                               {"function", side.substr(mark + 1)},
                               {"provider", to_json(provider)},
                               {"load", to_json(load)}};
    return session.analyze({&tool, checked_arguments(tool.parameters, arguments), request.medium, request.caller});
  }

  Reply run(Session& session, const Request& request) const {
    const Evidence one = dossier_of(session, request, left);
    const Evidence other = dossier_of(session, request, right);
    Question question =
        Session::question(request.tool->name, {{"left", one.id()},
                                               {"right", other.id()},
                                               {"subjects", JsonArray{one.subject_sha256(), other.subject_sha256()}}});
    question.subject = other.question().subject;
    question.links = {one.id(), other.id()};
    return first_page(session.record(question, untyped(compare_dossiers(one, other))), request);
  }
};

}  // namespace

Tool compare_functions_tool() {
  Tool tool = session_tool<CompareFunctions, FunctionComparison>(
      {.name = "compare_functions",
       .description = "Compare two functions facet by facet, with a diff. Blind to moved addresses, not to a changed "
                      "constant or string.",
       .manual =
           "`status` is that of the assembly, with the strings, constants and tables that it refers to. A facet that "
           "either side did not observe is `unknown`, with null counts. So is one in which an unnamed callee or "
           "caller differs, since only compare_artifacts can tell whether it is the same function. Variables with no "
           "name are told apart by their order of use and their initial values. With two ids, neither file need exist. "
           "JavaScript is compared as source, blind to spacing and to the names that a minifier chooses. "
           "Two providers' dossiers of one file are compared by address, which shows where the engines disagree.",
       .example = "'/usr/bin/true#main' '/usr/bin/false#main'"});
  tool.takes_snapshot = true;
  return tool;
}

}  // namespace rea
