// Divides a file by laying its signs over one another, from the weakest to the strongest: the file itself, the
// wrappers, the headings, and the sources of its map.

#include <fmt/core.h>

#include "domain/made_up_names.h"
#include "javascript/bundles/packages.h"
#include "javascript/bundles/patterns.h"
#include "javascript/bundles/signs.h"

namespace rea::javascript {
namespace {

using namespace bundles;

// Without loaders and their options: "./node_modules/css-loader/index.js!./src/a.css?inline" is "src/a.css".
std::string module_path(std::string_view path) {
  path.remove_prefix(path.rfind('!') + 1);
  path = path.substr(0, std::min(path.find('?'), path.find(" + ")));
  while (path.starts_with("./") || path.starts_with("../")) path.remove_prefix(path.find('/') + 1);
  return std::string(path);
}

bool is_generated(std::string_view path) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"webpack/bootstrap", "webpack/runtime/", "webpack/startup", "webpack/before-startup", "webpack/after-startup",
       "webpack/universalModuleDefinition", "external ", "\\0", "rolldown:", "(disabled):"});
  return path.starts_with('\0') ||
         std::ranges::any_of(prefixes, [&](std::string_view prefix) { return path.starts_with(prefix); });
}

// "index-C9kXcbut.js" and "main.3f2a9c1d.js" are a bundler's.
bool has_hashed_name(std::string_view name) {
  constexpr size_t length = 8;
  const std::string_view stem = name.substr(0, name.rfind('.'));
  if (stem.size() <= length) return false;
  const std::string_view hash = stem.substr(stem.size() - length);
  const char before = stem[stem.size() - length - 1];
  const auto is_odd = [](char letter) { return (letter >= '0' && letter <= '9') || (letter >= 'A' && letter <= 'Z'); };
  return (before == '-' || before == '.') && hash.find_first_of("./") == std::string_view::npos &&
         std::ranges::count_if(hash, is_odd) >= 2;
}

class Divider {
 public:
  Divider(const Script& script, const WebpackParts& webpack, const SourceMap* map)
      : script_(script), syntax_(script.syntax), webpack_(webpack), map_(map), size_(syntax_.text.size()) {}

  std::vector<ModuleFacts> divide() && {
    modules_.push_back({.name = script_.file->name});
    if (auto package = package_in_path(path_of(*script_.file))) {
      set_apart(modules_[file], std::move(package), Confidence::observed);
      return stretches();
    }
    wrappers_ = find_wrappers(script_, webpack_);
    const std::vector<Heading> headings = find_headings(script_, wrappers_);
    has_headings_ = !headings.empty();
    judge_file(headings);
    lay_runtime(headings);
    lay_wrappers(headings);
    for (const Heading& heading : headings) lay(heading.span, at_path(heading.path));
    if (map_ != nullptr) lay_map();
    return stretches();
  }

 private:
  static constexpr size_t file = 0;

  static void set_apart(ModuleFacts& module, std::optional<std::string> package, Confidence confidence) {
    if (!package) return;
    module.package = std::move(package);
    module.origin = ModuleOrigin::third_party;
    module.confidence = confidence;
  }

  void lay(Span span, size_t module) {
    if (span.start >= std::min(span.end, size_)) return;
    const auto after = cuts_.upper_bound(span.end);
    const size_t beneath = std::prev(after)->second;
    cuts_.erase(cuts_.lower_bound(span.start), after);
    cuts_[span.start] = module;
    if (span.end < size_) cuts_[span.end] = beneath;
  }

  size_t named(const std::string& name, ModuleOrigin origin) {
    const auto [known, is_new] = numbers_.try_emplace(name, modules_.size());
    if (is_new) modules_.push_back({.name = name, .bundler = modules_[file].bundler, .origin = origin});
    return known->second;
  }

  size_t generated() { return named("(runtime)", ModuleOrigin::generated); }

  size_t at_path(std::string_view written) {
    if (is_generated(written)) return generated();
    const std::string path = module_path(written);
    const size_t module = named(path, ModuleOrigin::own);
    set_apart(modules_[module], package_in_path(path), Confidence::observed);
    return module;
  }

  void judge_file(std::span<const Heading> headings) {
    ModuleFacts& whole = modules_[file];
    if (!headings.empty()) {
      whole.bundler = headings.front().bundler;
    } else if (const auto bundler = bundler_by_helpers(script_)) {
      whole.bundler = *bundler;
    } else if (!wrappers_.empty()) {
      whole.bundler = wrappers_.front().bundler;
    } else if (!webpack_.require_functions.empty() || !webpack_.registry.empty()) {
      whole.bundler = "webpack";
    }
    const bool is_built = whole.bundler || has_hashed_name(whole.name);
    if (script_.file->role == FileRole::page) return;
    if (is_built || script_.is_minified) whole.origin = ModuleOrigin::unknown;
    // An application may head its own files with a banner, and may have a library pasted into one.
    const auto banner = package_in_banner(syntax_, {0, syntax_.nodes.size() > 1 ? syntax_.nodes[1].start : 0});
    const bool is_vendored = path_of(*script_.file).contains("/vendor/") || whole.name.ends_with(".min.js");
    if (banner && (is_vendored || (!is_built && package_by_marks(syntax_.text) == banner)))
      set_apart(whole, banner, Confidence::inferred);
  }

