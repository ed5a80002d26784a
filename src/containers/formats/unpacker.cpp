// File systems that rea has no reader for are unpacked by unblob or binwalk, into a private folder.

#include <fmt/core.h>

#include <csignal>

#include "base/folder.h"
#include "base/text.h"
#include "containers/formats/readers.h"
#include "process/owned_process.h"

namespace rea::containers {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds longest_run{300};

std::vector<std::string> command_words(const std::string& program, bool is_binwalk, const fs::path& input,
                                       const fs::path& output) {
  if (!is_binwalk) return {program, "--depth", "1", "--process-num", "1", "--extract-dir", output, input};
  std::vector<std::string> words{program, "--extract", "--rm", "--quiet", "--count=1", "--directory", output, input};
  if (geteuid() == 0) words.emplace_back("--run-as=root");
  return words;
}

// Its own helpers lie beside it, or where Debian puts debugfs. binwalk's last resort is to mount the image, which
// would hand it to the kernel, so the `mount` that it finds first does nothing.
std::string search_path_for(const Unpacker& unpacker, const fs::path& folder) {
  fs::create_directory(folder / "bin");
  fs::create_symlink("/bin/false", folder / "bin/mount");
  return fmt::format("{}/bin:{}:{}:/usr/bin:/usr/sbin", folder.native(),
                     fs::canonical(unpacker.program).parent_path().native(), unpacker.search_path);
}

// Each wraps the tree in folders of its own naming.
fs::path without_wrappers(fs::path folder) {
  for (std::error_code problem;;) {
    const std::vector<fs::directory_entry> items(fs::directory_iterator(folder, problem), {});
    if (items.size() != 1 || items[0].is_symlink(problem) || !items[0].is_directory(problem)) return folder;
    const std::string name = items[0].path().filename();
    if (!name.ends_with("_extract") && !name.ends_with(".extracted") && !name.ends_with("-root")) return folder;
    folder = items[0].path();
  }
}

process::Exit run_within(process::OwnedProcess& unpacker, const fs::path& output, const Budget& budget) {
  using Clock = std::chrono::steady_clock;
  unpacker.close_input();
  for (const auto start = Clock::now();;) {
    try {
      const auto next_check = Clock::now() + std::chrono::milliseconds(500);
      for (std::array<char, 4096> ignored{}; unpacker.read(ignored, next_check) != 0 && Clock::now() < next_check;) {
      }
      return unpacker.wait(next_check);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::provider_timeout) throw;
    }
    if (Clock::now() - start > longest_run)
      throw Error(ErrorCode::provider_timeout, fmt::format("the unpacker did not end in {} s", longest_run.count()),
                  "Set REA_UNPACKER=none to go on without it.");
    const std::vector<FolderItem> items = walk_folder(output, most_members + 1);
    uint64_t size = 0;
    for (const FolderItem& item : items) size += item.version.size;
    if (size > budget.for_one() || items.size() > most_members) throw damaged(budget.refusal());
  }
}

}  // namespace

void read_with_unpacker(const Content& content, Surroundings& surroundings, Directory& directory) {
  if (!surroundings.unpacker) throw damaged("its files are read through unblob or binwalk, and neither was found");
  const bool is_binwalk = fs::path(surroundings.unpacker->program).filename().native().contains("binwalk");
  const std::string name = is_binwalk ? "binwalk" : "unblob";
  const auto folder = std::make_shared<const process::PrivateFolder>();
  const fs::path input = folder->path() / "image", output = folder->path() / "out";
  if (!replace_file(input, {content.bytes}) || !fs::create_directory(output))
    throw Error(ErrorCode::resource_constraint, with_errno("cannot copy a member for " + name));

  const std::string search_path = search_path_for(*surroundings.unpacker, folder->path());
  process::OwnedProcess unpacker(
      {command_words(surroundings.unpacker->program, is_binwalk, input, output),
       {{"PATH", search_path}, {"PYTHONUSERBASE", surroundings.unpacker->python_user_base}}});
  const process::Exit exit = run_within(unpacker, output, surroundings.budget);
  unpacker.release();

  directory.is_from_unpacker = true;
  directory.note = (directory.note ? *directory.note + ", " : "") + "unpacked by " + name;
  read_folder(without_wrappers(output), directory, folder);
  // Such a failure is the machine's, and must not be remembered as the image's.
  if (exit.by_signal && exit.number == SIGKILL) throw Error(ErrorCode::resource_constraint, name + " was killed");
  if (exit.by_signal || exit.number != 0) throw damaged(fmt::format("{} ended with {}", name, exit.describe()));
  if (directory.entries().empty())
    throw damaged(name + " unpacked nothing from it: it may lack a helper for this format");
  directory.problem = name + " may drop or alter links, hard links, devices and modes";
}

}  // namespace rea::containers
