#include <fmt/core.h>

#include "domain/redaction.h"
#include "domain/screenshot.h"
#include "providers/adb/actions.h"
#include "providers/adb/copies.h"
#include "providers/adb/listings.h"
#include "session/launch.h"
#include "session/plain_file.h"
#include "workspace/host_programs.h"
#include "workspace/kept_files.h"

namespace rea {
namespace {

// What both tools take.
struct Connection {
  std::optional<std::string> device, package;
  std::optional<uint64_t> timeout_ms;

  void declare(Parameters& parameters) {
    parameters.optional("device", device, "Serial");
    parameters.optional("package", package, "App id");
    parameters.optional("timeout_ms", timeout_ms, "Deadline", Bounds{1, 3'600'000});
  }

  adb::Client client(const Session& session, const Request& request, bool copies_files) const {
    if (package) adb::check_package_name(*package);
    return adb::Client({require_host_program(session.settings, "adb"), environment_variable,
                        std::chrono::milliseconds(timeout_ms.value_or(copies_files ? 600'000 : 30'000)),
                        request.caller.stop});
  }
};

struct Use {
  std::string_view argument;
  bool is_given, applies, is_needed = false;
};

// An argument that was passed over in silence would look like one that had its effect.
void check_uses(std::string_view choice, std::initializer_list<Use> uses) {
  for (const Use& use : uses) {
    if (use.is_given ? !use.applies : use.is_needed)
      throw Error(ErrorCode::invalid_request,
                  fmt::format("{} {} {}", choice, use.is_given ? "takes no" : "needs", use.argument))
          .with("argument", Json(use.argument));
  }
}

template <class Data>
void declare_device(Answer<Data>& answer, const adb::Device& device) {
  answer.data.device = device.serial();
  answer.environment = device.environment();
}

template <class Data>
Reply record(Session& session, const Request& request, const adb::Client& client, Answer<Data>& answer,
             std::optional<Subject> subject, const JsonObject& redacted = {}) {
  answer.authority = Authority::controlled_replay;
  answer.limitations.push_back(std::string(never_run_prefix) + "device was used in testing this, only a simulation");
  Question question = runtime_question(request, {"adb", "Android Debug Bridge", client.version()}, std::move(subject));
  for (const auto& [name, value] : redacted) question.parameters[name] = value;
  return first_page(session.record(question, untyped(answer)), request);
}

BOOST_DEFINE_ENUM_CLASS(View, devices, packages, processes, logcat, screenshot, apk)

struct Inspected {
  std::optional<std::string> device, system;
  std::optional<std::vector<adb::DeviceRow>> devices;
  std::optional<std::vector<adb::PackageRow>> packages;
  std::optional<std::vector<adb::ProcessRow>> processes;
  std::optional<std::vector<adb::LogRow>> log;
  std::optional<Screenshot> screenshot;
  std::optional<std::string> target;
  std::optional<std::vector<adb::PulledFile>> files;
};
BOOST_DESCRIBE_STRUCT(Inspected, (), (device, system, devices, packages, processes, log, screenshot, target, files))

struct InspectDevice {
  View view = View::devices;
  Connection connection;
  std::optional<std::string> pattern;
  std::optional<adb::Level> level;
  std::optional<uint64_t> lines;
  bool reveal_secrets = false;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("view", view, "What to read");
    connection.declare(parameters);
    parameters.optional("pattern", pattern, "Text in a row");
    parameters.optional("level", level, "Least logged");
    parameters.optional("lines", lines, "Last of the log", Bounds{1, 20'000});
    parameters.optional("reveal_secrets", reveal_secrets, "No redaction");
    paging.declare(parameters);
  }

  adb::Filter filter() const { return {TextPattern(pattern.value_or(""), false), connection.package}; }

  void read_log(const adb::Device& device, Answer<Inspected>& answer) const {
    constexpr uint64_t usual_lines = 60;  // about one page
    Redactor redactor(reveal_secrets);
    answer.data.log = adb::read_log(device, filter(), level.value_or(adb::Level::verbose), lines.value_or(usual_lines),
                                    redactor, answer.coverage);
    redactor.declare(answer);
    answer.limitations.emplace_back("the device keeps only its latest lines");
  }

  static void take_screenshot(const adb::Device& device, KeptFiles& kept, Answer<Inspected>& answer) {
    const std::string png = adb::capture_screen(device);
    answer.data.screenshot = screenshot_at(kept.add("screenshot.png", as_bytes(png)), as_bytes(png));
  }

  static std::string pull(const adb::Device& device, const std::string& package, KeptFiles& kept,
                          Answer<Inspected>& answer) {
    std::string folder;
    const auto place_for = [&](const std::string& name) {
      std::filesystem::path place = kept.place_for(package + '/' + name);
      folder = place.parent_path();
      return place;
    };
    answer.data.files = adb::pull_app(device, package, place_for, answer.coverage);
    answer.data.target = folder;
    return folder;
  }

  Reply run(Session& session, const Request& request) const {
    const bool is_log = view == View::logcat, has_rows = is_log || view == View::packages || view == View::processes;
    check_uses(name_of(view),
               {{"package", connection.package.has_value(), has_rows || view == View::apk, view == View::apk},
                {"pattern", pattern.has_value(), has_rows},
                {"level", level.has_value(), is_log},
                {"lines", lines.has_value(), is_log}});
    const adb::Client client = connection.client(session, request, view == View::apk);
    Answer<Inspected> answer;
    answer.coverage.add_scope({std::string(name_of(view))});
    if (view == View::devices) {
      declare_run(answer, "none");
      answer.data.devices = client.devices();
      return record(session, request, client, answer, std::nullopt);
    }

    const adb::Device device(client, connection.device);
    declare_device(answer, device);
    answer.data.system = device.environment().platform + ' ' + device.environment().architecture;
    if (view == View::packages) answer.data.packages = adb::list_packages(device, filter(), answer.coverage);
    if (view == View::processes) answer.data.processes = adb::list_processes(device, filter(), answer.coverage);
    if (is_log) read_log(device, answer);
    if (has_rows) return record(session, request, client, answer, std::nullopt);

    KeptFiles kept(session.settings.home);
    std::optional<Subject> app;
    if (view == View::screenshot) {
      take_screenshot(device, kept, answer);
    } else {
      const std::string folder = pull(device, connection.package.value_or(""), kept, answer);
      app = session.identify(TargetPath::parse(folder), request.caller);
    }
    kept.keep();
    return record(session, request, client, answer, std::move(app));
  }
};

BOOST_DEFINE_ENUM_CLASS(Action, install, push, start, stop)
BOOST_DEFINE_ENUM_CLASS(Outcome, done, unknown)

struct Controlled {
  std::string device;
  Outcome status = Outcome::done;
  std::optional<std::string> printed;
  std::optional<uint32_t> pid;
};
BOOST_DESCRIBE_STRUCT(Controlled, (), (device, status, printed, pid))

struct ControlDevice {
  Action action = Action::install;
  Connection connection;
  std::optional<std::string> target, destination;
  adb::Intent intent;

