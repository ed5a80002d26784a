#include "cli/command_line.h"

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/help.h"
#include "cli/reference.h"
#include "providers/builtin/build_identity.h"

namespace rea::cli {
namespace {

// A list may be given in parts, by repeating its flag.
Json value_of(const Parameter& parameter, const std::vector<std::string>& words) {
  const bool is_structured = parameter.type() == "array" || parameter.type() == "object";
  const std::string text = joined(words, ",");
  // An unset shell variable must not widen `--client "$NAME"` to all.
  if (parameter.type() == "array" && trimmed(text).empty())
    throw Error(ErrorCode::invalid_request, flag_of(parameter) + " is empty", "Give a value, or leave it out.");
  return is_structured && text.starts_with('@') ? parse_json(read_text_file(text.substr(1)), text.substr(1))
                                                : Json(text);
}

// Stands before a word such as Objective-C's -[Class method], which CLI11 would take for a flag. No argument holds one.
constexpr char not_a_flag = '\0';

void add_parameter(CLI::App& app, const Parameter& parameter, bool is_positional, JsonObject& given) {
  const std::string names = (is_positional ? parameter.name + ',' : "") + joined(spellings_of(parameter), ",");
  if (parameter.type() == "boolean") {
    app.add_flag_function(names, [&given, name = parameter.name](int64_t count) { given[name] = count > 0; });
    return;
  }
  const auto store = [&given, parameter](std::vector<std::string> words) {
    for (std::string& word : words) std::erase(word, not_a_flag);
    given[parameter.name] = value_of(parameter, words);
    return true;
  };
  CLI::Option* option = app.add_option(names, store)->required(parameter.required);
  const bool is_list_of_words = parameter.type() == "array" && member(parameter.schema.at("items"), "type") == "string";
  if (is_list_of_words && !is_positional) option->take_all();
}

std::string suggestion(std::string_view word, std::span<const std::string> names, std::string otherwise) {
  const std::vector<std::string> near = near_names(word, std::vector<std::string_view>(names.begin(), names.end()));
  return near.empty() ? std::move(otherwise) : fmt::format("Did you mean {}?", joined(near, " or "));
}

[[noreturn]] void refuse_command(const std::string& word) {
  std::vector<std::string> names;
  for (const Command& command : commands()) {
    names.push_back(command.name);
    if (!command.alias.empty()) names.emplace_back(command.alias);
  }
  const bool is_file = word.contains('/') || current_stamp(word);
  throw Error(ErrorCode::invalid_request, "there is no command " + in_quotes(word),
              is_file ? "To look at a file, run: rea analyze FILE" : suggestion(word, names, "See rea --help."));
}

[[noreturn]] void refuse_words(const Command& command, const CLI::App& app, const CLI::ParseError& error) {
  std::vector<std::string> flags;
  for (const Parameter& parameter : command.all_parameters()) {
    if (!command.is_positional(parameter)) flags.push_back(flag_of(parameter));
  }
  const std::string usage = fmt::format("Usage: {} [{}]", usage_of(command), joined(flags, " "));
  for (const std::string& word : app.remaining()) {
    if (!word.starts_with("--") || word == "--") continue;
    const std::string flag = word.substr(0, word.find('='));
    throw Error(ErrorCode::invalid_request, fmt::format("rea {} has no flag {}", command.name, flag),
                suggestion(flag, flags, usage));
  }
  throw Error(ErrorCode::invalid_request, error.what(), usage);
}

const Command& command_named(const std::string& word) {
  const Command* found = find_command(word);
  if (found == nullptr) refuse_command(word);
  return *found;
}

int run(const Command& command, std::vector<std::string> words) {
  JsonObject arguments, flags;
  CLI::App app;
  for (size_t index = 0; const Parameter& parameter : command.all_parameters())
    add_parameter(app, parameter, command.is_positional(parameter),
                  index++ < command.parameters.size() ? arguments : flags);
  for (std::string& word : words) {
    if (word.starts_with("-[")) word.insert(0, 1, not_a_flag);
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    print(help_of(command));
    return 0;
  } catch (const CLI::ParseError& error) {
    refuse_words(command, app, error);
  }
  return command.run(arguments, arguments_from<Flags>(checked_arguments(parameters_of<Flags>(), flags)));
}

}  // namespace

int run_command_line(int count, char** given) {
  std::vector<std::string> words(given + 1, given + count);
  // The flags that all commands share may stand before the command too.
  auto name = words.begin();
  for (; name != words.end() && name->starts_with('-'); ++name) {
    if (*name == "--version" || *name == "--help" || *name == "-h") break;
    if (*name == "--jobs" && name + 1 != words.end()) ++name;
  }
  if (name == words.end()) throw Error(ErrorCode::invalid_request, "no command was given", "See rea --help.");
  if (*name == "--version") {
    print(fmt::format("rea {}\n", version));
  } else if (*name == "__complete") {
    print(completions({name + 1, words.end()}));
  } else if (name->starts_with('-') || *name == "help") {
    const auto topic =
        std::find_if(name + 1, words.end(), [](const std::string& word) { return !word.starts_with('-'); });
    print(topic == words.end() ? general_help() : help_of(command_named(*topic)));
  } else {
    const Command& command = command_named(*name);
    words.erase(name);
    return run(command, std::move(words));
  }
  return 0;
}

}  // namespace rea::cli
