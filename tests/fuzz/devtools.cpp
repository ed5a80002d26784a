// What a browser says. The topic of a line is `event`, or the command whose result it is.

#include <fmt/core.h>

#include "driver.h"
#include "providers/browser/page_report.h"
#include "providers/browser/recorder.h"

namespace {

using namespace rea;
using namespace rea::browser;

class PlayedChannel final : public Channel {
 public:
  explicit PlayedChannel(Bytes lines) : replies_(lines) {}

  void send(std::string_view message, Deadline /*deadline*/) override {
    const Json command = parse_json(message, "a command");
    waiting_.push_back(fmt::format(R"({{"id": {}, "result": {}}})", json_text(member(command, "id")),
                                   replies_.next(text_of(member(command, "method"))).value_or("null")));
  }

  std::optional<std::string> receive(Deadline /*deadline*/) override {
    if (!waiting_.empty()) {
      std::string reply = std::move(waiting_.front());
      waiting_.pop_front();
      return reply;
    }
    const std::optional<std::string_view> event = replies_.next("event");
    if (!event && std::exchange(is_idle_, true)) throw Error(ErrorCode::provider_unavailable, "it has no more to say");
    return std::string(event.value_or("{}"));
  }

  bool is_idle() const { return is_idle_; }

 private:
  fuzz::Replies replies_;
  std::deque<std::string> waiting_;
  bool is_idle_ = false;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr Deadline never = process::never;
  PlayedChannel channel({data, size});
  DevTools devtools(channel, {});
  const Debuggee debuggee{.session = "s", .id = "f", .url = "http://localhost/", .is_private = true};
  Recorder recorder(devtools, debuggee, true);
  Page page(devtools, debuggee.session, debuggee.id);
  PageReading reading;
  Answer<Observation> answer;
  fuzz::may_refuse([&] { devtools.wait_until([&] { return channel.is_idle(); }, never); });
  recorder.take_counts();
  fuzz::may_refuse([&] { reading.outline = page.outline(never); });
  fuzz::may_refuse([&] { reading.storage = page.storage(never); });
  fuzz::may_refuse([&] { reading.listeners = page.listeners(recorder.scripts, answer.coverage, never); });
  fuzz::may_refuse([&] {
    const auto download = [&](const std::string& url, size_t longest) { return page.download(url, longest, never); };
    recorder.scripts.fetch_maps(download, answer.coverage);
  });

  Wording wording(false, [] {});
  wording.set_page(recorder.url);
  reading.teach_passwords(wording);
  const auto keep = [](std::string_view name, std::string_view /*content*/) { return std::string(name); };
  answer.data.scripts = recorder.scripts.save(keep, recorder.url, wording, answer.coverage);
  answer.data.functions = recorder.scripts.functions();
  recorder.traffic.report(answer.data, wording, answer.coverage);
  wording.learn_redacted();
  recorder.console.report(answer.data, wording, answer.coverage);
  reading.report(answer.data, recorder.scripts, wording, answer.coverage);
  return 0;
}
