#include "javascript/bundles/packages.h"

#include "base/text.h"

namespace rea::javascript::bundles {
namespace {

// Messages and keys inside a library, which its users have no cause to write. The first that is found counts.
constexpr auto marks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"rendererPackageName", "react-dom"},
    {"__DOM_INTERNALS_DO_NOT_USE_OR_WARN_USERS_THEY_CANNOT_UPGRADE", "react-dom"},
    {"__REACT_DEVTOOLS_GLOBAL_HOOK__.checkDCE", "react-dom"},
    {"forceFrameRate takes a positive int", "scheduler"},
    {"React.Children.only expected", "react"},
    {"react.transitional.element", "react"},
    {"jQuery requires a window with a document", "jquery"},
    {"__lodash_hash_undefined__", "lodash"},
    {"graceful-fs.queue", "graceful-fs"},
    {"Instance method `debug.destroy()` is deprecated", "debug"},
});

bool is_version(std::string_view word) {
  word.remove_prefix(word.starts_with('v') ? 1 : 0);
  const std::vector<std::string_view> numbers = split(word, '.');
  const auto is_number = [](std::string_view part) { return !part.empty() && part[0] >= '0' && part[0] <= '9'; };
  // Licences have versions too, of two parts.
  return numbers.size() >= 3 && std::ranges::all_of(numbers | std::views::take(3), is_number);
}

// "/*! jQuery JavaScript Library v4.1.0" gives "jquery".
std::optional<std::string> package_in_comment(std::string_view comment) {
  constexpr size_t most_bytes = 200, most_words_before = 4;
  if (!comment.starts_with("/*!") && !comment.contains("@license") && !comment.contains("@preserve")) return {};
  std::vector<std::string> words;
  const std::string text = single_spaced(comment.substr(0, most_bytes));
  for (const std::string_view word : split(text, ' ')) {
    if (is_version(word) && !words.empty() && words.size() <= most_words_before) return lowercase(words.front());
    const bool is_name = !word.empty() && (std::isalpha(static_cast<uint8_t>(word[0])) != 0 || word[0] == '@');
    if (is_name && word != "@license" && word != "@preserve") words.emplace_back(word);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> package_in_path(std::string_view path) {
  for (const std::string_view folder : {"node_modules/", "bower_components/"}) {
    const size_t at = path.rfind(folder);
    if (at == std::string_view::npos || (at > 0 && path[at - 1] != '/' && path[at - 1] != ':')) continue;
    const std::string_view rest = path.substr(at + folder.size());
    return std::string(rest.substr(0, rest.find('/', rest.starts_with('@') ? rest.find('/') + 1 : 0)));
  }
  return std::nullopt;
}

std::optional<std::string> package_in_banner(const Syntax& syntax, Span span) {
  for (auto comment = std::ranges::lower_bound(syntax.comments, span.start, {}, &Span::start);
       comment != syntax.comments.end() && comment->start < span.end; ++comment) {
    if (auto package = package_in_comment(syntax.text_of(*comment))) return package;
  }
  return std::nullopt;
}

std::optional<std::string> package_by_marks(std::string_view code) {
  for (const auto& [mark, package] : marks) {
    if (memmem(code.data(), code.size(), mark.data(), mark.size()) != nullptr) return std::string(package);
  }
  return std::nullopt;
}

}  // namespace rea::javascript::bundles
