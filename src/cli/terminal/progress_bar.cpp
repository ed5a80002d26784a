#include "cli/terminal/progress_bar.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include <atomic>

#include "base/descriptor.h"
#include "base/text.h"

namespace rea::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view clear_line = "\r\x1b[K";
std::atomic<bool> is_drawn = false, is_ended = false;

void wipe() {
  if (is_drawn.exchange(false)) write_all(STDERR_FILENO, clear_line);
}

// It fills where the stage says how far it is. Otherwise a mark goes to and fro.
std::string bar_of(const std::string& stage, size_t frame) {
  constexpr size_t length = 20, mark = 3, travel = length - mark;
  static const RE2 counts(R"(: (\d{1,12}) of (\d{1,12})$)");
  std::string bar(length, ' ');
  if (uint64_t done = 0, total = 0; RE2::PartialMatch(stage, counts, &done, &total) && total != 0) {
    std::fill_n(bar.begin(), std::min(done, total) * length / total, '#');
  } else {
    const size_t step = frame % (2 * travel);
    bar.replace(std::min(step, 2 * travel - step), mark, "<=>");
  }
  return bar;
}

}  // namespace

ProgressBar::ProgressBar() : screen_(STDERR_FILENO) {
  if (screen_.can_redraw()) drawing_ = std::jthread([this](const std::stop_token& stop) { draw_until(stop); });
}

Caller ProgressBar::caller() {
  return {.progress = [this](std::string_view stage) {
    const std::lock_guard lock(mutex_);
    stage_ = escaped(stage);
  }};
}

void ProgressBar::end_all() {
  is_ended = true;
  wipe();
}

void ProgressBar::draw_until(const std::stop_token& stop) {
  const auto started = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  size_t frame = 0;
  while (!stopped_.wait_for(lock, stop, frame == 0 ? 300ms : 100ms, [&] { return stop.stop_requested(); })) {
    const std::string line = fmt::format("[{}] {} s  {}", bar_of(stage_, frame++),
                                         (std::chrono::steady_clock::now() - started) / 1s, stage_);
    if (is_ended) continue;
    is_drawn = true;
    // A line that wrapped could not be drawn over.
    write_all(STDERR_FILENO, std::string(clear_line) + shortened(line, std::max<size_t>(screen_.width(), 3) - 2));
  }
  wipe();
}

}  // namespace rea::cli
