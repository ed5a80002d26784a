#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/terminal/display.h"
#include "session/tool.h"
#include "setup/dialogue.h"
#include "setup/doctor/doctor.h"
#include "setup/plan_text.h"

namespace rea::cli {
namespace {

using namespace setup;
using Clients = std::vector<const Client*>;

constexpr std::string_view client_ids =
    "claude-code, claude-desktop, codex, cursor, gemini, opencode, vscode or windsurf";

std::string coloured(std::string_view text) { return displayed_statuses(Screen(STDOUT_FILENO), text); }

// What setup and uninstall share: the flags, and the way from a plan to its outcome.
struct Installer {
  std::optional<std::vector<std::string>> client;
  bool project = false, dry_run = false, yes = false;

  void declare(Parameters& parameters) {
    parameters.optional("client", client, fmt::format("Only these: {}", client_ids));
    parameters.optional("project", project, "For the current folder, and not for the user");
    parameters.optional("dry_run", dry_run, "Only show the plan");
    parameters.optional("yes", yes, "Ask nothing");
  }

  Level level() const { return project ? Level::project : Level::user; }
  bool may_ask(const Flags& flags) const { return !yes && !dry_run && !flags.json && has_terminal(); }

  static int decline() {
    print("Nothing was changed.\n");
    return 1;
  }

  static Error lack_of_consent() {
    return {ErrorCode::invalid_request, "nothing was changed, since rea could not ask",
            "Add --yes to carry out this plan, or --dry-run only to see it."};
  }

  int finish_as_json(Plan& plan) const {
    const bool may_write = yes && !dry_run, lacks_consent = !yes && !dry_run && plan.writes();
    if (may_write) plan.carry_out();
    JsonObject result{
        {"applied", may_write && plan.writes()}, {"steps", to_json(plan.steps)}, {"notes", to_json(plan.notes)}};
    if (lacks_consent) result["error"] = lack_of_consent().to_json();
    print(json_text(result) + '\n');
    return lacks_consent ? 2 : static_cast<int>(plan.has_failure());
  }

  int finish(Plan plan, const Flags& flags, std::string_view after_restart) const {
    if (flags.json) return finish_as_json(plan);
    print(coloured(plan_text(plan)));
    if (!plan.writes() || dry_run) {
      print(plan.writes()        ? "This is a dry run: nothing was changed.\n"
            : plan.has_failure() ? "Nothing was changed.\n"
                                 : "Nothing to change.\n");
      return static_cast<int>(plan.has_failure());
    }
    if (!yes && !may_ask(flags)) throw lack_of_consent();
    if (!yes && !confirm("Go ahead?")) return decline();
    const std::vector<Step> shown = plan.steps;
    plan.carry_out();
    print(coloured(outcome_text(plan, shown)));
    if (const Clients changed = plan.clients_to_restart(); !changed.empty())
      print(fmt::format("Restart {}{}\n", names_of(changed), after_restart));
    return static_cast<int>(plan.has_failure());
  }
};

struct Setup : Installer {
  std::vector<Permission> allow;

  void declare(Parameters& parameters) {
    Installer::declare(parameters);
    parameters.optional("allow", allow, "Let the agent run software (runtime), or change a device (device)");
  }

  int run(const Flags& flags) const {
    Clients chosen = client ? clients_named(*client) : detected_clients();
    if (!client && !chosen.empty() && may_ask(flags)) {
      chosen = pick_clients("These clients were found:", chosen);
      if (chosen.empty()) return decline();
    }
    std::optional<std::string> names;
    for (const Permission permission : allow) names = (names ? *names + ',' : "") + name_of(permission);
    return finish(Plan::to_install(flags.settings(), chosen, level(), names), flags,
                  ", and then check with: rea doctor");
  }
};

struct Uninstall : Installer {
  int run(const Flags& flags) const {
    const Settings settings = flags.settings();
    Clients chosen = client ? clients_named(*client) : all_clients();
    if (const Clients registered = registered_clients(settings, level());
        !client && registered.size() > 1 && may_ask(flags)) {
      const Clients picked = pick_clients("rea is registered with these clients:", registered);
      if (picked.empty()) return decline();
      if (picked != registered) chosen = picked;
    }
    return finish(Plan::to_uninstall(settings, chosen, level()), flags, ". Your workspace stays.");
  }
};

struct Doctor {
  std::optional<std::vector<std::string>> client;
  uint64_t timeout = 20;

  void declare(Parameters& parameters) {
    parameters.optional("client", client, fmt::format("Only these: {}", client_ids));
    parameters.optional("timeout", timeout, "Seconds to wait for each server", Bounds{1, 3600});
  }

  int run(const Flags& flags) const {
    const Checks checks =
        examine(flags.settings(), client ? clients_named(*client) : Clients(), std::chrono::seconds(timeout));
    print(flags.json ? json_text(JsonObject{{"healthy", is_healthy(checks)}, {"checks", to_json(checks)}}) + '\n'
                     : coloured(checks_text(checks)));
    return is_healthy(checks) ? 0 : 1;
  }
};

}  // namespace

std::vector<Command> setup_commands() {
  return {
      command_of<Setup>(
          {.name = "setup",
           .group = "Installation",
           .description = "Register rea with your agent clients, install its skill, and record the engines found.",
           .manual =
               "It lists the clients that it finds, shows its plan and asks. It edits only the entry named `rea`, "
               "after a backup, and installs no other software. With no terminal it writes only under `--yes`, "
               "which takes every client found unless some are named. A file that cannot be parsed or written is "
               "left alone, and the exit status is 1.",
           .examples = {"--dry-run", "--client codex,gemini --yes", "--project --client claude-code --yes"},
           .flags = {"json"}}),
      command_of<Doctor>(
          {.name = "doctor",
           .group = "Installation",
           .description = "Start rea as each client would, call a tool, and say what to mend.",
           .manual =
               "It tells a problem of registration from a needed restart and from a missing engine, and gives the "
               "remedy for each. The exit status is 1 if a check fails; a warning or an absent optional engine is "
               "no failure. Of a project's files, it starts no command but this rea.",
           .examples = {"", "--json"},
           .flags = {"json"}}),
      command_of<Uninstall>(
          {.name = "uninstall",
           .group = "Installation",
           .description = "Take rea's entry and skill out of your agent clients.",
           .manual = "A file that nobody changed since setup is again byte for byte what it was. From any other, only "
                     "rea's entry goes. A skill that you edited stays, and so do the workspace and this program.",
           .examples = {"--dry-run", "--client codex --yes"},
           .flags = {"json"}}),
  };
}

}  // namespace rea::cli
