#include "session/worker.h"

#include <fmt/core.h>

#include "base/line_reader.h"
#include "base/reflect.h"

namespace rea {
namespace {

constexpr std::chrono::milliseconds watch_interval{100};

process::Command command_for(const WorkerSpec& spec, const std::filesystem::path& cache_folder, uint64_t memory_limit) {
  process::Command command{
      .words = {spec.executable, std::string(worker_command), cache_folder},
      // Decompiling frees small blocks by the thousand, and glibc would keep only 7 of each size at hand.
      .environment = {{"GLIBC_TUNABLES", "glibc.malloc.tcache_count=1000"}},
      .memory_limit = memory_limit};
  for (const FileVersion& file : spec.files) command.words.push_back(file.path);
  return command;
}

}  // namespace

Worker::Worker(WorkerSpec spec, const std::filesystem::path& cache_folder, uint64_t memory_limit)
    : spec_(std::move(spec)),
      // An engine's folder lies inside, so that it goes with this one.
      process_(command_for(spec_, cache_folder, memory_limit),
               spec_.opening.setup ? process::PrivateFolder(process::PrivateFolder::plain_parent())
                                   : process::PrivateFolder()),
      reader_([this] { read_replies(); }) {
  Opening opening = spec_.opening;
  for (const FileVersion& file : spec_.files) opening.stamps.push_back(file.stamp);
  process_.write(json_text(to_json(opening)) + '\n', process::never);
}

Worker::~Worker() { process_.kill(); }

void Worker::release() {
  process_.kill();
  process_.release();
}

Json Worker::ask(const WorkerSpec& asked, std::string_view task, const JsonObject& arguments, const Caller& caller,
                 const std::function<void()>& while_waiting) {
  std::unique_lock lock(mutex_);
  const int64_t id = ++last_id_;
  Json& slot = awaited_[id];
  ++unanswered_;
  lock.unlock();
  Json reply;
  try {
    {
      const std::lock_guard writing(writing_);
      JsonObject message{{"id", id}, {"task", task}, {"arguments", arguments}};
      if (asked.annotations_digest != annotations_sent_) message["annotations"] = asked.annotations();
      annotations_sent_ = asked.annotations_digest;
      process_.write(json_text(message) + '\n', process::never);
    }
    for (std::string stage; reply.is_null();) {
      lock.lock();
      changed_.wait_for(lock, caller.stop, watch_interval,
                        [&] { return !slot.is_null() || death_ || stage != stage_; });
      reply = std::exchange(slot, nullptr);
      if (reply.is_null() && death_) throw Error(*death_);
      const bool has_advanced = std::exchange(stage, stage_) != stage_;
      lock.unlock();
      caller.throw_if_cancelled();
      if (reply.is_null() && has_advanced && !stage.empty()) caller.progress(stage);
      if (reply.is_null()) while_waiting();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    awaited_.erase(id);
    throw;
  }
  lock.lock();
  awaited_.erase(id);
  if (const Json& error = member(reply, "error"); !error.is_null()) throw Error::from_json(error);
  return std::move(reply.at("result"));
}

bool Worker::is_usable() const {
  const std::lock_guard lock(mutex_);
  return !death_ && std::ranges::all_of(spec_.files, &FileVersion::is_current);
}

bool Worker::is_busy() const {
  const std::lock_guard lock(mutex_);
  return unanswered_ != 0;
}

void Worker::read_replies() {
  std::optional<Error> death;
  try {
    LineReader output([this](std::span<char> buffer) { return process_.read(buffer, process::never); },
                      longest_worker_line);
    while (const std::optional<std::string> line = output.next()) {
      // A worker that dies while writing leaves part of a line.
      if (!line->ends_with('}')) break;
      Json message = parse_json(*line, "the worker's reply");
      const std::lock_guard lock(mutex_);
      if (const Json& id = member(message, "id"); id.is_null()) {
        stage_ = text_of(member(message, "progress"));
      } else {
        if (--unanswered_ == 0) stage_.clear();
        if (const auto slot = awaited_.find(id.as_int64()); slot != awaited_.end()) slot->second = std::move(message);
      }
      changed_.notify_all();
    }
  } catch (const std::exception&) {
    if (Error::current().code() == ErrorCode::resource_constraint) death = Error::current();
  }
  process_.kill();
  if (!death) death = describe_death();
  const std::lock_guard lock(mutex_);
  death_ = std::move(death);
  changed_.notify_all();
}

Error Worker::describe_death() {
  const process::Exit exit = process_.wait(process::never);
  const std::string_view said = trimmed(process_.error_tail());
  // The C++ and LLVM runtimes abort, saying one of these, where they cannot pass a failed allocation on.
  if (said.contains("bad_alloc") || said.contains("out of memory") ||
      said.contains("Resource temporarily unavailable")) {
    return {ErrorCode::resource_constraint, "the analysis of " + spec_.target + " ran out of memory",
            "Raise REA_MAX_MEMORY_BYTES."};
  }
  constexpr size_t most_quoted = 300;
  return {ErrorCode::internal_error,
          fmt::format("the worker for {} ended with {}{}{}", spec_.target, exit.describe(), said.empty() ? "" : ": ",
                      said.substr(said.size() - std::min(said.size(), most_quoted)))};
}

}  // namespace rea