  void lay_runtime(std::span<const Heading> headings) {
    // Before its first heading esbuild has only its helpers.
    if (!headings.empty() && headings.front().bundler != "webpack") lay({0, headings.front().span.start}, generated());
    if (modules_[file].bundler != "webpack") return;
    for (const Node& statement : syntax_.root().children()) {
      const bool is_chunk =
          !webpack_.registry.empty() && webpack_.require_functions.empty() && !webpack_.modules.empty();
      if (is_chunk && statement.holds(*webpack_.modules[0].function)) lay(statement, generated());
    }
    for (const Node* require : webpack_.require_functions) lay(*require, generated());
    for (const Node* startup : webpack_.startups) lay(*startup, generated());
    for (const Span& comment : syntax_.comments) {
      if (syntax_.text_of(comment) != "/******/" || (comment.start > 0 && syntax_.text[comment.start - 1] != '\n'))
        continue;
      lay({comment.start, static_cast<uint32_t>(std::min<size_t>(syntax_.text.find('\n', comment.end), size_ - 1) + 1)},
          generated());
    }
  }

  // A production build names a module only where a concatenation uses it.
  std::map<std::string, std::string> paths_by_id() const {
    constexpr std::string_view opening = "// EXTERNAL MODULE: ", call = "__webpack_require__(";
    constexpr size_t most_bytes = 300;
    std::map<std::string, std::string> paths;
    for (const Span& comment : syntax_.comments) {
      if (!syntax_.text_of(comment).starts_with(opening)) continue;
      const std::string_view code = syntax_.text.substr(comment.end, most_bytes);
      const size_t id = code.find(call) + call.size();
      if (code.contains(call) && std::ranges::count(code.substr(0, id), '\n') == 1)
        paths.emplace(fmt::format("webpack:{}", code.substr(id, code.find(')', id) - id)),
                      syntax_.text_of(comment).substr(opening.size()));
    }
    return paths;
  }

  // module.exports = require("electron")
  bool only_requires(const Node& function) const {
    constexpr uint32_t most_nodes = 20;
    return function.count <= most_nodes && std::ranges::any_of(function.descendants(), [&](const Node& node) {
             return node.kind == Kind::identifier && node.link == Node::none && syntax_.text_of(node) == "require";
           });
  }

  size_t unnamed(const Wrapper& wrapper) {
    if (wrapper.bundler == "webpack" && only_requires(*wrapper.function)) return generated();
    const std::string name = wrapper.name.empty() ? made_up_name(script_.address_of(*wrapper.function)) : wrapper.name;
    modules_.push_back({.name = name, .bundler = modules_[file].bundler, .origin = ModuleOrigin::unknown});
    ModuleFacts& module = modules_.back();
    // ES modules may have been joined, so that a library's mark would say nothing of the rest.
    if (wrapper.is_commonjs) {
      constexpr uint32_t bytes_of_head = 200;
      const auto package = package_by_marks(syntax_.text_of(wrapper.span));
      const Span head{wrapper.span.start, std::min(wrapper.span.end, wrapper.span.start + bytes_of_head)};
      set_apart(module, package ? package : package_in_banner(syntax_, head), Confidence::inferred);
    }
    if (!module.package) set_apart(module, modules_[file].package, Confidence::inferred);
    return modules_.size() - 1;
  }

  void lay_wrappers(std::span<const Heading> headings) {
    const std::map<std::string, std::string> paths = paths_by_id();
    std::map<uint32_t, std::string_view> roots;  // the last heading of each function, by the function's end
    for (const Heading& heading : headings) roots[heading.span.end] = heading.path;
    for (const Wrapper& wrapper : wrappers_) {
      std::string_view path = wrapper.path;
      if (const auto known = paths.find(wrapper.name); path.empty() && known != paths.end()) path = known->second;
      if (const auto root = roots.find(wrapper.span.end); path.empty() && root != roots.end()) path = root->second;
      lay(wrapper.span, path.empty() ? unnamed(wrapper) : at_path(path));
    }
  }

