#include "cli/reference.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::cli {
namespace {

std::string usage_of(const Tool& tool) {
  std::string usage = "rea " + tool.command();
  for (const Parameter& parameter : tool.parameters) {
    if (parameter.required) usage += fmt::format(" <{}>", parameter.name);
  }
  return usage;
}

bool is_shared(const Parameter& parameter) {
  static const std::vector<Parameter> shared = parameters_of<TargetOptions, Paging>();
  return std::ranges::count(shared, parameter.name, &Parameter::name) != 0;
}

std::string tool_markdown(const Tool& tool) {
  std::string page = fmt::format("\n## {}\n\n{}\n\n`{}`", tool.name, wrapped(tool.description), usage_of(tool));
  if (!tool.alias.empty()) page += fmt::format(", or `rea {}`", tool.alias);
  page += '\n';
  if (!tool.parameters.empty()) page += "\n| Argument | Type | Meaning |\n|---|---|---|\n";
  std::vector<std::string> shared;
  for (const Parameter& parameter : tool.parameters) {
    if (is_shared(parameter)) {
      shared.push_back('`' + parameter.name + '`');
    } else {
      page += fmt::format("| `{}` | {}{} | {} |\n", parameter.name, parameter.type(),
                          parameter.required ? ", required" : "", parameter_help(parameter));
    }
  }
  if (!shared.empty()) page += fmt::format("| {} | | [Shared](results.md#shared-arguments) |\n", joined(shared, ", "));
  return page + fmt::format("\n{}\n\n```sh\n{}\n```\n", wrapped(tool.manual), example_of(tool));
}

}  // namespace

std::string flag_of(const Parameter& parameter) {
  std::string flag = "--" + parameter.name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string placeholder_of(const Parameter& parameter) {
  if (parameter.type() == "integer") return "N";
  if (parameter.type() == "array") return "LIST";
  return parameter.type() == "object" ? "JSON" : "TEXT";
}

std::vector<std::string> choices_of(const Parameter& parameter) {
  const bool is_list = parameter.type() == "array";
  const Json& choices = member(is_list ? parameter.schema.at("items").as_object() : parameter.schema, "enum");
  return choices.is_null() ? std::vector<std::string>() : from_json<std::vector<std::string>>(choices);
}

std::string parameter_help(const Parameter& parameter) {
  const std::vector<std::string> choices = choices_of(parameter);
  if (choices.empty()) return parameter.description;
  return fmt::format("{}. {} of: {}", parameter.description, parameter.type() == "array" ? "Any" : "One",
                     joined(choices, ", "));
}

std::string example_of(const Tool& tool) {
  return std::string(trimmed(fmt::format("rea {} {}", tool.alias.empty() ? tool.command() : tool.alias, tool.example)));
}

std::string wrapped(std::string_view paragraph, size_t width) {
  std::vector<std::string> lines;
  for (const std::string_view given : split(paragraph, '\n')) {
    lines.emplace_back();
    for (std::string_view word : split(given, ' ')) {
      if (!lines.back().empty() && lines.back().size() + word.size() >= width) lines.emplace_back();
      // A run of choices that is longer than a line breaks after a bar.
      while (word.size() > width && word.find('|') < width) {
        const size_t length = word.rfind('|', width - 1) + 1;
        lines.back() = word.substr(0, length);
        lines.emplace_back();
        word.remove_prefix(length);
      }
      lines.back().append(lines.back().empty() ? "" : " ").append(word);
    }
  }
  return joined(lines, "\n");
}

std::string catalogue_text(std::span<const Tool> tools) {
  std::string text;
  for (const Tool& tool : tools) text += fmt::format("{}\n  {}\n", usage_of(tool), tool.description);
  return text;
}

std::string catalogue_markdown(std::span<const Tool> tools) {
  std::string page =
      "# Tools\n\n"
      "<!-- Made from the tools' declarations: ./dev rea tools --markdown > docs/tools.md -->\n\n"
      "Tool `foo_bar` is the command `rea foo-bar`. Required arguments are positional and the others are\n"
      "`--kebab-case` flags. A list or an object is JSON text or `@file`; a list may also be `a,b,c`.\n"
      "`rea tools --json` prints every input and output schema.\n";
  for (const Tool& tool : tools) page += tool_markdown(tool);
  return page;
}

JsonObject catalogue_json(std::span<const Tool> tools) {
  JsonArray listed;
  for (const Tool& tool : tools) {
    JsonObject listing = tool_listing(tool, true);
    listing["command"] = tool.command();
    listing["effects"] = to_json(tool.effects);
    listing["allowed_by"] = to_json(tool.allowed_by);
    listing["returns_target_content"] = tool.returns_target_content;
    listed.push_back(std::move(listing));
  }
  return {{"tools", std::move(listed)}};
}

}  // namespace rea::cli