  void declare(Parameters& parameters) {
    parameters.required("action", action, "What to do");
    connection.declare(parameters);
    parameters.optional("target", target, "Host file or folder to install or push");
    parameters.optional("destination", destination, "Device path to push to");
    parameters.optional("activity", intent.activity, "To start");
    parameters.optional("url", intent.url, "To start with");
    parameters.optional("extras", intent.extras, "{name:text} to start with");
  }

  bool copies() const { return action == Action::install || action == Action::push; }

  void check() const {
    const bool starts = action == Action::start, pushes = action == Action::push;
    check_uses(name_of(action), {{"target", target.has_value(), copies(), copies()},
                                 {"package", connection.package.has_value(), !copies(), !copies()},
                                 {"destination", destination.has_value(), pushes, pushes},
                                 {"activity", intent.activity.has_value(), starts},
                                 {"url", intent.url.has_value(), starts},
                                 {"extras", !intent.extras.empty(), starts}});
    if (destination && (!destination->starts_with('/') || destination->contains('\0')))
      throw Error(ErrorCode::invalid_request, "destination must be an absolute path, not " + in_quotes(*destination),
                  "Give one such as /data/local/tmp/NAME.");
  }

  JsonObject redacted_intent(Redactor& redactor) const {
    JsonObject arguments, extras;
    if (intent.url) arguments["url"] = to_json(redactor.text(*intent.url));
    for (const auto& [name, value] : intent.extras) extras[name] = to_json(redactor.value(name, value));
    if (!extras.empty()) arguments["extras"] = std::move(extras);
    return arguments;
  }

