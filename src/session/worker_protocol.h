#pragma once

// A worker is started as `rea __work CACHE_FOLDER FILE DEBUG_FILE...`. Paths go as words, because they need not
// be UTF-8. Its first line of input is the Opening. Then several tasks may be under way at once:
//
//   {"id": 1, "task": "search", "arguments": {...}}      the task is a tool's name, or one of those below
//   {"progress": "tracing functions"}
//   {"id": 1, "result": ...}  or  {"id": 1, "error": {...}}
//
// A task has `annotations` if they are not those of the task before it.

#include <string>
#include <vector>

#include "base/json.h"
#include "domain/provider.h"
#include "domain/unpacker.h"

namespace rea {

inline constexpr std::string_view worker_command = "__work";

inline constexpr std::string_view load_task = "load";                // gives the Coverage of loading
inline constexpr std::string_view index_task = "index";              // gives nothing
inline constexpr std::string_view decompile_task = "decompile";      // takes a SourceRequest, and gives C
inline constexpr std::string_view locate_task = "locate";            // takes a `function`, and gives its entry
inline constexpr std::string_view fingerprint_task = "fingerprint";  // gives a BuildPrint

// A container's worker is opened on the file or folder alone. Each of its tasks takes a ContainerTask.
inline constexpr std::string_view probe_task = "probe";      // takes LoadOptions, and gives MemberFacts
inline constexpr std::string_view list_task = "list";        // gives a Listing
inline constexpr std::string_view find_task = "find";        // takes a `name`, and gives the program that has it
inline constexpr std::string_view extract_task = "extract";  // takes a `folder` and a `pattern`

inline constexpr size_t longest_worker_line = 512 << 20;

struct SourceRequest {
  std::optional<std::string> function;  // none for the whole program
  bool compilable = false;
  bool addresses = false;
  std::vector<std::string> without_rules;
};
BOOST_DESCRIBE_STRUCT(SourceRequest, (), (function, compilable, addresses, without_rules))

struct ProgramOpening {
  std::string member;
  std::string sha256;
  std::string index_key;
  LoadOptions load;
};
BOOST_DESCRIBE_STRUCT(ProgramOpening, (), (member, sha256, index_key, load))

struct Opening {
  std::string key;
  std::optional<ProgramOpening> program;  // none for a container's worker
  std::vector<std::string> stamps;        // of each file
  std::optional<Unpacker> unpacker;
  std::string provider;
  unsigned jobs = 1;
  uint64_t max_cache_bytes = 0;
  std::optional<EngineSetup> setup;
  bool is_live = false;
};
BOOST_DESCRIBE_STRUCT(Opening, (), (key, program, stamps, unpacker, provider, jobs, max_cache_bytes, setup, is_live))

// A program that its container's worker opens for one task.
struct MemberOpening : ProgramOpening {
  std::vector<std::string> debug_files;  // encoded as a member's name is
  std::vector<std::string> debug_stamps;
  JsonObject annotations;
};
BOOST_DESCRIBE_STRUCT(MemberOpening, (ProgramOpening), (debug_files, debug_stamps, annotations))

struct ContainerTask {
  std::string member;  // that it is about
  JsonObject arguments;
  // Those inside `member`. If the first is `member` itself, the task is one that a program's own worker does.
  std::vector<MemberOpening> programs;
};
BOOST_DESCRIBE_STRUCT(ContainerTask, (), (member, arguments, programs))

// Where the cache has the Listing of a member.
inline std::string listing_key(const std::string& source_key, const std::string& member) {
  return source_key + " listing " + member;
}

}  // namespace rea
