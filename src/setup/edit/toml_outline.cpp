#include "setup/edit/toml_outline.h"

#include <cmath>
#include <sstream>

#include "workspace/toml.h"

namespace rea::setup {
namespace {

Json json_of(const toml::node& node) {
  if (const toml::table* table = node.as_table()) {
    JsonObject object;
    for (const auto& [key, value] : *table) object[key.str()] = json_of(value);
    return object;
  }
  if (const toml::array* array = node.as_array()) {
    JsonArray list;
    for (const toml::node& element : *array) list.push_back(json_of(element));
    return list;
  }
  if (const auto* text = node.as_string()) return Json(text->get());
  if (const auto* truth = node.as_boolean()) return truth->get();
  if (const auto* number = node.as_integer()) return number->get();
  if (const auto* number = node.as_floating_point(); number != nullptr && std::isfinite(number->get()))
    return number->get();
  std::ostringstream spelling;
  spelling << toml::toml_formatter(node);
  return Json(spelling.str());
}

// toml++ ends with what it saw. A sign helps to find the fault, but a word may be a secret.
std::string without_quoted_word(std::string_view problem) {
  constexpr std::string_view opening = ", saw '";
  const size_t at = problem.find(opening);
  const bool is_word =
      at != std::string_view::npos && std::isalnum(static_cast<uint8_t>(problem.at(at + opening.size()))) != 0;
  return std::string(is_word ? problem.substr(0, at) : problem);
}

// `a."b.c"` is a and b.c.
Keys keys_in(std::string_view dotted) {
  Keys keys;
  const Json nest = read_toml(std::string(dotted) + "=0");
  for (const Json* inner = &nest; inner->is_object(); inner = &inner->get_object().begin()->value())
    keys.emplace_back(inner->get_object().begin()->key());
  return keys;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::vector<TomlStatement> statements() {
    std::vector<TomlStatement> found;
    Keys table;
    for (skip_space(); at_ < text_.size(); skip_space()) {
      found.push_back(text_[at_] == '[' ? header() : pair(table));
      if (!found.back().value) table = found.back().keys;
    }
    return found;
  }

 private:
  TomlStatement header() {
    const size_t begin = at_;
    at_ = text_.find_first_not_of('[', at_);
    const size_t brackets = at_ - begin;
    Keys keys = keys_in(take_until("]"));
    at_ += brackets;
    return {{{begin, at_}}, std::move(keys)};
  }

  TomlStatement pair(const Keys& table) {
    TomlStatement found{{{at_}}, table, table.size()};
    std::ranges::move(keys_in(take_until("=")), std::back_inserter(found.keys));
    ++at_;
    skip_space();
    const size_t begin = at_;
    found.pairs = value(found.keys);
    found.end = at_;
    found.value = {begin, at_};
    return found;
  }

  // Gives the pairs of an inline table.
  std::vector<TomlStatement> value(const Keys& keys) {
    std::vector<TomlStatement> pairs;
    const char opening = text_.at(at_);
    if (opening != '{' && opening != '[') {
      take_until(",]}#\r\n");
      at_ = text_.find_last_not_of(" \t", at_ - 1) + 1;
      return pairs;
    }
    ++at_;
    for (skip_space(); text_.at(at_) != (opening == '{' ? '}' : ']'); skip_space()) {
      if (text_[at_] == ',') {
        if (!pairs.empty()) pairs.back().comma = at_;
        ++at_;
      } else if (opening == '{') {
        pairs.push_back(pair(keys));
      } else {
        value(keys);
      }
    }
    ++at_;
    return pairs;
  }

  // Up to the first of these signs that is in no string.
  std::string_view take_until(std::string_view signs) {
    const size_t begin = at_;
    while (at_ < text_.size() && !signs.contains(text_[at_])) {
      if (text_[at_] == '"' || text_[at_] == '\'') {
        skip_string();
      } else {
        ++at_;
      }
    }
    return text_.substr(begin, at_ - begin);
  }

  void skip_string() {
    const char quote = text_[at_];
    const std::string fence(text_.substr(at_).starts_with(std::string(3, quote)) ? 3 : 1, quote);
    at_ += fence.size();
    while (!text_.substr(at_).starts_with(fence)) at_ += quote == '"' && text_.at(at_) == '\\' ? 2 : 1;
    // A multi-line string may end in quotes of its own.
    at_ = std::min(text_.find_first_not_of(quote, at_), text_.size());
  }

  void skip_space() {
    while ((at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size())) < text_.size() && text_[at_] == '#')
      at_ = end_of_line(text_, at_);
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

Json read_toml(std::string_view text) {
  try {
    return json_of(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw SyntaxError(error.source().begin.line, without_quoted_word(error.description()));
  }
}

std::vector<TomlStatement> outline_toml(std::string_view text) { return Scanner(text).statements(); }

}  // namespace rea::setup
