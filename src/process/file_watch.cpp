#include "process/file_watch.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <fstream>

#include "base/cancellation.h"
#include "base/error.h"

namespace rea::process {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_files = 200'000;
constexpr uint64_t most_digested_bytes = uint64_t{2} << 30, most_digested_host_bytes = 64 << 20;
constexpr uint64_t most_kept_of_one = 1 << 20, most_kept_of_all = 4 << 20;

FileType kind_of(uint32_t mode) {
  if (S_ISREG(mode)) return FileType::file;
  if (S_ISDIR(mode)) return FileType::folder;
  return S_ISLNK(mode) ? FileType::link : FileType::special;
}

std::optional<std::string> preview_of(std::string_view start) {
  constexpr size_t longest = 100;
  return start.empty() ? std::nullopt : ExactBytes::of(shortened(start, longest)).text;
}

}  // namespace

FileWatch::FileWatch(const Stage& stage, std::stop_token stop)
    : stage_(stage), stop_(std::move(stop)), before_(scan()) {
  uint64_t own_budget = most_digested_bytes, host_budget = most_digested_host_bytes;
  for (auto& [name, state] : before_) identify(state, name.starts_with('/') ? host_budget : own_budget);
}

FileWatch::States FileWatch::scan() {
  States states;
  // Each with the name that the program knows it by.
  std::vector<std::pair<fs::path, fs::path>> pending{{stage_.shared_memory(), "/dev/shm"}, {stage_.work(), ""}};
  for (const fs::path& path : stage_.writable()) pending.emplace(pending.begin(), path, path);
  for (size_t count = 0; !pending.empty(); ++count) {
    throw_if_cancelled(stop_);
    if (count == most_files) {
      gap_ = fmt::format("there are more than {} files", most_files);
      break;
    }
    const auto [path, name] = std::move(pending.back());
    pending.pop_back();
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
      if (errno != ENOENT) gap_ = with_errno(shortened(name.native(), 100) + " cannot be read");
      continue;
    }
    if (!name.empty()) states[name] = {FileVersion::of(path, status), status.st_mode, status.st_nlink};
    if (!S_ISDIR(status.st_mode)) continue;
    std::error_code problem;
    for (fs::directory_iterator item(path, problem), end; !problem && item != end; item.increment(problem)) {
      // A writable folder may hold the stage itself.
      if (item->path() != stage_.work().parent_path())
        pending.emplace_back(item->path(), name / item->path().filename());
    }
    if (problem) gap_ = fmt::format("{} cannot be read: {}", shortened(name.native(), 100), problem.message());
  }
  return states;
}

void FileWatch::identify(State& state, uint64_t& budget) const {
  if (std::error_code problem; S_ISLNK(state.mode)) state.identity = fs::read_symlink(state.version.path, problem);
  if (!S_ISREG(state.mode) || state.version.size > budget) return;
  budget -= state.version.size;
  try {
    state.identity = state.version.sha256(stop_);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
  }
}

std::string FileWatch::first_digest() const {
  JsonArray files;
  for (const auto& [name, state] : before_) {
    if (!name.starts_with('/')) files.push_back(JsonArray{to_json(name), state.mode, to_json(state.identity)});
  }
  return json_digest(files);
}

ChangedFile FileWatch::described(const std::string& name, FileEvent event, const State& state, uint64_t& budget) {
  ChangedFile file{{name, event, kind_of(state.mode)}, state.version.path};
  if (event == FileEvent::deleted) return file;
  if (S_ISLNK(state.mode)) {
    file.row.link_target = state.identity;
  } else if (const uint32_t mode = state.mode & ALLPERMS; mode != (S_ISDIR(state.mode) ? 0755 : 0644)) {
    file.row.mode = fmt::format("{:03o}", mode);
  }
  if (!S_ISREG(state.mode)) return file;
  std::string start(std::min({state.version.size, most_kept_of_one, budget}), '\0');
  start.resize(std::ifstream(file.place).read(start.data(), std::ssize(start)).gcount());
  budget -= start.size();
  file.row.size = state.version.size;
  if (state.links > 1) file.row.hard_links = state.links;
  file.row.text_preview = preview_of(start);
  file.content = {state.version.size, state.identity, ExactBytes::of(start)};
  return file;
}

std::vector<ChangedFile> FileWatch::changes() {
  States after = scan();
  std::vector<ChangedFile> changed;
  uint64_t to_digest = most_digested_bytes, to_keep = most_kept_of_all;
  for (auto& [name, state] : after) {
    const auto found = before_.find(name);
    const State* old = found != before_.end() ? &found->second : nullptr;
    // A digest is surer than a stamp, which a write within the same tick of the clock leaves as it was.
    if (old != nullptr && !old->identity && old->version.stamp == state.version.stamp) continue;
    identify(state, to_digest);
    const bool has_same_content = old != nullptr && old->identity == state.identity;
    if (has_same_content && old->mode == state.mode && (state.identity || !S_ISREG(state.mode))) continue;
    changed.push_back(described(name, old != nullptr ? FileEvent::modified : FileEvent::created, state, to_keep));
  }
  for (const auto& [name, state] : before_) {
    std::error_code problem;
    // The scan may only have stopped short of it.
    if (!after.contains(name) && fs::symlink_status(state.version.path, problem).type() == fs::file_type::not_found)
      changed.push_back(described(name, FileEvent::deleted, state, to_keep));
  }
  std::ranges::sort(changed, {}, [](const ChangedFile& file) -> const std::string& { return file.row.path; });
  return changed;
}

}  // namespace rea::process
