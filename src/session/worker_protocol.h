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

namespace rea {

inline constexpr std::string_view worker_command = "__work";

inline constexpr std::string_view probe_task = "probe";              // gives a Probe
inline constexpr std::string_view load_task = "load";                // gives the Coverage of loading
inline constexpr std::string_view index_task = "index";              // gives nothing
inline constexpr std::string_view decompile_task = "decompile";      // takes a SourceRequest, and gives C
inline constexpr std::string_view locate_task = "locate";            // takes a `function`, and gives its entry
inline constexpr std::string_view fingerprint_task = "fingerprint";  // gives a BuildPrint

inline constexpr size_t longest_worker_line = 512 << 20;

struct SourceRequest {
  std::optional<std::string> function;  // none for the whole program
  bool compilable = false;
  bool addresses = false;
  std::vector<std::string> without_rules;
};
BOOST_DESCRIBE_STRUCT(SourceRequest, (), (function, compilable, addresses, without_rules))

struct Opening {
  std::string key;
  std::string index_key;
  std::vector<std::string> stamps;  // of each file
  std::vector<std::string> members;
  std::string provider;
  LoadOptions load;
  unsigned jobs = 1;
  uint64_t max_cache_bytes = 0;
  std::optional<EngineSetup> setup;
  bool is_live = false;
};
BOOST_DESCRIBE_STRUCT(Opening, (),
                      (key, index_key, stamps, members, provider, load, jobs, max_cache_bytes, setup, is_live))

}  // namespace rea
