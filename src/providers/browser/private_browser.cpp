#include "providers/browser/private_browser.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "process/stage.h"

namespace rea::browser {
namespace {

// Chromium reads commands on descriptor 3 and answers on 4.
constexpr const char* with_pipe = R"(exec "$@" 3<&0 4>&1 </dev/null >&2)";

constexpr std::array flags{
    "--headless", "--remote-debugging-pipe", "--window-size=1280,900", "--no-first-run", "--no-startup-window",
    "--disable-gpu", "--disable-dev-shm-usage", "--disable-extensions", "--disable-default-apps", "--disable-breakpad",
    "--disable-component-extensions-with-background-pages", "--password-store=basic", "--mute-audio",
    // A page that is restored from this cache does not announce its scripts again.
    "--disable-back-forward-cache",
    // The switches stop most of Chromium's own traffic. The rest goes to a proxy whose name is never looked up.
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-domain-reliability",
    "--disable-field-trial-config",
    "--disable-features=AutofillServerCommunication,DnsOverHttps,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PreconnectToSearch,Translate",
    "--proxy-server=nowhere.invalid:1", "--host-resolver-rules=MAP nowhere.invalid ~NOTFOUND"};

// Its last words are mostly about services of the desktop that it could not find.
std::string complaint_in(std::string_view errors) {
  const std::vector<std::string_view> lines = split(trimmed(errors), '\n');
  const auto fatal = std::ranges::find_if(lines, [](std::string_view line) { return line.contains("FATAL"); });
  return trimmed(errors).empty() ? "" : ": " + shortened(fatal != lines.end() ? *fatal : lines.back(), 300);
}

}  // namespace

bool PrivateBrowser::has_own_sandbox() { return geteuid() != 0; }

PrivateBrowser::PrivateBrowser(const std::string& chromium, const std::optional<std::string>& bubblewrap) {
  process::Stage stage({.bubblewrap = has_own_sandbox() ? std::nullopt : bubblewrap, .network = true});
  process::Command command{{"/bin/sh", "-c", with_pipe, "sh", chromium}, stage.variables()};
  // It makes a socket there, whose path may have only 107 bytes.
  command.environment["TMPDIR"] = "/proc/self/cwd";
  command.words.insert(command.words.end(), flags.begin(), flags.end());
  command.words.push_back("--user-data-dir=" + stage.scratch().native());
  if (!has_own_sandbox()) command.words.emplace_back("--no-sandbox");
  isolation_ = has_own_sandbox()    ? "private profile; Chromium's sandbox"
               : stage.no_sandbox() ? "private profile; --no-sandbox"
                                    : "private profile; --no-sandbox; " + stage.isolation();
  process_ = stage.start(std::move(command));
}

void PrivateBrowser::send(std::string_view message, Deadline deadline) {
  if (!process_->write(std::string(message) + '\0', deadline)) fail();
}

std::optional<std::string> PrivateBrowser::receive(Deadline deadline) {
  while (true) {
    const size_t end = unread_.find('\0');
    if (!is_too_long_) message_ += unread_.substr(0, end);
    if (message_.size() > longest_message) {
      is_too_long_ = true;
      message_.clear();
    }
    unread_.remove_prefix(end == std::string_view::npos ? unread_.size() : end + 1);
    if (end != std::string_view::npos) {
      is_too_long_ = false;
      return std::exchange(message_, {});
    }
    try {
      unread_ = {buffer_.data(), process_->read(buffer_, deadline)};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::provider_timeout) throw;
      return std::nullopt;
    }
    if (unread_.empty()) fail();
  }
}

void PrivateBrowser::fail() {
  std::string how = "closed its pipe";
  try {
    how = "ended with " + process_->wait(Clock::now() + std::chrono::seconds(2)).describe();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::provider_timeout) throw;
  }
  throw Error(ErrorCode::provider_unavailable,
              fmt::format("the browser {}{}", how, complaint_in(process_->error_tail())),
              "Check that `chromium --headless --dump-dom about:blank` works, or name another in REA_CHROMIUM.");
}

}  // namespace rea::browser
