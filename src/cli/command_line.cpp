#include "cli/command_line.h"

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "cli/reference.h"
#include "providers/builtin/build_identity.h"

namespace rea::cli {
namespace {

using Command = Invocation::Command;

void add_parameter(CLI::App& command, const Parameter& parameter, JsonObject& arguments) {
  const std::string help = parameter_help(parameter);
  if (parameter.type() == "boolean") {
    command.add_flag_function(flag_of(parameter), [&](int64_t count) { arguments[parameter.name] = count > 0; }, help);
    return;
  }
  const bool is_structured = parameter.type() == "array" || parameter.type() == "object";
  const auto store = [&, is_structured](const std::string& text) {
    arguments[parameter.name] = is_structured && text.starts_with('@')
                                    ? parse_json(read_text_file(text.substr(1)), text.substr(1))
                                    : Json(text);
  };
  command.add_option_function<std::string>(parameter.required ? parameter.name : flag_of(parameter), store, help)
      ->required(parameter.required)
      ->type_name(parameter.required ? "" : placeholder_of(parameter));
}

void add_tool(CLI::App& app, const Tool& tool, Invocation& invocation) {
  CLI::App& command = *app.add_subcommand(tool.command(), std::string(tool.description))->group("Tools");
  if (!tool.alias.empty()) command.alias(std::string(tool.alias));
  for (const Parameter& parameter : tool.parameters) add_parameter(command, parameter, invocation.arguments);
  if (tool.takes_snapshot)
    command.add_option("--snapshot", invocation.snapshot, "Reuse the result from this file, or add it there")
        ->type_name("FILE");
  command.footer(fmt::format("{}\n\nExample:\n  {}", wrapped(tool.manual), example_of(tool)));
  command.callback([&] {
    invocation.command = Command::call_tool;
    invocation.tool = &tool;
  });
}

CLI::App& add_decompile(CLI::App& app, Invocation& invocation) {
  static const std::vector<Parameter> parameters = parameters_of<TargetName, TargetOptions>();
  CLI::App& command = *app.add_subcommand("decompile", "Print a function, or the whole program, as C.")->group("Other");
  for (const Parameter& parameter : parameters) add_parameter(command, parameter, invocation.arguments);
  command.add_option("function", invocation.source.function, "Name, or an address in it (default: all)")->type_name("");
  CLI::Option* compilable = command.add_flag("--compilable", invocation.source.compilable,
                                             "Print a C file that compiles, with the callees and data that it needs");
  command.add_flag("--addresses", invocation.source.addresses, "End each line with the addresses behind it")
      ->excludes(compilable);
  command
      .add_option("--without-rule", invocation.source.without_rules,
                  "Switch off rewrite rules, to find one that is at fault")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAMES");
  command.footer("Example:\n  rea decompile /usr/bin/gzip main");
  command.callback([&] { invocation.command = Command::decompile; });
  return command;
}

[[noreturn]] void refuse(const CLI::App& app, const CLI::ParseError& error) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : chosen[0]->get_options()) flags.push_back(option->get_name());
    throw Error(ErrorCode::invalid_request, error.what(),
                fmt::format("rea {} takes: {}", chosen[0]->get_name(), joined(flags, " ")));
  }
  if (app.remaining().empty()) throw Error(ErrorCode::invalid_request, error.what(), "See rea --help.");
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names.push_back(command->get_name());
    names.insert(names.end(), command->get_aliases().begin(), command->get_aliases().end());
  }
  const std::string word = app.remaining().front();
  const std::vector<std::string> near = near_names(word, names);
  throw Error(ErrorCode::invalid_request, "there is no command " + in_quotes(word),
              near.empty() ? "See rea --help." : fmt::format("Did you mean {}?", joined(near, " or ")));
}

}  // namespace

Invocation parse_command_line(int count, char** words, std::span<const Tool> tools) {
  Invocation invocation;
  bool all = false;
  CLI::App app("Finds out how software behaves without its source. Every answer is Evidence.", "rea");
  app.set_version_flag("--version", fmt::format("rea {}", version));
  app.require_subcommand(1);
  app.footer("Example:\n  rea analyze /usr/bin/gzip");
  for (const Tool& tool : tools) add_tool(app, tool, invocation);

  const CLI::App& decompile = add_decompile(app, invocation);
  CLI::App& mcp = *app.add_subcommand("mcp", "Serve the tools over MCP on standard input and output.")->group("Other");
  mcp.add_flag("--structured", invocation.structured, "Give output schemas, and JSON beside each text");
  mcp.callback([&] { invocation.command = Command::serve_mcp; });
  CLI::App& list = *app.add_subcommand("tools", "List the tools; with --json, their schemas too.")->group("Other");
  list.add_flag("--markdown", invocation.markdown, "Print the reference page");
  list.callback([&] { invocation.command = Command::list_tools; });

  CLI::App& gc =
      *app.add_subcommand("gc", "Free space: empty the cache, and remove Evidence that nothing cites.")->group("Other");
  gc.add_option("--keep-days", invocation.keep_days, "Also keep Evidence that is newer than this")
      ->check(CLI::Range(0, 100'000))
      ->option_text("N");
  gc.add_flag("--dry-run", invocation.dry_run, "Only say what would go");
  gc.callback([&] { invocation.command = Command::collect_garbage; });

  // These may stand before the command or after it.
  std::vector<CLI::App*> commands = app.get_subcommands([](CLI::App*) { return true; });
  commands.push_back(&app);
  for (CLI::App* command : commands) {
    command->add_option("--jobs", invocation.jobs, "Threads to analyse with (default: all cores)")
        ->check(CLI::Range(1, 1024))
        ->option_text("N");
    if (command == &mcp || command == &decompile) continue;
    command->add_flag("--json", invocation.json, "Print JSON");
    if (command != &list && command != &gc) command->add_flag("--all", all, "Print the whole result, with no paging");
  }

  try {
    app.parse(count, words);
  } catch (const CLI::CallForVersion& request) {
    return {.text = std::string(request.what()) + '\n'};
  } catch (const CLI::Success&) {
    return {.text = app.help()};
  } catch (const CLI::ParseError& error) {
    refuse(app, error);
  }
  if (all && invocation.tool != nullptr &&
      std::ranges::count(invocation.tool->parameters, "detail", &Parameter::name) != 0) {
    invocation.arguments["detail"] = "complete";
  }
  return invocation;
}

}  // namespace rea::cli
