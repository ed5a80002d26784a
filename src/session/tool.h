#pragma once

// A tool is a struct of its arguments with a `declare` and a `run`, and one call of a function below.

#include <string_view>
#include <vector>

#include "domain/artifact.h"
#include "session/caller.h"
#include "session/reply.h"
#include "session/target.h"

namespace rea {

class Session;
struct Tool;

// Recording Evidence and caching are not effects.
struct Effects {
  bool writes_files = false;
  bool launches_process = false;
  bool uses_network = false;
  bool runs_foreign_code = false;
  bool changes_device = false;
  bool discards_data = false;
};
BOOST_DESCRIBE_STRUCT(Effects, (),
                      (writes_files, launches_process, uses_network, runs_foreign_code, changes_device, discards_data))

// What `rea mcp --allow` must name for a tool to be listed.
BOOST_DEFINE_ENUM_CLASS(Permission, runtime, device)

struct Request {
  const Tool* tool;
  JsonObject arguments;  // checked
  Medium medium;
  Caller caller;
};

struct ToolInfo {
  std::string_view name;
  std::string_view alias;        // a second command name
  std::string_view description;  // every model that lists the tools pays for each word
  std::string_view manual;       // the rest, for help and the reference page
  std::string_view example;      // the words after the command
  Effects effects;
  std::vector<Permission> allowed_by;  // any one of them; empty for a tool that is always listed
  // Turn this off only for a tool whose results and errors were checked to hold no text from a target.
  bool returns_target_content = true;
};

struct Tool : ToolInfo {
  std::vector<Parameter> parameters;
  JsonObject (*data_schema)() = nullptr;
  Reply (*run)(Session& session, const Request& request) = nullptr;

  // What it does in a worker: with one program, and with a whole container. With only the second, it takes any file.
  Answer<Json> (*analyze)(const JsonObject& arguments, const CodeModel& model) = nullptr;
  Answer<Json> (*analyze_artifact)(const JsonObject& arguments, const Artifact& artifact) = nullptr;
  // What the server adds to the worker's data before it is sealed.
  void (*amend)(Json& data, const Target& target) = nullptr;
  FirstPage (*first_page_rows)(const JsonObject& arguments, const JsonObject& data) = nullptr;
  bool takes_snapshot = false;
  bool takes_scripts = false;    // a container stands for its scripts, whatever other programs it has
  bool takes_captures = false;   // as a whole, with no program in it
  bool reads_any_bytes = false;  // it needs no code, so a capture or a code cache may be loaded as raw data
  bool emulates = false;         // its worker is the executable that links the emulator

  // "trace-call-path"
  std::string command() const;
};

template <class Data>
Answer<Json> untyped(const Answer<Data>& answer) {
  return {static_cast<const Grounds&>(answer), to_json(answer.data), answer.raw};
}

Reply run_analysis(Session& session, const Request& request);

template <class Call, class Subject>
Answer<Json> run_in_worker(const JsonObject& arguments, const Subject& subject) {
  return untyped(arguments_from<Call>(arguments).run(subject));
}

// `Answer<Data> Call::run(const CodeModel&) const` runs in the target's worker. Naming the target, choosing the
// provider, caching, the Evidence and paging are done for it. A second `run` may take an Artifact.
template <class Call>
Tool analysis_tool(const ToolInfo& info) {
  using Data = decltype(std::declval<Call>().run(std::declval<CodeModel>()).data);
  Tool tool{info, parameters_of<TargetName, Call, TargetOptions, Paging>(), schema_of<Data>, run_analysis,
            run_in_worker<Call, CodeModel>};
  if constexpr (requires(Call call, const Artifact& artifact) { call.run(artifact); })
    tool.analyze_artifact = run_in_worker<Call, Artifact>;
  tool.takes_snapshot = true;
  return tool;
}

// `Reply Call::run(Session&, const Request&) const` runs in the server, and must not parse a target.
template <class Call, class Data>
Tool session_tool(const ToolInfo& info) {
  return {info, parameters_of<Call>(), schema_of<Data>, [](Session& session, const Request& request) {
            return arguments_from<Call>(request.arguments).run(session, request);
          }};
}

// Name, description, input schema and annotations, as MCP lists a tool.
JsonObject tool_listing(const Tool& tool, bool with_output_schema);

}  // namespace rea
