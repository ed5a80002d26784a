#include "domain/member_names.h"

#include <algorithm>
#include <map>
#include <vector>

#include "domain/bytecode_files.h"
#include "domain/names.h"

namespace rea {
namespace {

// "D<int, L<int>>.f" gives "D<,>.f". A compiler's own names, such as <Main>b__0, stay.
std::string without_type_arguments(std::string_view name) {
  std::string kept;
  size_t depth = 0;
  for (const char letter : name) {
    if (depth != 0 && letter == '>') --depth;
    const bool opens = letter == '<' && (depth != 0 || (!kept.empty() && kept.back() != '.'));
    if (depth == 0 || (depth == 1 && letter == ',')) kept += letter;
    if (opens) ++depth;
  }
  return kept;
}

// Of "(int, D<K, V>)".
std::vector<std::string_view> parameters_in(std::string_view list) {
  std::vector<std::string_view> parameters;
  size_t start = 1;
  int depth = 0;
  for (size_t at = 0; at < list.size(); ++at) {
    if (std::string_view("(<[").contains(list[at])) ++depth;
    if (std::string_view(")>]").contains(list[at])) --depth;
    if (at <= start || (depth != 0 && (depth != 1 || list[at] != ','))) continue;
    parameters.push_back(list.substr(start, at - start));
    start = at + std::string_view(", ").size();
  }
  return parameters;
}

}  // namespace

std::pair<std::string_view, std::string_view> split_owner(std::string_view name) {
  name = without_parameters(name);
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return {"", name};
  // The name of a constructor starts with a dot.
  const size_t end = name.substr(0, dot).ends_with('.') ? dot - 1 : dot;
  return {name.substr(0, end), name.substr(end + 1)};
}

std::string with_keyword_expanded(std::string_view name) {
  static const std::map<std::string_view, std::string_view> types{
      {"bool", "Boolean"},  {"char", "Char"},     {"sbyte", "SByte"},  {"byte", "Byte"},     {"short", "Int16"},
      {"ushort", "UInt16"}, {"int", "Int32"},     {"uint", "UInt32"},  {"long", "Int64"},    {"ulong", "UInt64"},
      {"nint", "IntPtr"},   {"nuint", "UIntPtr"}, {"float", "Single"}, {"double", "Double"}, {"decimal", "Decimal"},
      {"string", "String"}, {"object", "Object"}};
  const size_t dot = name.find('.');
  const auto type = types.find(name.substr(0, dot));
  if (dot == std::string_view::npos || type == types.end()) return std::string(name);
  return std::string("System.").append(type->second).append(name.substr(dot));
}

bool is_instance_of(std::string_view spelled, std::string_view definition) {
  const std::string_view given = without_parameters(spelled), defined = without_parameters(definition);
  if (!('.' + without_type_arguments(defined)).ends_with('.' + without_type_arguments(given))) return false;
  if (given == spelled) return true;
  std::vector<std::string> type_parameters = words_of(defined);
  for (const std::string& word : words_of(without_type_arguments(defined))) {
    if (const auto place = std::ranges::find(type_parameters, word); place != type_parameters.end())
      type_parameters.erase(place);
  }
  const auto fits = [&](std::string_view argument, std::string_view parameter) {
    const std::vector<std::string> words = words_of(parameter);
    return argument == parameter || std::ranges::find_first_of(words, type_parameters) != words.end();
  };
  return std::ranges::equal(parameters_in(spelled.substr(given.size())),
                            parameters_in(definition.substr(defined.size())), fits);
}

}  // namespace rea
