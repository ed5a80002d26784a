#include "domain/application_map.h"
#include "session/tool.h"

namespace rea {
namespace {

struct AnalyzeJavascriptApplication {
  using Data = std::variant<ApplicationMap, ModuleView>;

  std::optional<std::string> module;

  void declare(Parameters& parameters) { parameters.optional("module", module, "Show this one alone"); }

  Answer<Data> run(const CodeModel& model) const { return answer_for(model, nullptr); }

  Answer<Data> run(const Artifact& artifact) const {
    const std::optional<MemberFacts>& scripts = artifact.listing().scripts;
    if (!scripts)
      throw Error(ErrorCode::unsupported_target, "the target holds no JavaScript",
                  "inspect_artifact lists what it holds.");
    Answer<Data> answer = answer_for(*artifact.open(*scripts, artifact.jobs()), &artifact);
    for (const std::string& gap : artifact.listing().coverage().gaps) answer.coverage.add_gap(gap);
    return answer;
  }

  Answer<Data> answer_for(const CodeModel& model, const Artifact* artifact) const {
    const ApplicationLayout layout(model);
    const auto widened = [](auto answer) {
      return Answer<Data>{static_cast<const Grounds&>(answer), std::move(answer.data)};
    };
    return module ? widened(view_module(layout, *module)) : widened(map_application(layout, artifact));
  }
};

}  // namespace

Tool analyze_javascript_application_tool() {
  Tool tool = analysis_tool<AnalyzeJavascriptApplication>(
      {.name = "analyze_javascript_application",
       .description = "Map a JavaScript, Electron or extension app: processes, bridges, IPC, endpoints, storage, "
                      "add-ons, modules.",
       .manual =
           "The target is a script, a page, or a folder or archive that has some. No code is run. `processes` start "
           "at the manifest's entries, windows, workers and forks, and follow imports. A bridge has `functions` "
           "unless its function has the name that is exposed. A channel has one row for each interface that listens "
           "on it. `unpaired` are ends with no other end, and `unresolved` those whose channel is not known; `${?}` "
           "is a part of a name that is not. A site is a function and a position, which is in the original source if "
           "a map says. A row has its first 6 sites, and a total if there are more. A module's `origin` is unknown "
           "where a bundler left no path. Third-party code is summed up in `packages`, and its uses are in "
           "`third_party_uses`, but windows, bridges, IPC and add-ons are always listed. `module` takes a name from "
           "`modules`, a file, a package, a function or an address, and gives the module's functions as `items`, its "
           "exports, imports, importers and uses, and its `source` where a source map holds it.",
       .example = "resources/app"});
  tool.first_page_rows = [](const JsonObject& /*arguments*/, const JsonObject& /*data*/) {
    return FirstPage{{"modules", 10}, {"packages", 8}, {"third_party_uses", 0}};
  };
  return tool;
}

}  // namespace rea
