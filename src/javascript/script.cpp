#include "javascript/script.h"

namespace rea::javascript {
namespace {

Syntax parse_page(std::string_view html, std::span<const PageScript> elements) {
  std::vector<Span> parts;
  for (const PageScript& element : elements) {
    if (element.source.empty()) parts.push_back(element.span);
  }
  return parse(html, parts, Dialect::javascript);
}

// Long lines of code, or short names: a formatter undoes the one, and some minifiers leave the other.
bool looks_minified(const Syntax& syntax, const Scopes& scopes) {
  constexpr size_t fewest_names = 20, most_nodes_a_line = 30;
  const auto is_short = [](const Binding& binding) { return binding.declaration->size() <= 2; };
  const size_t short_names = std::ranges::count_if(scopes.bindings, is_short), names = scopes.bindings.size();
  const size_t lines = std::ranges::count(syntax.text, '\n') + 1;
  return syntax.nodes.size() / lines > most_nodes_a_line || (names >= fewest_names && short_names > names * 4 / 5);
}

}  // namespace

Script::Script(const SourceFile& file)
    : file(&file),
      elements(file.role == FileRole::page ? scripts_in_page(file.text) : std::vector<PageScript>()),
      syntax(file.role == FileRole::page ? parse_page(file.text, elements) : parse_any(file.text, file.name)),
      scopes(find_scopes(syntax)),
      is_minified(looks_minified(syntax, scopes)) {}

}  // namespace rea::javascript