  void lay_map() {
    // A map leaves out spaces and a bundler's own words. A longer hole is code of which it says nothing.
    constexpr uint32_t longest_hole = 256;
    std::vector<size_t> sources;
    for (const SourceMap::Source& source : map_->sources) {
      ModuleFacts& module = modules_[sources.emplace_back(at_path(source.name))];
      if (source.is_ignored && module.origin == ModuleOrigin::own)
        set_apart(module, "(ignored by the source map)", Confidence::observed);
    }
    const std::span<const SourceMap::Segment> segments = map_->segments;
    const auto end_of = [&](size_t at) { return at + 1 < segments.size() ? segments[at + 1].offset : size_; };
    for (size_t at = 0; at < segments.size();) {
      const SourceMap::Segment& first = segments[at++];
      if (first.source >= sources.size()) continue;
      uint32_t last_mapped = first.offset;
      for (; at < segments.size(); ++at) {
        const bool is_short_hole =
            segments[at].source >= sources.size() && end_of(at) - segments[at].offset <= longest_hole;
        if (segments[at].source != first.source && !is_short_hole) break;
        if (!is_short_hole) last_mapped = segments[at].offset;
      }
      const Wrapper* wrapper = wrapper_at(wrappers_, last_mapped);
      lay({first.offset, std::min(end_of(at - 1), wrapper != nullptr ? wrapper->span.end : size_)},
          sources[first.source]);
    }
    for (const Wrapper& wrapper : wrappers_) lay_head(wrapper, sources);
  }

  // A wrapper starts before the first of its mappings, and belongs to the last, which is a concatenation's root.
  void lay_head(const Wrapper& wrapper, std::span<const size_t> sources) {
    const auto from = [&](uint32_t offset) {
      return std::ranges::lower_bound(map_->segments, offset, {}, &SourceMap::Segment::offset);
    };
    const Node* body = wrapper.function->child(Field::body);
    if (body == nullptr || body->size() < 2) return;
    auto inside =
        std::ranges::subrange(from(body->start + 1), from(body->end - 1)) |
        std::views::filter([&](const SourceMap::Segment& segment) { return segment.source < sources.size(); });
    if (inside.begin() != inside.end())
      lay({wrapper.span.start, inside.begin()->offset}, sources[std::ranges::prev(inside.end())->source]);
  }

  // Such as the commas and keys between the entries of a table or, where modules have paths, the function around them.
  bool is_filler(Span span) const {
    constexpr size_t most_nodes = 24;
    const std::span nodes(node_from(syntax_, span.start), node_from(syntax_, span.end));
    return nodes.size() <= most_nodes && std::ranges::none_of(nodes, [&](const Node& node) {
             const bool acts = node.is_function() || node.kind == Kind::call || node.kind == Kind::construction;
             if (acts) return node.end <= span.end || (map_ == nullptr && !has_headings_);
             return node.kind == Kind::string && node.field == Field::value;
           });
  }

  // `firsts` has, by the offset of each stretch, the first stretch of its module.
  void add_exports(std::vector<ModuleFacts>& stretches, const std::map<uint32_t, size_t>& firsts) const {
    std::set<std::pair<size_t, std::string>> seen;
    for (auto& [offset, name] : find_exports(script_, wrappers_)) {
      const size_t first = std::prev(firsts.upper_bound(offset))->second;
      ModuleFacts& module = stretches[first];
      // A bundle's own exports are not those of the module that they happen to follow.
      const bool is_bundles = stretches.size() > 1 && module.name != modules_[file].name &&
                              (module.bundler || modules_.size() > 2) &&
                              syntax_.text.substr(offset).starts_with("export") && !wrapper_at(wrappers_, offset);
      if (module.origin != ModuleOrigin::generated && !is_bundles && seen.emplace(first, name).second)
        module.exports.push_back(std::move(name));
    }
  }

  std::vector<ModuleFacts> stretches() {
    std::vector<ModuleFacts> stretches;
    std::map<uint32_t, size_t> firsts;
    std::map<size_t, size_t> first_of_module;
    std::optional<size_t> last;
    for (auto cut = cuts_.begin(); cut != cuts_.end(); ++cut) {
      const Span span{cut->first, std::next(cut) != cuts_.end() ? std::next(cut)->first : size_};
      const bool is_idle = cut->second == file && cuts_.size() > 1 && is_filler(span);
      if (is_idle || last == cut->second) continue;
      const Address start = script_.file->base + (last ? span.start : 0);
      if (last) stretches.back().end = start;
      firsts[start - script_.file->base] = first_of_module.try_emplace(cut->second, stretches.size()).first->second;
      stretches.emplace_back(modules_[cut->second]).start = start;
      last = cut->second;
    }
    stretches.back().end = script_.file->top_level() + 1;
    add_exports(stretches, firsts);
    return stretches;
  }

  const Script& script_;
  const Syntax& syntax_;
  const WebpackParts& webpack_;
  const SourceMap* map_;
  uint32_t size_;
  bool has_headings_ = false;
  std::vector<Wrapper> wrappers_;
  std::vector<ModuleFacts> modules_;
  std::map<std::string, size_t> numbers_;
  std::map<uint32_t, size_t> cuts_{{0, file}};  // the module from each offset until the next
};

}  // namespace

std::vector<ModuleFacts> find_modules(const Script& script, const WebpackParts& webpack, const SourceMap* map) {
  return Divider(script, webpack, map).divide();
}

}  // namespace rea::javascript
