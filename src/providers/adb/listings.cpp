#include "providers/adb/listings.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <deque>

#include "base/saved_text.h"

namespace rea::adb {
namespace {

constexpr size_t most_rows = 20'000;
constexpr size_t longest_name = 1024;
constexpr size_t longest_message = 8192;  // twice what Android's log takes
constexpr uint64_t most_log_bytes = 64 << 20;

using Line = re2::StringPiece;

// Throws if the command failed, or was cut before any line was whole.
std::string whole_lines(const Device& device, std::string_view command, Output output, Coverage& coverage) {
  if (output.cut) output.text.resize(output.text.rfind('\n') + 1);
  if (output.cut ? output.text.empty() : !output.succeeded) throw device.failure(command, output);
  if (output.cut) coverage.add_gap(fmt::format("the rest of what {} lists is missing: {}", command, *output.cut));
  return std::move(output.text);
}

// `take` is false for a line that it does not understand.
void read_lines(std::string_view text, Coverage& coverage, const std::function<bool(Line)>& take,
                Redactor* redactor = nullptr) {
  uint64_t strange = 0;
  std::string_view first;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (!trimmed(line).empty() && !take({line.data(), line.size()}) && strange++ == 0) first = line;
  }
  if (strange != 0)
    coverage.add_gap(
        fmt::format("{} could not be read, the first being {}", counted(strange, "line"),
                    in_quotes(shortened(redactor != nullptr ? redactor->text(first) : std::string(first), 200))));
}

template <class Row>
void add_row(std::vector<Row>& rows, Row row, Coverage& coverage) {
  row.name = shortened(row.name, longest_name);
  if (rows.size() < most_rows) return rows.push_back(std::move(row));
  coverage.add_gap("only the first 20,000 rows are kept");
}

// An app's other processes are named PACKAGE:NAME.
bool belongs_to(std::string_view process, const std::string& package) {
  return process.substr(0, process.find(':')) == package;
}

// Those that run now, and those that the log says were started or crashed.
std::set<uint32_t> processes_of(const std::string& package, const std::vector<ProcessRow>& running,
                                std::string_view log) {
  std::set<uint32_t> pids;
  for (const ProcessRow& process : running) pids.insert(process.pid);
  const std::string name = RE2::QuoteMeta(package) + R"((?::[\w.]+)?)";
  for (const std::string& form : {R"(Start proc (\d+):)" + name + '/', "Process: " + name + R"(, PID: (\d+))"}) {
    const RE2 expression(form, RE2::Latin1);
    Line rest(log.data(), log.size());
    for (uint32_t pid = 0; RE2::FindAndConsume(&rest, expression, &pid);) pids.insert(pid);
  }
  return pids;
}

}  // namespace

std::vector<PackageRow> list_packages(const Device& device, const Filter& filter, Coverage& coverage) {
  static const RE2 form(R"(package:(\S+)(?: versionCode:(\d{1,20}))?)", RE2::Latin1);
  std::vector<PackageRow> rows;
  for (const PackageKind kind : {PackageKind::user, PackageKind::system}) {
    const std::string flag = kind == PackageKind::user ? "-3" : "-s";
    Output output = device.run({"pm", "list", "packages", flag, "--show-versioncode"});
    if (!output.cut && output.text.contains("Unknown option")) output = device.run({"pm", "list", "packages", flag});
    if (output.cut && kind == PackageKind::system && !output.text.contains('\n')) {
      coverage.add_gap("the system's packages are missing: " + *output.cut);
      break;
    }
    read_lines(whole_lines(device, "pm", std::move(output), coverage), coverage, [&](Line line) {
      PackageRow row{.kind = kind};
      std::string version;
      if (!RE2::FullMatch(line, form, &row.name, &version)) return false;
      if (!version.empty()) row.version_code = version;
      if (filter.pattern.find(row.name) && (!filter.package || row.name == *filter.package))
        add_row(rows, std::move(row), coverage);
      return true;
    });
  }
  std::ranges::sort(rows, [](const PackageRow& one, const PackageRow& other) {
    return std::tie(one.kind, one.name) < std::tie(other.kind, other.name);
  });
  return rows;
}

std::vector<ProcessRow> list_processes(const Device& device, const Filter& filter, Coverage& coverage) {
  static const RE2 heading(" *PID +PPID +USER +NAME *"), form(R"( *(\d+) +(\d+) +(\S{1,64}) +(.*?) *)", RE2::Latin1);
  const Output output = device.run({"ps", "-A", "-w", "-o", "PID,PPID,USER,NAME"});
  std::vector<ProcessRow> rows;
  bool has_heading = false;
  read_lines(whole_lines(device, "ps", output, coverage), coverage, [&](Line line) {
    ProcessRow row;
    if (!has_heading && RE2::FullMatch(line, heading)) return has_heading = true;
    if (!RE2::FullMatch(line, form, &row.pid, &row.parent, &row.user, &row.name)) return false;
    if (filter.pattern.find(row.name) && (!filter.package || belongs_to(row.name, *filter.package)))
      add_row(rows, std::move(row), coverage);
    return true;
  });
  if (!has_heading) coverage.mark_unknown("its ps did not give the columns asked for, which needs Android 8 or later");
  return rows;
}

std::vector<LogRow> read_log(const Device& device, const Filter& filter, Level least, size_t count, Redactor& redactor,
                             Coverage& coverage) {
  static const RE2 form(R"((\d\d-\d\d [\d:.]{12}) +(\d+) +\d+ ([VDIWEF]) (.*?) *:(?: |$))", RE2::Latin1);
  const std::vector<ProcessRow> running =
      filter.package ? list_processes(device, {{"", false}, filter.package}, coverage) : std::vector<ProcessRow>();
  const std::string log =
      whole_lines(device, "logcat", device.run({"logcat", "-d", "-v", "threadtime"}, most_log_bytes), coverage);
  const std::set<uint32_t> pids = filter.package ? processes_of(*filter.package, running, log) : std::set<uint32_t>();

  std::deque<LogRow> rows;
  uint64_t earlier = 0;
  const auto take = [&](Line line) {
    if (line.starts_with("--------- ")) return true;
    LogRow row;
    char level = 0;
    if (!RE2::Consume(&line, form, &row.time, &row.pid, &level, &row.tag)) return false;
    row.level = static_cast<Level>(std::string_view("VDIWEF").find(level));
    row.tag = shortened(row.tag, longest_name);
    row.message = shortened({line.data(), line.size()}, longest_message);
    if (row.level < least || !(filter.pattern.find(row.tag) || filter.pattern.find(row.message))) return true;
    if (filter.package && !pids.contains(row.pid) && !row.message.contains(*filter.package)) return true;
    rows.push_back(std::move(row));
    if (rows.size() > count) {
      rows.pop_front();
      ++earlier;
    }
    return true;
  };
  read_lines(log, coverage, take, &redactor);
  for (LogRow& row : rows) row.message = redactor.text(row.message);
  if (earlier != 0) coverage.add_gap(counted(earlier, "earlier line") + " left out: raise lines, or narrow the filter");
  return {rows.begin(), rows.end()};
}

}  // namespace rea::adb
