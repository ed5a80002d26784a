#include "providers/browser/scripts.h"

#include <fmt/core.h>

#include "base/base64.h"
#include "base/text.h"
#include "domain/members.h"

namespace rea::browser {
namespace {

constexpr size_t most_scripts = 5000, most_ids = 100'000, most_bytes = 128 << 20, most_runs = 200'000;
constexpr size_t deepest_stack = 64, longest_url = 2048, longest_name = 80;

// It follows the `#` of a place, so it has none of its own.
std::string plain_name(const Json& name) {
  std::string plain = shortened(text_of(name), longest_name);
  std::erase(plain, '#');
  return plain;
}

// Node gives some files as paths.
std::string url_of(const Event& parsed) {
  const std::string_view url = text_of(parsed["url"]).substr(0, longest_url);
  return (url.starts_with('/') ? "file://" : "") + std::string(url);
}

// The layout of the site is kept, so that imports between the files still resolve.
std::string file_name(std::string_view url, std::string_view own_prefix, size_t number, bool is_wasm) {
  const std::string_view ending = is_wasm ? ".wasm" : ".js";
  if (url.empty() || url.starts_with("data:") || url.starts_with("blob:"))
    return fmt::format("unnamed/{}{}", number, ending);
  url = url.substr(0, url.find_first_of("?#"));
  if (!own_prefix.empty() && url.starts_with(own_prefix)) {
    url.remove_prefix(own_prefix.size());
  } else if (const std::string_view origin = origin_of(url); !origin.empty()) {
    url.remove_prefix(std::max(origin.find("//") + 2, origin.rfind('@') + 1));
  }
  const std::string name = decoded_name(url) + (url.empty() || url.ends_with('/') ? "index" : "");
  const bool has_ending = name.ends_with(ending) || (!is_wasm && (name.ends_with(".mjs") || name.ends_with(".cjs")));
  return has_ending ? name : name + std::string(ending);
}

// Nothing unless it has the origin of `base`.
Text resolved_within_origin(std::string_view base, std::string_view reference) {
  const std::string origin(origin_of(base));
  if (origin.empty()) return std::nullopt;
  if (reference.starts_with("//"))
    return resolved_within_origin(base, origin.substr(0, origin.find('/')) + std::string(reference));
  if (!origin_of(reference).empty()) return origin_of(reference) == origin ? Text(reference) : std::nullopt;
  const std::string_view path = base.substr(origin.size(), base.find_first_of("?#") - origin.size());
  return fmt::format("{}{}{}", origin,
                     reference.starts_with('/') ? ""
                     : path.empty()             ? "/"
                                                : path.substr(0, path.rfind('/') + 1),
                     reference);
}

}  // namespace

void Scripts::add(const Event& parsed) {
  const std::string url = url_of(parsed);
  // An id is used again when the page moves to another process.
  const std::pair id(parsed.session, string_of(parsed["scriptId"]));
  by_id_.erase(id);
  const bool is_wasm = parsed["scriptLanguage"] == "WebAssembly";
  const uint64_t length = count_of(parsed["length"]);
  if (url.starts_with("rea:") || url.starts_with("node:") || (length == 0 && !is_wasm)) return;

  // A script that names itself has its places counted from its own start.
  const bool is_in_page = parsed["hasSourceURL"] != true && !is_wasm;
  Script script{url,
                shortened(text_of(parsed["sourceMapURL"]), longest_url),
                is_in_page ? count_of(parsed["startLine"]) : 0,
                is_in_page ? count_of(parsed["startColumn"]) : 0,
                length,
                is_wasm};
  const std::string content =
      fmt::format("{} {} {} {}", text_of(parsed["hash"]).substr(0, 64), script.first_line, script.first_column, url);
  if (by_id_.size() >= most_ids ||
      (!by_content_.contains(content) && (scripts_.size() >= most_scripts || bytes_ + length > most_bytes))) {
    ++left_out_;
    return;
  }
  const auto [known, is_new] = by_content_.try_emplace(content, scripts_.size());
  const size_t index = by_id_[id] = known->second;
  if (is_new) {
    scripts_.push_back(std::move(script));
    bytes_ += length;
  }
  if (scripts_[index].text) return;
  devtools_.send(parsed.session, "Debugger.getScriptSource", {{"scriptId", id.second}},
                 [this, index](const Json& result) { set_text(index, result); });
}

void Scripts::set_text(size_t index, const Json& result) {
  Script& script = scripts_[index];
  if (script.text || result.is_null()) return;
  std::string text =
      script.is_wasm ? from_base64(text_of(member(result, "bytecode"))) : string_of(member(result, "scriptSource"));
  const uint64_t excess = text.size() - std::min<uint64_t>(text.size(), script.length);
  if (bytes_ + excess > most_bytes) return;
  bytes_ += excess;
  // V8 gives a byte-order mark a column, and a reader of the file would not.
  if (text.starts_with("\ufeff")) text.replace(0, 3, " ");
  if (!script.is_wasm) script.places = TextPlaces(text);
  script.text = std::move(text);
}

std::optional<size_t> Scripts::find(const std::string& session, const Json& id) const {
  const auto found = by_id_.find({session, string_of(id)});
  return found != by_id_.end() ? std::optional(found->second) : std::nullopt;
}

void Scripts::take_counts(const std::string& session, uint64_t step) {
  devtools_.send(session, "Profiler.takePreciseCoverage", {}, [this, session, step](const Json& result) {
    for (const Json& counts : rows_of(member(result, "result"))) {
      if (const auto script = find(session, member(counts, "scriptId")))
        add_counts(*script, member(counts, "functions"), step);
    }
  });
}

void Scripts::add_counts(size_t script, const Json& functions, uint64_t step) {
  for (const Json& function : rows_of(functions)) {
    // The first range is the whole function.
    const std::span<const Json> ranges = rows_of(member(function, "ranges"));
    const uint64_t calls = ranges.empty() ? 0 : count_of(member(ranges[0], "count"));
    if (calls == 0) continue;
    if (runs_.size() >= most_runs) {
      ++runs_left_out_;
      continue;
    }
    const uint64_t start = count_of(member(ranges[0], "startOffset")), end = count_of(member(ranges[0], "endOffset"));
    std::string name = plain_name(member(function, "functionName"));
    const bool is_top_level = start == 0 && end >= scripts_[script].length && name.empty();
    Run& run = runs_[{step, script, is_top_level ? 0 : start + 1}];
    run = {end, run.calls + calls, std::move(name)};
  }
}

std::optional<Site> Scripts::site(const std::string& session, const Json& location) const {
  const std::optional<size_t> index = find(session, member(location, "scriptId"));
  if (!index) return std::nullopt;
  const Script& script = scripts_[*index];
  Site site{*index, count_of(member(location, "lineNumber")), count_of(member(location, "columnNumber")),
            plain_name(member(location, "functionName"))};
  site.line -= std::min(site.line, script.first_line);
  if (site.line == 0) site.column -= std::min(site.column, script.first_column);
  return site;
}

Stack Scripts::stack(const std::string& session, const Json& trace) const {
  Stack stack;
  int depth = 0;
  for (const Json* part = &trace; part->is_object(); part = &member(*part, "parent"), ++depth) {
    const std::string_view cause = text_of(member(*part, "description"));
    stack.has_interval |= cause == "setInterval";
    stack.has_timer |= cause == "setTimeout" || cause == "setInterval" || cause == "requestAnimationFrame";
    for (const Json& frame : rows_of(member(*part, "callFrames"))) {
      std::optional<Site> found = site(session, frame);
      if (!found) continue;
      // The outermost is kept in any case.
      if (stack.sites.size() == deepest_stack) stack.sites.pop_back();
      stack.sites.push_back(std::move(*found));
    }
  }
  stack.is_endless = depth > async_depth;
  return stack;
}

bool Scripts::began_before(const Stack& stack, uint64_t step) const {
  if (step == 0 || !stack.has_timer || stack.sites.empty()) return false;
  if (stack.is_endless) return true;
  const Site& root = stack.sites.back();
  const Script& script = scripts_[root.script];
  const auto line =
      script.text && !script.is_wasm ? script.places.start_of_line(*script.text, root.line) : std::nullopt;
  if (!line) return false;
  const uint64_t offset = line->offset + root.column;
  return std::none_of(runs_.lower_bound({step, root.script, 0}), runs_.upper_bound({step, root.script, offset + 1}),
                      [&](const auto& run) { return offset < run.second.end; });
}

void Scripts::fetch_maps(const Download& download, Coverage& coverage) {
  uint64_t missing = 0;
  // A handler may add scripts during a download.
  for (const size_t index : std::views::iota(size_t{0}, scripts_.size())) {
    const std::string base = scripts_[index].url, reference = scripts_[index].source_map;
    if (reference.empty() || reference.starts_with("data:")) continue;
    const Text url = base.starts_with("http") ? resolved_within_origin(base, reference) : std::nullopt;
    Text map = url ? download(*url, most_bytes - std::min<uint64_t>(bytes_, most_bytes)) : std::nullopt;
    bytes_ += map ? map->size() : 0;
    missing += map ? 0 : 1;
    scripts_[index].map_text = std::move(map);
  }
  if (missing != 0) coverage.add_gap(counted(missing, "source map") + " could not be had from the script's own origin");
}

// Of the scripts that are files on this machine.
std::string Scripts::shared_folder() const {
  std::optional<std::string> shared;
  for (const Script& script : scripts_) {
    if (!script.url.starts_with("file://")) continue;
    if (!shared) shared = script.url;
    shared->erase(std::ranges::mismatch(*shared, script.url).in1, shared->end());
    shared->erase(shared->rfind('/') + 1);
  }
  return shared.value_or("");
}

std::vector<ScriptRow> Scripts::save(const KeepFile& keep, std::string_view page_url, Wording& wording,
                                     Coverage& coverage) {
  const std::string own_prefix =
      page_url.starts_with("http") ? std::string(origin_of(page_url)) + '/' : shared_folder();
  std::vector<ScriptRow> rows;
  uint64_t lost = 0;
  for (Script& script : scripts_) {
    ScriptRow row{.size = script.text ? script.text->size() : script.length};
    if (script.text) {
      script.file = keep(file_name(script.url, own_prefix, rows.size(), script.is_wasm), *script.text);
      row.file = *script.file;
      if (script.map_text) keep(*script.file + ".map", *script.map_text);
    } else {
      ++lost;
    }
    row.url = unless_empty(wording.brief_url(script.url));
    row.source_map =
        unless_empty(script.source_map.starts_with("data:") ? "inline" : wording.brief_url(script.source_map));
    rows.push_back(std::move(row));
  }
  if (lost != 0) coverage.add_gap("the text of " + counted(lost, "script") + " could not be had");
  if (left_out_ != 0) coverage.add_gap(counted(left_out_, "script") + " passed the limit of 5,000 or 128 MiB");
  if (runs_left_out_ != 0)
    coverage.add_gap(counted(runs_left_out_, "function") + " that ran passed the limit of 200,000");
  return rows;
}

std::string Scripts::spelled(const Site& site) const {
  const Script& script = scripts_[site.script];
  const std::string file = script.file.value_or("(unsaved)");
  // Its column is an offset in the module.
  if (script.is_wasm) return fmt::format("{}#{:#x}", file, site.column);
  return fmt::format("{}:{}:{}{}{}", file, site.line + 1, site.column + 1, site.name.empty() ? "" : "#", site.name);
}

std::vector<FunctionRow> Scripts::functions() const {
  // The last action is usually the one in question. What ran for the first time, and seldom, is most likely its own
  // code and not a framework's.
  std::map<std::tuple<int, uint64_t, uint64_t>, std::vector<FunctionRow>> by_rank;
  std::set<std::pair<size_t, uint64_t>> seen;
  for (const auto& [key, run] : runs_) {
    const auto [step, index, start] = key;
    const Script& script = scripts_[index];
    if (!script.file || !script.text || script.is_wasm) continue;
    std::string function = *script.file;
    if (start != 0) {
      const TextPlaces::Place place = script.places.at_offset(*script.text, start - 1);
      function = spelled({index, place.line, place.column, run.name});
    }
    const bool is_new = seen.emplace(index, start).second;
    by_rank[{step == 0 ? 2
             : is_new  ? 0
                       : 1,
             UINT64_MAX - step, run.calls}]
        .push_back({step, std::move(function), run.calls});
  }
  std::vector<FunctionRow> rows;
  for (auto& [rank, ranked] : by_rank) std::ranges::move(ranked, std::back_inserter(rows));
  return rows;
}

}  // namespace rea::browser
