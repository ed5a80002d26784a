#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/help.h"
#include "cli/reference.h"
#include "providers/builtin/build_identity.h"

namespace rea::cli {
namespace {

constexpr std::string_view last_sections = R"roff(.SH EXIT STATUS
0 when it answered, even with declared gaps; 1 when it failed; 2 for wrong usage; 128+N on signal N.
.SH ENVIRONMENT
.TP
.B REA_HOME
The workspace, which is \fI\(ti/.rea\fR by default.
.TP
.B REA_ANALYSIS_PROVIDER
The engine to ask where a call names none.
.TP
.B GHIDRA_INSTALL_DIR, HOPPER_LAUNCHER_PATH, REA_IDA_MCP, JADX_INSTALL_DIR
Each names an optional engine.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I \(ti/.rea/workspace.sqlite
Evidence, annotations, unknowns and obligations.
.TP
.I \(ti/.rea/config.toml
Engines, and the default provider.
.TP
.I \(ti/.rea/cache
Analyses, which may be deleted at any time.
.SH SEE ALSO
The manual in \fIshare/doc/rea\fR, below the prefix that rea is installed in, has the other variables and the limits.
)roff";

// One line of text, in which `code` is bold.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> spellings{
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'~', "\\(ti"}, {'\n', " "}};
  std::string line = "\\&";
  for (bool is_code = false; const char letter : text) {
    if (letter == '`') {
      line += std::exchange(is_code, !is_code) ? "\\fR" : "\\fB";
    } else {
      line += spellings.contains(letter) ? spellings.at(letter) : std::string_view(&letter, 1);
    }
  }
  return line + '\n';
}

std::string part_for(const Command& command) {
  std::string text = ".SS " + roff(usage_of(command)) + roff(command.description);
  if (!command.alias.empty()) text += roff(fmt::format("It is also `rea {}`.", command.alias));
  for (const Parameter& parameter : command.parameters)
    text += ".TP\n.B " + roff(label_of(command, parameter)) + roff(parameter_help(parameter));
  if (!command.manual.empty()) text += ".PP\n" + roff(command.manual);
  text += ".IP\n";
  for (const std::string& example : examples_of(command)) text += roff("$ " + example) + ".br\n";
  return text;
}

struct PrintManual {
  void declare(Parameters& /*parameters*/) {}

  static int run(const Flags& /*flags*/) {
    std::string page = fmt::format(
        ".TH REA 1 \"\" \"rea {}\" \"User Commands\"\n.nh\n.ad l\n"
        ".SH NAME\nrea \\- find out how software behaves without its source\n"
        ".SH SYNOPSIS\n.B rea\n.I COMMAND\n.RI [ ARGUMENTS ]\n.SH DESCRIPTION\n{}{}.SH OPTIONS\n"
        "Most commands take these, and each takes \\fB\\-\\-help\\fR.\n",
        version, roff(purpose),
        roff("It says where it came from, how sure it is, what was covered and what is still unknown. `rea mcp` gives "
             "the same tools to an agent. A LIST is `a,b,c`, JSON text or `@file`."));
    for (const Parameter& flag : parameters_of<Flags>())
      page += ".TP\n.B " + roff(label_of({}, flag)) + roff(parameter_help(flag));
    page += ".SH COMMANDS\n";
    for (const Command& command : commands()) page += part_for(command);
    print(page.append(last_sections));
    return 0;
  }
};

}  // namespace

Command man_command() {
  return command_of<PrintManual>({.name = "man",
                                  .group = "Installation",
                                  .description = "Print the man page, as roff.",
                                  .manual = "Where it is not installed, read it with `rea man | man -l -`.",
                                  .examples = {""}});
}

}  // namespace rea::cli
