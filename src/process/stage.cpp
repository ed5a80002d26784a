#include "process/stage.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "process/host.h"

namespace rea::process {
namespace {

namespace fs = std::filesystem;

// Why a sandbox cannot be made with these words. Many containers forbid the namespaces.
std::optional<std::string> failure_of(std::vector<std::string> words) {
  words.emplace_back("/bin/true");
  OwnedProcess trial({.words = std::move(words)});
  const Exit exit = trial.wait(std::chrono::steady_clock::now() + std::chrono::seconds(30));
  if (!exit.by_signal && exit.number == 0) return std::nullopt;
  const std::string_view said = trimmed(trial.error_tail());
  return fmt::format("bubblewrap failed ({})", said.empty() ? exit.describe() : shortened(said, 200));
}

}  // namespace

Stage::Stage(StageRequest request)
    : request_(std::move(request)),
      root_(fs::canonical(folder_.path())),
      work_(root_ / "work"),
      scratch_(root_ / "scratch") {
  for (const fs::path& folder : {work_, scratch_, shared_memory()}) fs::create_directory(folder);
  request_.variables.insert({{"PATH", usual_search_path},
                             {"LANG", "C.UTF-8"},
                             {"TZ", "UTC"},
                             {"HOME", work_.native()},
                             {"TMPDIR", work_.native()}});
  no_sandbox_ =
      request_.bubblewrap ? failure_of(sandbox_words(false)) : "bubblewrap is not installed, or is turned off";
}

std::vector<std::string> Stage::sandbox_words(bool is_init) const {
  // Root would otherwise keep the right to mount the host again, writable.
  std::vector<std::string> words{*request_.bubblewrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"};
  const auto add = [&](std::initializer_list<std::string> more) { words.insert(words.end(), more); };
  if (request_.network) add({"--share-net"});
  if (is_init) add({"--as-pid-1"});
  add({"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"});
  add({"--bind", shared_memory(), "/dev/shm", "--remount-ro", "/dev"});
  // /run holds the sockets of the host's services, which a read-only mount would not close.
  add({"--ro-bind-try", "/run/media", "/run/media"});
  if (std::error_code problem; request_.network) {
    const std::string resolver = fs::canonical("/etc/resolv.conf", problem);
    if (resolver.starts_with("/run/")) add({"--ro-bind", resolver, resolver});
  }
  for (const fs::path& path : request_.writable) add({"--bind", path, path});
  add({"--bind", root_, root_, "--remount-ro", "/run", "--chdir", root_, "--"});
  return words;
}

std::unique_ptr<OwnedProcess> Stage::start(Command command, bool is_init) {
  if (!no_sandbox_) {
    const std::vector<std::string> sandbox = sandbox_words(is_init);
    command.words.insert(command.words.begin(), sandbox.begin(), sandbox.end());
  }
  return std::make_unique<OwnedProcess>(command, std::move(folder_));
}

std::string Stage::isolation() const {
  if (no_sandbox_) return "none";
  return fmt::format("bubblewrap: {} network, read-only host{}", request_.network ? "the host's" : "no",
                     request_.writable.empty() ? "" : " but for " + counted(request_.writable.size(), "path"));
}

}  // namespace rea::process
