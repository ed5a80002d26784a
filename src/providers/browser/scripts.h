#pragma once

// The scripts that V8 announces, the places in them that it names, and the functions of theirs that ran.

#include "domain/coverage.h"
#include "providers/browser/devtools.h"
#include "providers/browser/observation.h"
#include "providers/browser/text_places.h"
#include "providers/browser/wording.h"

namespace rea::browser {

// Ends the code that rea itself runs in a target, which is thereby left out of all that is observed.
inline constexpr std::string_view own_code_mark = "\n//# sourceURL=rea:own\n";

// Writes a file, and gives the name that it got, which may differ.
using KeepFile = std::function<std::string(std::string_view name, std::string_view content)>;

// A place in a script's own text, from zero. A column counts UTF-16 units.
struct Site {
  size_t script = 0;
  uint64_t line = 0, column = 0;
  std::string name;
};

// Innermost first, and on through whatever scheduled each part.
struct Stack {
  std::vector<Site> sites;
  bool has_timer = false;
  bool has_interval = false;
  bool is_endless = false;  // V8 has forgotten its start

  bool is_polling() const { return has_interval || (has_timer && is_endless); }
};

class Scripts {
 public:
  static constexpr int async_depth = 32;

  explicit Scripts(DevTools& devtools) : devtools_(devtools) {}

  // Its text is asked for at once, since it goes with its page.
  void add(const Event& parsed);
  // Asks what ran since the last time.
  void take_counts(const std::string& session, uint64_t step);

  // Of anything with a scriptId, a lineNumber and a columnNumber. Nothing for a script that is not kept.
  std::optional<Site> site(const std::string& session, const Json& location) const;
  Stack stack(const std::string& session, const Json& trace) const;
  // Whether timers lead back from it to before this step.
  bool began_before(const Stack& stack, uint64_t step) const;

  // Only from the origin of each script, since a script may name any URL.
  using Download = std::function<Text(const std::string& url, size_t longest)>;
  void fetch_maps(const Download& download, Coverage& coverage);

  // The rest can be asked after this.
  std::vector<ScriptRow> save(const KeepFile& keep, std::string_view page_url, Wording& wording, Coverage& coverage);
  std::string spelled(const Site& site) const;
  std::vector<FunctionRow> functions() const;

 private:
  struct Script {
    std::string url, source_map;
    uint64_t first_line = 0, first_column = 0;  // within its page
    uint64_t length = 0;
    bool is_wasm = false;
    Text text, map_text;
    TextPlaces places{std::string_view()};
    std::optional<std::string> file;
  };
  struct Run {
    uint64_t end = 0, calls = 0;
    std::string name;
  };
  // The step, the script, and one more than the offset of the function, or zero for top-level code.
  using RunKey = std::tuple<uint64_t, size_t, uint64_t>;

  std::optional<size_t> find(const std::string& session, const Json& id) const;
  void set_text(size_t index, const Json& result);
  void add_counts(size_t script, const Json& functions, uint64_t step);
  std::string shared_folder() const;

  DevTools& devtools_;
  std::vector<Script> scripts_;
  std::map<std::string, size_t> by_content_;
  std::map<std::pair<std::string, std::string>, size_t> by_id_;
  std::map<RunKey, Run> runs_;
  uint64_t bytes_ = 0, left_out_ = 0, runs_left_out_ = 0;
};

}  // namespace rea::browser
