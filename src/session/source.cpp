#include "session/source.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <thread>

#include "base/digest.h"
#include "base/folder.h"
#include "base/text.h"
#include "containers/directory.h"
#include "providers/builtin/builtin.h"
#include "workspace/settings.h"

namespace rea {
namespace {

constexpr uint64_t largest_file = uint64_t{4} << 30;

void let_settle(const FileVersion& file) {
  while (!file.is_settled() && file.is_current()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

std::string stamp_of_all_in(const std::filesystem::path& folder) {
  Sha256 digest;
  for (const FolderItem& item : walk_folder(folder, containers::most_members + 1)) {
    if (S_ISREG(item.mode)) let_settle(item.version);
    digest.add(as_bytes(fmt::format("{}{}{}\n", item.name, '\0', item.version.stamp)));
  }
  return digest.finish();
}

// It changes when a helper is installed too.
std::string stamp_of(const Unpacker& unpacker) {
  std::string stamps = current_stamp(unpacker.program).value_or("");
  for (const std::string_view folder : split(unpacker.search_path, ':')) stamps += current_stamp(folder).value_or("");
  return stamps + current_stamp(std::filesystem::path(unpacker.program).parent_path()).value_or("");
}

}  // namespace

std::string digest_of(const FileVersion& file, const Cache& cache, const Caller& caller) {
  if (file.size > largest_file) {
    throw Error(ErrorCode::resource_constraint, fmt::format("{} is larger than 4 GiB", file.path.string()),
                "Cut out the part that holds the code, and name that.");
  }
  const std::string key = "digest " + file.stamp;
  if (const auto known = cache.read(key)) return std::string(as_text(known->bytes));
  let_settle(file);
  std::string digest = file.sha256(caller.stop);
  cache.write(key, as_bytes(digest));
  return digest;
}

Source Source::of(const std::filesystem::path& path, const Cache& cache, const Caller& caller) {
  Source source{FileVersion::of_file_or_folder(path), {}, Settings::unpacker()};
  std::error_code problem;
  if (!std::filesystem::is_directory(path, problem)) source.sha256 = digest_of(source.file, cache, caller);
  // An ASAR keeps some of its members beside it.
  const std::filesystem::path beside = path.native() + ".unpacked";
  source.key = fmt::format("source {} {} {} {}", builtin_provider().build_digest,
                           source.sha256 ? *source.sha256 : stamp_of_all_in(path),
                           std::filesystem::is_directory(beside, problem) ? stamp_of_all_in(beside) : "",
                           source.unpacker ? stamp_of(*source.unpacker) : "");
  return source;
}

}  // namespace rea
