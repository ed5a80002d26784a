#include "report/report.h"

#include "base/new_file.h"
#include "cli/commands/commands.h"
#include "cli/terminal/progress_bar.h"

namespace rea::cli {
namespace {

using report::Format;

struct WriteReport : report::Extent {
  std::optional<std::string> output;
  std::optional<Format> format;
  bool overwrite = false;

  void declare(Parameters& parameters) {
    parameters.optional("target", target, "File to report on (default: the whole workspace)");
    parameters.optional("output", output, "File to write (default: standard output)");
    parameters.optional("format", format, "Default: by the file's ending, or else markdown");
    parameters.optional("function", functions, "Only these functions, as they read now");
    parameters.optional("evidence", evidence_ids, "Only these records, and what they rest on");
    parameters.optional("load", load, "For --function: {architecture,base,entry_points}");
    parameters.optional("overwrite", overwrite, "Replace a file that is no report, or was edited");
  }

  static Format format_of(const std::filesystem::path& path) {
    static const std::map<std::string, Format> endings{
        {".html", Format::html}, {".htm", Format::html}, {".md", Format::markdown}, {".markdown", Format::markdown},
        {".dot", Format::dot},   {".gv", Format::dot},   {".mmd", Format::mermaid}, {".mermaid", Format::mermaid}};
    const auto found = endings.find(lowercase(path.extension().string()));
    if (found != endings.end()) return found->second;
    throw Error(ErrorCode::invalid_request, "the name " + in_quotes(path.filename().string()) + " tells no format",
                "End it in .html, .md, .dot or .mmd, or give --format.");
  }

  int run(const Flags& flags) const {
    Session session(flags.settings());
    const auto text_in = [&](Format chosen) {
      return with_progress([&](const Caller& caller) { return make_report(session, *this, chosen, caller); });
    };
    if (!output || output == "-") {
      print(text_in(format.value_or(Format::markdown)));
      return 0;
    }
    const std::filesystem::path path = user_path(*output);
    const std::string text = text_in(format ? *format : format_of(path));
    NewFile file(path, overwrite || report::is_report(path));
    file.write(text);
    file.finish();
    print("wrote " + escaped(path.string()) + '\n');
    return 0;
  }
};

}  // namespace

Command report_command() {
  return command_of<WriteReport>(
      {.name = "report",
       .group = "Other",
       .description = "Write up an investigation for a person: findings, their Evidence, and what is still unknown.",
       .manual =
           "HTML is one file that works offline, with pseudocode beside assembly and drawn graphs. DOT and Mermaid "
           "hold the graphs alone. An earlier report is replaced, and any other file only with `--overwrite`.",
       .examples = {"/usr/bin/gzip -o report.html", "/usr/bin/gzip --function main --format dot"},
       .flags = {"jobs"},
       .last_word = "target"});
}

}  // namespace rea::cli
