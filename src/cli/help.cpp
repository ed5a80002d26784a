#include "cli/help.h"

#include <fmt/core.h>

#include "cli/reference.h"

namespace rea::cli {
namespace {

constexpr size_t page_width = 80;

std::string uppercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](char letter) { return std::toupper(letter); });
  return text;
}

// The text stands in a column of its own.
std::string entry(std::string_view label, std::string_view text) {
  constexpr size_t margin = 26;
  std::string lines = fmt::format("  {}", label);
  size_t used = lines.size();
  const std::string column = wrapped(text, page_width - margin);
  for (const std::string_view line : split(column, '\n')) {
    if (used >= margin) lines += '\n', used = 0;
    lines.append(margin - used, ' ').append(line);
    used = margin;
  }
  return lines + '\n';
}

}  // namespace

std::string usage_of(const Command& command) {
  std::string usage = "rea " + command.name;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.required) usage += ' ' + uppercase(parameter.name);
  }
  return command.last_word.empty() ? usage : fmt::format("{} [{}]", usage, uppercase(std::string(command.last_word)));
}

std::vector<std::string> examples_of(const Command& command) {
  std::vector<std::string> lines;
  lines.reserve(command.examples.size());
  for (const std::string_view words : command.examples)
    lines.emplace_back(trimmed(fmt::format("rea {} {}", command.alias.empty() ? command.name : command.alias, words)));
  return lines;
}

std::vector<std::string> spellings_of(const Parameter& parameter) {
  if (parameter.name == "output" || parameter.name == "yes") return {{'-', parameter.name[0]}, flag_of(parameter)};
  return {flag_of(parameter)};
}

std::string label_of(const Command& command, const Parameter& parameter) {
  if (command.is_positional(parameter)) return uppercase(parameter.name);
  const std::string flag = joined(spellings_of(parameter), ", ");
  return parameter.type() == "boolean" ? flag : flag + ' ' + placeholder_of(parameter);
}

std::string summary_of(const Command& command) {
  const std::string_view text = command.description;
  return std::string(text.substr(0, std::min(text.find(". "), text.size() - 1)));
}

std::string general_help() {
  std::string text = fmt::format("{}\n\nUsage: rea COMMAND [ARGUMENTS]\n", purpose);
  for (std::string_view group; const Command& command : commands()) {
    if (std::exchange(group, command.group) != command.group) text += fmt::format("\n{}:\n", group);
    text += entry(command.alias.empty() ? command.name : fmt::format("{}, {}", command.name, command.alias),
                  summary_of(command));
  }
  return text +
         "\nExamples:\n"
         "  rea analyze /usr/bin/gzip\n"
         "  rea search /usr/bin/gzip --pattern \"not in gzip format\"\n"
         "  rea function /usr/bin/gzip main\n"
         "\nrea COMMAND --help gives a command's arguments, and rea --version the version.\n";
}

std::string help_of(const Command& command) {
  std::string text =
      fmt::format("{}\n\nUsage: {} [FLAGS]\n\n", wrapped(command.description, page_width), usage_of(command));
  for (const Parameter& parameter : command.all_parameters())
    text += entry(label_of(command, parameter), parameter_help(parameter));
  if (!command.manual.empty()) text += fmt::format("\n{}\n", wrapped(command.manual, page_width));
  return text + fmt::format("\n{}:\n  {}\n", command.examples.size() == 1 ? "Example" : "Examples",
                            joined(examples_of(command), "\n  "));
}

}  // namespace rea::cli
