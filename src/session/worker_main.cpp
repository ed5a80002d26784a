#include "session/worker_main.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "base/line_reader.h"
#include "domain/annotated_text.h"
#include "domain/bytecode_files.h"
#include "domain/fingerprints.h"
#include "domain/linked_programs.h"
#include "domain/names.h"
#include "domain/used_data.h"
#include "process/host.h"
#include "session/builds.h"
#include "session/opened_source.h"
#include "session/static_places.h"

namespace rea {
namespace {

class WorkerMain {
 public:
  WorkerMain(std::span<char*> words, std::span<const Tool> tools)
      : input_(STDIN_FILENO, longest_worker_line),
        workshop_(workshop_for(from_json<Opening>(parse_json(input_.next().value_or(""), "the opening")), words[0])),
        paths_(words.subspan(1)),
        tools_(tools),
        output_(dup(STDOUT_FILENO)) {
    // Whatever a library prints must not be taken for a reply.
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }

  [[noreturn]] void serve() {
    auto revision = std::make_shared<Revision>();
    while (const std::optional<std::string> line = input_.next()) {
      Json message = parse_json(*line, "a task");
      if (const Json& entries = member(message, "annotations"); entries.is_object())
        revision = std::make_shared<Revision>(entries.get_object());
      std::thread([this, revision, message = std::move(message)] { answer(message, *revision); }).detach();
    }
    std::_Exit(0);
  }

 private:
  // Some annotations, and the model under them once a task needs it.
  struct Revision {
    JsonObject annotations;
    std::unique_ptr<CodeModel> model;
  };

  Workshop workshop_for(const Opening& opening, const char* cache_folder) {
    return {opening, {cache_folder, opening.max_cache_bytes}, [this](std::string_view stage) {
              send({{"progress", stage}});
            }};
  }

  // By value, since a JsonObject becomes a Json by a copy unless it is moved.
  void send(JsonObject message) {
    const std::string line = json_text(std::move(message)) + '\n';
    const std::lock_guard lock(sending_);
    write_all(output_.get(), line);
  }

  void answer(const Json& message, Revision& revision) {
    try {
      JsonObject reply{{"id", message.at("id")}};
      const std::string_view task = text_of(message.at("task"));
      const Json& arguments = message.at("arguments");
      reply["result"] = workshop_.opening.program ? perform(task, arguments.as_object(), model_of(revision))
                                                  : perform(task, from_json<ContainerTask>(arguments));
      if (workshop_.opening.program) program_->keep_findings();
      send(std::move(reply));
    } catch (const std::exception&) {
      send({{"id", message.at("id")}, {"error", Error::current().to_json()}});
    }
  }

  const Tool& tool_named(std::string_view task) const {
    const auto tool = std::ranges::find(tools_, task, &Tool::name);
    if (tool == tools_.end()) throw Error(ErrorCode::internal_error, "no such task");
    return *tool;
  }

  static Json result_of(Answer<Json> answer) {
    JsonObject result{{"grounds", to_json<Grounds>(answer)}};
    result["data"] = std::move(answer.data);
    result["raw"] = std::move(answer.raw);
    return result;
  }

  Json perform(std::string_view task, const JsonObject& arguments, const CodeModel& model) const {
    if (task == load_task) return to_json(model.load_coverage());
    if (task == index_task) return model.index().functions().size();
    if (task == decompile_task) return decompile(from_json<SourceRequest>(arguments), model);
    if (task == locate_task) return to_json(resolve_function(model, text_of(arguments.at("function"))).entry);
    if (task == fingerprint_task) return to_json(fingerprint_build(model));
    if (task == used_data_task) return to_json(used_data(model, text_of(arguments.at("function"))));
    if (task == find_functions_task)
      return to_json(find_functions(model, from_json<std::vector<std::string>>(arguments.at("names"))));
    if (task == name_places_task)
      return to_json(name_places(model, from_json<std::vector<Address>>(arguments.at("addresses"))));
    Answer<Json> answer = tool_named(task).analyze(arguments, model);
    if (answer.authority != Authority::analyst_inference) declare_annotations(model.annotations(), answer);
    return result_of(std::move(answer));
  }

