// Each shell's script only asks `rea __complete WORD...` for the candidates, so none can fall out of date.

#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/help.h"
#include "cli/reference.h"

namespace rea::cli {
namespace {

BOOST_DEFINE_ENUM_CLASS(Shell, bash, zsh, fish)

constexpr std::string_view bash_script = R"bash(_rea() {
  local IFS=$'\n' word
  COMPREPLY=()
  for word in $("${COMP_WORDS[0]/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); do
    COMPREPLY+=("${word%%$'\t'*}")
  done
}
complete -o default -F _rea rea
)bash";

constexpr std::string_view zsh_script = R"zsh(#compdef rea
_rea() {
  local -a found
  found=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=(${found/$'\t'/:})
  _describe rea found || _files
}
if [[ $funcstack[1] == _rea ]]; then _rea "$@"; else compdef _rea rea; fi
)zsh";

constexpr std::string_view fish_script = R"fish(function __rea_complete
    set -l words (commandline -opc) (commandline -ct | string collect --allow-empty)
    set -l found ($words[1] __complete $words[2..] 2>/dev/null)
    if set -q found[1]
        string join \n -- $found
    else
        __fish_complete_path $words[-1]
    end
end
complete -c rea -f -a '(__rea_complete)'
)fish";

struct PrintCompletion {
  Shell shell = Shell::bash;

  void declare(Parameters& parameters) { parameters.required("shell", shell, "Whose script to print"); }

  int run(const Flags& /*flags*/) const {
    print(shell == Shell::bash ? bash_script : shell == Shell::zsh ? zsh_script : fish_script);
    return 0;
  }
};

using Candidates = std::vector<std::pair<std::string, std::string>>;  // each with its description

Candidates values_of(const Parameter& parameter, std::string_view typed) {
  // A list is completed after its last comma.
  const std::string before(typed.substr(0, parameter.type() == "array" ? typed.rfind(',') + 1 : 0));
  Candidates values;
  for (const std::string& choice : choices_of(parameter)) values.emplace_back(before + choice, "");
  return values;
}

// `earlier` are the words between the command and the one being typed.
Candidates words_of(const Command& command, std::span<const std::string> earlier, std::string_view typed) {
  // Bash breaks --kind=strings into three words.
  if (!earlier.empty() && earlier.back() == "=") earlier = earlier.first(earlier.size() - 1);
  Candidates flags;
  for (const Parameter& parameter : command.all_parameters()) {
    if (command.is_positional(parameter)) {
      if (earlier.empty() && !typed.starts_with('-')) return values_of(parameter, typed);
    } else if (parameter.type() != "boolean" && !earlier.empty() && earlier.back() == flag_of(parameter)) {
      return values_of(parameter, typed);
    } else {
      flags.emplace_back(flag_of(parameter), parameter.description);
    }
  }
  flags.emplace_back("--help", "Show its arguments and an example");
  return typed.starts_with('-') ? flags : Candidates();
}

Candidates candidates_for(std::span<const std::string> earlier, std::string_view typed) {
  const auto name =
      std::ranges::find_if(earlier, [](const std::string& word) { return find_command(word) != nullptr; });
  if (name != earlier.end()) return words_of(*find_command(*name), {name + 1, earlier.end()}, typed);
  if (typed.starts_with('-')) return {{"--help", "List the commands"}, {"--version", "Print the version"}};
  Candidates names;
  for (const Command& command : commands()) {
    names.emplace_back(command.name, summary_of(command));
    if (!command.alias.empty()) names.emplace_back(command.alias, summary_of(command));
  }
  return names;
}

}  // namespace

std::string completions(std::span<const std::string> words) {
  if (words.empty()) return "";
  std::string lines;
  for (const auto& [word, description] : candidates_for(words.first(words.size() - 1), words.back())) {
    if (word.starts_with(words.back()))
      lines += fmt::format("{}{}{}\n", word, description.empty() ? "" : "\t", description);
  }
  return lines;
}

Command completion_command() {
  return command_of<PrintCompletion>(
      {.name = "completion",
       .group = "Installation",
       .description = "Print a shell's script for completing commands, flags and choices.",
       .manual = "The packages install these. Otherwise add `source <(rea completion bash)` to ~/.bashrc, the like to "
                 "~/.zshrc after compinit, or `rea completion fish | source` to config.fish.",
       .examples = {"bash"}});
}

}  // namespace rea::cli
