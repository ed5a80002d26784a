#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "session/session.h"
#include "workspace/kept_files.h"

namespace rea::cli {
namespace {

struct CollectGarbage {
  std::optional<uint64_t> keep_days;
  bool dry_run = false;

  void declare(Parameters& parameters) {
    parameters.optional("keep_days", keep_days, "Also keep Evidence that is newer than this", Bounds{0, 100'000});
    parameters.optional("dry_run", dry_run, "Only say what would go");
  }

  int run(const Flags& flags) const {
    Session session(flags.settings());
    // The cache goes first, since on a full disk the store needs room to change.
    const uint64_t cached = session.cache.clear(dry_run);
    const uint64_t captured = collect_kept_files(session.settings.home, session.store, keep_days.value_or(0), dry_run);
    const auto [removed, kept, bytes] = session.store.collect(keep_days.value_or(0), dry_run);
    const JsonObject result{{"dry_run", dry_run},          {"records_removed", removed},
                            {"records_kept", kept},        {"record_bytes_freed", bytes},
                            {"cache_bytes_freed", cached}, {"capture_bytes_freed", captured}};
    print(flags.json
              ? json_text(result) + '\n'
              : fmt::format("{} {} ({} bytes) {}and the cache ({} bytes); {} kept\n",
                            dry_run ? "would remove" : "removed", counted(removed, "record"), bytes,
                            captured == 0 ? "" : fmt::format("with their files ({} bytes) ", captured), cached, kept));
    return 0;
  }
};

}  // namespace

Command gc_command() {
  return command_of<CollectGarbage>(
      {.name = "gc",
       .group = "Other",
       .description = "Free space: empty the cache, and remove Evidence that nothing cites.",
       .examples = {"--keep-days 30 --dry-run"},
       .flags = {"json", "jobs"}});
}

}  // namespace rea::cli