  Json perform(std::string_view name, const ContainerTask& task) {
    const JsonObject& arguments = task.arguments;
    if (!task.programs.empty() && task.programs[0].member == task.member)
      return perform(name, arguments, *source().model(task.programs[0], workshop_.opening.jobs));
    if (name == probe_task) return to_json(source().probe(task.member, from_json<LoadOptions>(arguments)));
    if (name == list_task) return Json(source().list_as_text(task.member));
    if (name == extract_task) {
      return to_json(source().extract(task.member, from_json<std::optional<std::string>>(arguments.at("pattern")),
                                      decoded_name(text_of(arguments.at("folder")))));
    }
    const std::unique_ptr<Artifact> artifact = source().artifact(task);
    if (name == find_task) return find(*artifact, text_of(arguments.at("name")), arguments.at("follows").as_bool());
    Answer<Json> answer = tool_named(name).analyze_artifact(arguments, *artifact);
    for (const MemberOpening& program : task.programs) {
      if (!program.annotations.empty()) declare_annotations(Annotations::from_entries(program.annotations), answer);
    }
    return result_of(std::move(answer));
  }

  static Json find(const Artifact& artifact, std::string_view text, bool follows_native_calls) {
    LinkedPrograms programs(artifact);
    const auto [program, name] = programs.find(text);
    if (follows_native_calls && holds_bytecode(programs.row(program))) {
      const auto model = programs.model(program);
      const Node named{program, model->index().destination(resolve(*model, name))};
      const Node defined = programs.definition_of(named).node;
      if (defined != named)
        return JsonObject{{"member", programs.row(defined.program).member}, {"address", hex(defined.address)}};
    }
    return JsonObject{{"member", programs.row(program).member}};
  }

  static Json decompile(const SourceRequest& request, const CodeModel& code) {
    const CodeIndex::Function* function = request.function ? &resolve_function(code, *request.function) : nullptr;
    const PseudocodeSource& usual = code.required_decompiler();
    const auto reduced = request.without_rules.empty()
                             ? nullptr
                             : code.program().open_decompiler(code.index(), code.annotations(), request.without_rules);
    const PseudocodeSource& source = reduced != nullptr ? *reduced : usual;
    const Json text(request.compilable ? source.compilable(function, code.jobs(), code.progress())
                                       : pseudocode_text(source, code.index(), function, request.addresses, code.jobs(),
                                                         code.progress()));
    const std::optional<std::string> names = analyst_names_in(text, code.annotations());
    return names ? Json(comment_line("note", *names).append(text_of(text))) : text;
  }

  FileVersion file(size_t number) const {
    FileVersion version = FileVersion::of_file_or_folder(paths_[number]);
    version.stamp = workshop_.opening.stamps.at(number);
    return version;
  }

  OpenedSource& source() {
    const std::lock_guard lock(opening_source_);
    return source_ ? *source_ : source_.emplace(workshop_, file(0));
  }

  const CodeModel& model_of(Revision& revision) {
    const std::lock_guard lock(opening_model_);
    if (program_ == nullptr) {
      std::vector<FileVersion> debug_files;
      for (size_t number = 1; number < paths_.size(); ++number) debug_files.push_back(file(number));
      // What was unpacked on the way to it is not kept.
      program_ =
          OpenedSource(workshop_, file(0)).open(*workshop_.opening.program, std::move(debug_files), workshop_.progress);
    }
    if (revision.model == nullptr) revision.model = program_->model(revision.annotations, workshop_.opening.jobs);
    return *revision.model;
  }

  LineReader input_;
  const Workshop workshop_;
  std::span<char*> paths_;
  std::span<const Tool> tools_;
  Descriptor output_;
  std::mutex sending_, opening_source_, opening_model_;
  std::optional<OpenedSource> source_;
  std::unique_ptr<OpenedProgram> program_;
};

}  // namespace

int run_worker(std::span<char*> words, std::span<const Tool> tools) {
  if (words.size() < 2) return 2;
  process::set_process_name("rea-worker");
  WorkerMain(words, tools).serve();
}

}  // namespace rea
