// The comments with which a bundler heads each module, unless it minifies.

#include "base/text.h"
#include "javascript/bundles/patterns.h"
#include "javascript/bundles/signs.h"

namespace rea::javascript::bundles {
namespace {

std::string_view after(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? trimmed(text.substr(prefix.size())) : std::string_view();
}

bool is_path(std::string_view text) {
  constexpr auto endings =
      std::to_array<std::string_view>({".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".json"});
  const std::string_view first_word = text.substr(0, text.find(' '));
  const std::string_view ending = text.substr(std::min(text.rfind('.'), text.size()));
  if (text.contains("://") || ending.empty() || ending.find_first_of(" /") != std::string_view::npos) return false;
  return first_word.contains('/') || (first_word == text && std::ranges::count(endings, ending) != 0);
}

class HeadingFinder {
 public:
  HeadingFinder(const Script& script, std::span<const Wrapper> wrappers)
      : script_(script), syntax_(script.syntax), wrappers_(wrappers) {}

  std::vector<Heading> find() && {
    for (const Span& comment : syntax_.comments) {
      const Wrapper* wrapper = wrapper_at(wrappers_, comment.start);
      if (wrapper == nullptr || (wrapper->bundler == "webpack" && !wrapper->is_commonjs)) read_webpacks(comment);
      if (wrapper == nullptr) read_region(comment);
      if (wrapper == nullptr) read_esbuilds(comment);
    }
    if (!webpacks_.empty()) return with_roots();
    if (!regions_.empty()) return std::move(regions_);
    return are_esbuilds() ? std::move(esbuilds_) : std::vector<Heading>();
  }

 private:
  // People too write a file's path in a comment. But esbuild starts with its helpers, or else with a heading.
  bool are_esbuilds() const {
    constexpr auto helpers =
        std::to_array<std::string_view>({"__commonJS", "__defProp", "__esm", "__require", "__async"});
    if (esbuilds_.empty()) return false;
    bool is_first = true;
    for (const Binding& binding : script_.scopes.bindings) {
      if (binding.declaration->start > esbuilds_.front().span.start) continue;
      if (std::ranges::count(helpers, syntax_.text_of(*binding.declaration)) != 0) return true;
      is_first = false;
    }
    return is_first &&
           std::ranges::any_of(esbuilds_, [&](const Heading& one) { return one.path != esbuilds_[0].path; });
  }

  Span rest_of_function(Span comment) const {
    const auto& functions = script_.scopes.functions;
    const auto next = std::ranges::upper_bound(functions, comment.start, {},
                                               [](const FunctionScope& function) { return function.node->start; });
    const FunctionScope* function = &next[-1];
    while (function->node->end <= comment.start && function->parent != Node::none)
      function = &functions[function->parent];
    return {comment.start, function->node->end};
  }

  void read_webpacks(Span comment) {
    const std::string_view text = syntax_.text_of(comment);
    std::string_view path;
    if (comment.start > 0 && syntax_.text[comment.start - 1] == ';' &&
        (comment.start == 1 || syntax_.text[comment.start - 2] == '\n') &&
        (text.starts_with("// ./") || text.starts_with("// ../") || text.starts_with("// external ")))
      path = after(text, "//");
    for (const std::string_view prefix : {"// CONCATENATED MODULE:", "// MODULE:"}) {
      if (text.starts_with(prefix)) path = after(text, prefix);
    }
    // In development a box is drawn around the path.
    if (const size_t start = text.find("!*** "); text.starts_with("/*!***") && start != std::string_view::npos) {
      if (wrapper_at(wrappers_, comment.start) != nullptr || is_before_wrapper(comment)) return;
      path = text.substr(start + 5, text.find(" ***!", start) - start - 5);
    }
    if (!path.empty() || text.starts_with("// EXTERNAL MODULE:"))
      webpacks_.push_back({rest_of_function(comment), "webpack", std::string(path)});
  }

  bool is_before_wrapper(Span comment) const {
    constexpr uint32_t bytes_of_opening = 16;
    return wrapper_at(wrappers_, comment.end + bytes_of_opening) != nullptr;
  }

  // The imports of a concatenation are its root's, which comes last.
  std::vector<Heading> with_roots() {
    std::map<uint32_t, std::string> roots;
    for (Heading& heading : webpacks_ | std::views::reverse) {
      const std::string& root = roots.try_emplace(heading.span.end, heading.path).first->second;
      if (heading.path.empty()) heading.path = root;
    }
    std::erase_if(webpacks_, [](const Heading& heading) { return heading.path.empty(); });
    return std::move(webpacks_);
  }

  void read_region(Span comment) {
    const std::string_view text = syntax_.text_of(comment), path = after(text, "//#region ");
    if (is_path(path) || path.starts_with("\\0") || path.starts_with("rolldown:")) {
      regions_.push_back({rest_of_function(comment), "rolldown", std::string(path)});
      open_regions_ = 1;
    } else if (open_regions_ > 0 && text.starts_with("//#region")) {
      ++open_regions_;
    } else if (open_regions_ > 0 && text.starts_with("//#endregion") && --open_regions_ == 0) {
      regions_.back().span.end = comment.end;
    }
  }

  // Alone on its line, after an empty one, and in the same function as the others.
  void read_esbuilds(Span comment) {
    const std::string_view path = after(syntax_.text_of(comment), "// ");
    const bool is_virtual =
        !path.contains(' ') && !path.contains("://") && (path.contains(':') || path.starts_with('<'));
    if (!is_path(path) && (!is_virtual || esbuilds_.empty())) return;
    const std::string_view before = syntax_.text.substr(0, comment.start);
    const std::string_view blank = before.substr(before.find_last_not_of(" \t\r\n") + 1);
    const bool is_first = esbuilds_.empty() && (blank.size() == before.size() || blank.contains('\n'));
    if (!is_first && std::ranges::count(blank, '\n') < 2) return;
    const Span span = rest_of_function(comment);
    if (esbuilds_.empty() || esbuilds_.back().span.end == span.end)
      esbuilds_.push_back({span, "esbuild", std::string(path)});
  }

  const Script& script_;
  const Syntax& syntax_;
  std::span<const Wrapper> wrappers_;
  std::vector<Heading> webpacks_, regions_, esbuilds_;
  size_t open_regions_ = 0;
};

}  // namespace

std::vector<Heading> find_headings(const Script& script, std::span<const Wrapper> wrappers) {
  return HeadingFinder(script, wrappers).find();
}

}  // namespace rea::javascript::bundles
