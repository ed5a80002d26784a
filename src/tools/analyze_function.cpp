#include "domain/dossier.h"
#include "domain/function_comparison.h"
#include "domain/names.h"
#include "domain/positions.h"
#include "session/session.h"
#include "workspace/replay_log.h"

namespace rea {
namespace {

struct AnalyzeFunction : DossierQuery {
  std::string function;

  void declare(Parameters& parameters) {
    parameters.required("function", function, "Name, or an address in it");
    parameters.optional("facets", facets, "Default: all");
    parameters.optional("addresses", addresses, "Of each pseudocode line");
    parameters.optional("max_instructions", max_instructions, "To list", Bounds{1, INT32_MAX});
  }

  Answer<Dossier> run(const CodeModel& model) const {
    if (is_bytecode(model)) {
      if (auto declared = native_call_dossier(model, resolve(model, function))) return std::move(*declared);
    }
    const CodeIndex::Function& found = resolve_function(model, function);
    Answer<Dossier> answer = make_dossier(model, found, *this);
    answer.raw = portable_facets(model, found, answer.data);
    return answer;
  }
};

// They say again what the pseudocode says, in several times the tokens.
FirstPage first_page_rows(const JsonObject& arguments, const JsonObject& data) {
  if (!member(arguments, "facets").is_null() || member(data, "pseudocode").is_null() ||
      member(data, "assembly").is_null())
    return {};
  return {{"assembly", 0}, {"cfg", 0}};
}

// The cached dossier knows of no check, so one that cites a check is a record of its own.
Reply run_citing_check(Session& session, const Request& request) {
  Evidence dossier = session.analyze(request);
  const auto check =
      member(dossier.data(), "pseudocode").is_null() ? std::nullopt : find_pseudocode_check(session.store, dossier);
  if (!check) return first_page(std::move(dossier), request);
  Question question = dossier.question();
  question.links = {check->id()};
  Answer<Json> answer{dossier.grounds(), dossier.data(), member(dossier.record(), "raw_result")};
  JsonObject& function = answer.data.at("function").as_object();
  function["pseudocode_check"] = check->data().at("verdict");
  function["pseudocode_check_id"] = check->id();
  return first_page(session.record(question, std::move(answer)), request);
}

}  // namespace

Tool analyze_function_tool() {
  Tool tool = analysis_tool<AnalyzeFunction>(
      {.name = "analyze_function",
       .alias = "function",
       .description = "One function: C pseudocode, assembly, callers, callees, data references, strings and graph.",
       .manual =
           "A facet that was not observed is null, and `facet_availability` says why. Unless `facets` is given, "
           "the first page of text leaves the assembly and the graph to `next`; the record has them all. Why "
           "the pseudocode may not behave as the bytes do is among the gaps, and what it assumes among the "
           "limitations. `callees` include indirect calls that data flow resolves. `callers` are the functions "
           "that call or jump to it; `address_taken` lists where its address is stored or passed on, and then "
           "its callers are partial. For JavaScript the pseudocode is the source, reformatted if it is minified, and "
           "there is no assembly or graph. `function` may then be `FILE#NAME`, `FILE:LINE:COLUMN`, or a file for its "
           "top-level code. In a container, a P/Invoke or a JNI method gives the native function that it leads to.",
       .example = "/usr/bin/gzip main --facets pseudocode,strings"});
  tool.run = run_citing_check;
  tool.first_page_rows = first_page_rows;
  return tool;
}

}  // namespace rea
