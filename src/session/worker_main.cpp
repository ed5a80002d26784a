#include "session/worker_main.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "base/line_reader.h"
#include "domain/annotated_text.h"
#include "domain/fingerprints.h"
#include "domain/names.h"
#include "process/host.h"
#include "session/worker_protocol.h"
#include "workspace/cache.h"
#include "workspace/registry.h"

namespace rea {
namespace {

class WorkerMain {
 public:
  WorkerMain(std::span<char*> words, std::span<const Tool> tools)
      : input_(STDIN_FILENO, longest_worker_line),
        opening_(from_json<Opening>(parse_json(input_.next().value_or(""), "the opening"))),
        cache_(words[0], opening_.max_cache_bytes),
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
    std::optional<CodeModel> model;
  };

  void send(const JsonObject& message) {
    const std::string line = json_text(message) + '\n';
    const std::lock_guard lock(sending_);
    write_all(output_.get(), line);
  }

  void answer(const Json& message, Revision& revision) {
    JsonObject reply{{"id", message.at("id")}};
    try {
      reply["result"] = perform(text_of(message.at("task")), message.at("arguments").as_object(), revision);
      send(reply);
    } catch (const std::exception&) {
      reply.erase("result");
      reply["error"] = Error::current().to_json();
      send(reply);
    }
  }

  Json perform(std::string_view task, const JsonObject& arguments, Revision& revision) {
    const auto model = [&]() -> const CodeModel& { return model_of(revision); };
    if (task == probe_task) return to_json(probe(files().front().bytes(), opening_.members, opening_.load));
    if (task == load_task) return to_json(model().load_coverage());
    if (task == index_task) return model().index().functions().size();
    if (task == decompile_task) return decompile(from_json<SourceRequest>(arguments), model());
    if (task == locate_task) return to_json(resolve_function(model(), text_of(arguments.at("function"))).entry);
    if (task == fingerprint_task) return to_json(fingerprint_build(model()));
    const auto tool = std::ranges::find(tools_, task, &Tool::name);
    if (tool == tools_.end() || tool->analyze == nullptr) throw Error(ErrorCode::internal_error, "no such task");
    Answer<Json> answer = tool->analyze(arguments, model());
    if (answer.authority != Authority::analyst_inference) declare_annotations(model().annotations(), answer);
    JsonObject result{{"grounds", to_json<Grounds>(answer)}};
    result["data"] = std::move(answer.data);
    result["raw"] = std::move(answer.raw);
    return result;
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

  const std::vector<MappedFile>& files() {
    const std::lock_guard lock(opening_files_);
    for (size_t next = files_.size(); next < paths_.size(); ++next) {
      FileVersion version = FileVersion::of(paths_[next]);
      version.stamp = opening_.stamps.at(next);
      files_.emplace_back(version);
      versions_.push_back(std::move(version));
    }
    return files_;
  }

  const CodeModel& model_of(Revision& revision) {
    const std::lock_guard lock(opening_model_);
    if (program_ == nullptr) {
      ProgramInput input{
          member_bytes(files().front().bytes(), opening_.members), opening_.load, {}, opening_.setup, progress_};
      for (const MappedFile& file : std::span(files()).subspan(1)) input.debug_files.push_back(file.bytes());
      program_ = open_program(opening_.provider, input);
    }
    if (!revision.model) {
      const auto make_index = [this](const Program& program, const Annotations& annotations) {
        return index_of(program, annotations);
      };
      revision.model.emplace(program_, Annotations::from_entries(revision.annotations), make_index, opening_.jobs,
                             progress_);
    }
    return *revision.model;
  }

  CodeIndex index_of(const Program& program, const Annotations& annotations) {
    std::string key = opening_.index_key;
    for (const auto& [address, repair] : annotations.repairs()) key += hex(address) + json_text(to_json(repair));
    const std::lock_guard lock(indexing_);
    if (last_index_ && last_index_->first == key) return last_index_->second;
    return last_index_.emplace(key, cached_index(program, annotations, key)).second;
  }

  CodeIndex cached_index(const Program& program, const Annotations& annotations, const std::string& key) {
    if (const auto cached = cache_.read(key)) return {cached->bytes, cached->owner};
    CodeFacts facts = program.analyze(annotations, opening_.jobs, progress_);
    progress_("indexing references");
    const auto packed = std::make_shared<const std::vector<uint8_t>>(CodeIndex::pack(std::move(facts)));
    // An index of bytes that changed under it must never be kept under their digest.
    for (const FileVersion& version : versions_) version.require_current();
    if (!opening_.is_live) cache_.write(key, *packed);
    return {*packed, packed};
  }

  LineReader input_;
  const Opening opening_;
  const Cache cache_;
  std::span<char*> paths_;
  std::span<const Tool> tools_;
  Descriptor output_;
  std::mutex sending_, opening_files_, opening_model_, indexing_;
  std::optional<std::pair<std::string, CodeIndex>> last_index_;  // a batch of edits makes several models of it
  std::vector<FileVersion> versions_;
  std::vector<MappedFile> files_;
  const Progress progress_ = [this](std::string_view stage) { send({{"progress", stage}}); };
  std::shared_ptr<const Program> program_;
};

}  // namespace

int run_worker(std::span<char*> words, std::span<const Tool> tools) {
  if (words.size() < 2) return 2;
  process::set_process_name("rea-worker");
  WorkerMain(words, tools).serve();
}

}  // namespace rea
