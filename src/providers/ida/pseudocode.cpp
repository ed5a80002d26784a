#include "providers/ida/pseudocode.h"

#include <algorithm>

#include "base/text.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

constexpr size_t none = std::string_view::npos;

// A line ends in /*0x1234*/ if it has an address.
bridge::EngineLine line_from(std::string_view text, const native::Image& image) {
  const size_t mark = text.ends_with("*/") ? text.rfind(" /*0x") : none;
  const auto address = mark != none ? parse_address(text.substr(mark + 3, text.size() - mark - 5)) : std::nullopt;
  if (!address) return {std::string(text)};
  return {std::string(text.substr(0, mark)),
          image.is_executable(*address) ? std::vector{*address} : std::vector<Address>()};
}

// From `char buffer[16]`, `int (*run)(int)` or `int count@<eax>`.
std::optional<bridge::EngineVariable> variable_from(std::string_view declaration) {
  declaration = trimmed(declaration.substr(0, declaration.find('@')));
  const size_t end = std::min(declaration.find_first_of(")["), declaration.size());
  const size_t start = declaration.substr(0, end).find_last_of(" *&") + 1;
  const std::string name(declaration.substr(start, end - start));
  if (start == 0 || name.empty()) return std::nullopt;
  return bridge::EngineVariable{
      name, name, single_spaced(std::string(declaration.substr(0, start)).append(declaration.substr(end)))};
}

// What stands between the commas of its last pair of brackets.
std::vector<std::string_view> parameters_of(std::string_view head) {
  std::vector<std::string_view> parameters;
  int depth = 0;
  for (size_t at = head.rfind(')') + 1, end = at - 1; at-- > 0;) {
    depth +=
        static_cast<int>(head[at] == ')' || head[at] == '>') - static_cast<int>(head[at] == '(' || head[at] == '<');
    if (depth == 0 || (depth == 1 && head[at] == ',')) {
      parameters.push_back(head.substr(at + 1, end - at - 1));
      end = at;
    }
    if (depth == 0) break;
  }
  std::ranges::reverse(parameters);
  return parameters;
}

// The contract lists no variables, but Hex-Rays declares them all: `int v1; // eax`, from the brace to an empty line.
std::vector<bridge::EngineVariable> variables_of(std::span<const bridge::EngineLine> lines) {
  const auto brace = std::ranges::find(lines, "{", &bridge::EngineLine::text);
  if (brace == lines.end()) return {};
  std::string head;
  for (const bridge::EngineLine& line : std::span(lines.begin(), brace))
    head += line.text.substr(0, line.text.find("//"));
  std::vector<bridge::EngineVariable> variables;
  for (size_t number = 1; const std::string_view parameter : parameters_of(head)) {
    if (const auto variable = variable_from(parameter))
      variables.push_back({'a' + std::to_string(number), variable->name, variable->type});
    ++number;
  }
  for (const bridge::EngineLine& line : std::span(brace + 1, lines.end())) {
    const size_t end = line.text.find("; //");
    if (end == none || !line.addresses.empty()) break;
    if (const auto variable = variable_from(std::string_view(line.text).substr(0, end))) variables.push_back(*variable);
  }
  return variables;
}

}  // namespace

bridge::EnginePseudocode pseudocode_in(const Json& result, const native::Image& image) {
  if (member(result, "code").is_null()) return {.failure = "IDA says " + quoted_words(text_in(result, "error"))};
  bridge::EnginePseudocode code;
  for (const std::string_view line : split(text_in(result, "code"), '\n')) code.lines.push_back(line_from(line, image));
  code.variables = variables_of(code.lines);
  return code;
}

std::vector<AddressRange> data_shown_in(const Json& result) {
  constexpr size_t widest_number = 16;
  std::vector<AddressRange> ranges;
  if (member(result, "refs").is_null()) return ranges;
  for (const Json& reference : list_in(result, "refs")) {
    const Address start = address_in(reference, "addr");
    // Twice its length, since it may be in UTF-16.
    ranges.push_back({start, start + 2 * text_of(member(reference, "string")).size() + widest_number});
  }
  return ranges;
}

}  // namespace rea::ida