  adb::Output act(const adb::Device& device, const TargetPath& source) const {
    const std::string package = connection.package.value_or("");
    if (action == Action::install) return adb::install(device, adb::apks_at(source.file));
    if (action == Action::push) return adb::push(device, source.file, destination.value_or(""));
    return action == Action::start ? adb::start(device, package, intent) : adb::stop(device, package);
  }

  Reply run(Session& session, const Request& request) const {
    check();
    const TargetPath source = target ? TargetPath::parse(*target) : TargetPath();
    require_plain_file(source, "sent");
    std::optional<Subject> subject;
    if (target) subject = session.identify(source, request.caller);

    const adb::Client client = connection.client(session, request, copies());
    const adb::Device device(client, connection.device);
    const adb::Output output = act(device, source);
    Answer<Controlled> answer;
    declare_device(answer, device);
    answer.coverage.add_scope({std::string(name_of(action))});
    Redactor redactor(false);
    const JsonObject redacted = redacted_intent(redactor);
    if (std::string said = adb::last_words(redactor.text(output.text)); !said.empty())
      answer.data.printed = std::move(said);
    if (output.cut) {
      answer.data.status = Outcome::unknown;
      answer.coverage.mark_unknown(*output.cut + ", so it may or may not have happened: look with inspect_device");
    } else if (action == Action::start) {
      answer.data.pid = adb::process_of(device, connection.package.value_or(""));
      if (!answer.data.pid) answer.coverage.add_gap("no process of that name was seen afterwards: read logcat");
    }
    return record(session, request, client, answer, std::move(subject), redacted);
  }
};

}  // namespace

Tool inspect_device_tool() {
  return session_tool<InspectDevice, Inspected>(
      {.name = "inspect_device",
       .description = "Read an Android device through adb. View apk pulls a package with its splits, as a target.",
       .manual =
           "It uses the adb server that is running, and starts none. `device` is needed where several are "
           "connected. `package` and `pattern` narrow packages, processes and logcat. The log gives its last 60 "
           "lines that pass, with credentials redacted unless `reveal_secrets` is set. The deadline is 30 s, and 10 "
           "minutes for apk.",
       .example = "packages --pattern example",
       .effects = {.writes_files = true, .launches_process = true, .uses_network = true},
       .allowed_by = {Permission::runtime, Permission::device}});
}

Tool control_device_tool() {
  return session_tool<ControlDevice, Controlled>(
      {.name = "control_device",
       .description = "Change an Android device through adb: install or push a target, start or stop a package.",
       .manual = "install takes an APK, or a folder with one app's splits. push replaces what is at `destination`. "
                 "start opens `activity`, or what handles `url`, or else the launcher's activity. A refusal is an "
                 "error. `status` is unknown if the device did not answer by the deadline, which is 30 s, and 10 "
                 "minutes for install and push.",
       .example = "start --package com.example",
       .effects = {.launches_process = true,
                   .uses_network = true,
                   .runs_foreign_code = true,
                   .changes_device = true,
                   .discards_data = true},
       .allowed_by = {Permission::device}});
}

}  // namespace rea
