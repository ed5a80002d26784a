#include "setup/dialogue.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/line_reader.h"

namespace rea::setup {
namespace {

void say(std::string_view text) { write_all(STDOUT_FILENO, text); }

// In lowercase. Nothing at the end of the input.
std::optional<std::string> ask(std::string_view question) {
  static LineReader input(STDIN_FILENO, 4096);
  say(question);
  const std::optional<std::string> line = input.next();
  if (line) return lowercase(trimmed(*line));
  say("\n");
  return std::nullopt;
}

std::vector<const Client*> clients_in(std::string answer, const std::vector<const Client*>& offered) {
  std::ranges::replace(answer, ',', ' ');
  std::vector<std::string> names;
  for (const std::string_view word : split(answer, ' ')) {
    const uint64_t number = parse_unsigned(word, 10).value_or(0);
    if (!word.empty()) names.emplace_back(number >= 1 && number <= offered.size() ? offered[number - 1]->id : word);
  }
  return clients_named(names);
}

}  // namespace

bool has_terminal() { return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0; }

std::vector<const Client*> pick_clients(std::string_view heading, const std::vector<const Client*>& offered) {
  say(fmt::format("{}\n", heading));
  for (size_t number = 0; const Client* client : offered) say(fmt::format("  {}  {}\n", ++number, client->name));
  while (true) {
    const std::string answer = ask("Which? Give numbers, all or none [all]: ").value_or("none");
    if (answer.empty() || answer == "all" || answer == "a") return offered;
    if (answer == "none" || answer == "n" || answer == "q") return {};
    try {
      return clients_in(answer, offered);
    } catch (const Error& error) {
      say(fmt::format("Sorry, {}.\n", error.message()));
    }
  }
}

bool confirm(std::string_view question) {
  const std::optional<std::string> answer = ask(fmt::format("{} [y/N]: ", question));
  return answer == "y" || answer == "yes";
}

}  // namespace rea::setup
