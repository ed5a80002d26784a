// What adb, TShark, LLDB and Frida print. The first byte chooses the question, and the rest is the output.
//
// This file stands in for OwnedProcess, so that no program is started.

#include <thread>

#include "driver.h"
#include "listener.h"
#include "providers/adb/actions.h"
#include "providers/adb/listings.h"
#include "providers/builtin/programs.h"
#include "providers/frida/report.h"
#include "providers/lldb/trace.h"
#include "providers/tshark/tshark.h"

namespace {

using namespace rea;

std::string_view played;
std::string unread;

std::string output_of(const process::Command& command) {
  const std::string& last = command.words.back();
  if (last == "version") return "Android Debug Bridge version 1.0.41\nVersion 1\n";
  if (last == "-l") return std::string(played.contains("transport_id") ? played : "one device transport_id:1");
  // A device's shell ends the output with a mark and the status.
  const size_t echo = last.rfind("; echo ");
  return std::string(played) + (echo == std::string::npos ? "" : last.substr(echo + 7, 16) + '0');
}

const adb::Client& adb_client() {
  static const fuzz::Listener server;
  static const std::jthread greeter([] {
    const Descriptor peer = server.accept();
    std::array<char, 64> request{};
    if (process::receive_until(peer.get(), request, process::never)) write_all(peer.get(), "OKAY00040029");
  });
  const auto variable = [](const char* name) {
    const bool is_port = std::string_view(name) == "ANDROID_ADB_SERVER_PORT";
    return is_port ? std::optional(std::to_string(server.port())) : std::nullopt;
  };
  static const adb::Client client({"adb", variable, std::chrono::years(1)});
  return client;
}

void ask_adb() {
  const adb::Device device(adb_client(), std::nullopt);
  const adb::Filter all{{"", false}}, app{{"", false}, "a.b"};
  Coverage coverage;
  Redactor redactor(false);
  adb::list_packages(device, all, coverage);
  adb::list_processes(device, all, coverage);
  adb::read_log(device, app, adb::Level::verbose, 5, redactor, coverage);
  adb::process_of(device, "a.b");
  fuzz::may_refuse([&] { adb::paths_of_package(device, "a.b"); });
  adb::start(device, "a.b", {});
}

void ask_tshark(const CaptureQuery& query) {
  tshark::inspect({.program = "tshark"}, {}, query, [](std::string_view) {});
}

void ask_lldb() {
  static constexpr std::array<uint8_t, 3> code{0xff, 0xd0, 0xc3};
  constexpr Address entry{0x1000};
  static const CodeModel model = fuzz::model_of(
      open_native({.file = code, .load = {.architecture = "x86_64", .base = entry, .entry_points = {entry}}}));
  const lldb::Plan plan{.functions = {{{entry, "f"}}}, .sites = {entry}};
  process::Stage stage({});
  lldb::read_trace(model, plan, lldb::run("lldb", stage, plan, {}, "", {}));
}

void ask_frida() {
  const auto open = [](std::string_view /*path*/) {
    const auto name_places = [](const std::vector<Address>& places) { return std::vector<StaticPlace>(places.size()); };
    return frida::StaticFile{.name_places = name_places};
  };
  const frida::Plan plan{.files = {{}}, .hooks = {{"f", 0, Address{0x1000}}}, .script = ""};
  frida::Observation seen = frida::attach({}, plan, 0, {});
  seen.placements.try_emplace(0);
  Answer<frida::Report> answer;
  frida::report(answer, plan, seen, {open, ""}, false);
}

}  // namespace

namespace rea::process {

OwnedProcess::OwnedProcess(const Command& command, PrivateFolder folder) : folder_(std::move(folder)) {
  unread = output_of(command);
}

size_t OwnedProcess::read(std::span<char> buffer, Deadline /*deadline*/) {
  const size_t count = unread.copy(buffer.data(), buffer.size());
  unread.erase(0, count);
  return count;
}

OwnedProcess::~OwnedProcess() = default;
Exit OwnedProcess::wait(Deadline /*deadline*/) { return {}; }
void OwnedProcess::close_input() {}
void OwnedProcess::kill() {}
void OwnedProcess::release() {}
std::string Exit::describe() const { return "exit status 0"; }

}  // namespace rea::process

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::array<std::function<void()>, 8> questions{
      ask_adb,
      ask_lldb,
      ask_frida,
      [] { ask_tshark({}); },
      [] { ask_tshark({.filter = "ip"}); },
      [] { ask_tshark({.fields = {"http.cookie", "tcp.payload", "_ws.col.Info"}}); },
      [] { ask_tshark({.stream = "tls:0"}); },
      [] { ask_tshark({.stream = "http2:0:1"}); }};
  if (size == 0) return 0;
  played = as_text({data + 1, size - 1});
  fuzz::may_refuse(questions[data[0] % questions.size()]);
  return 0;
}
