#include "providers/tshark/tshark.h"

#include "base/line_reader.h"
#include "domain/capture_kinds.h"
#include "providers/tshark/run.h"

namespace rea::tshark {

Inspection inspect(const Setup& setup, Bytes file, const CaptureQuery& query, const Progress& progress) {
  Answer<Data> answer;
  answer.rest_on(Confidence::derived);
  Redactor redactor(query.reveal_secrets);
  Run run(setup, file, query, progress, answer);
  if (query.stream) {
    answer.data = follow(run, *query.stream, redactor, answer.coverage);
  } else if (query.fields.empty()) {
    Summary summary = summarize(run, query.filter.has_value(), redactor, answer);
    summary.format = capture_kind(file).value_or("");
    answer.data = std::move(summary);
  } else {
    answer.data = tabulate(run, query, redactor, answer.coverage);
  }
  redactor.declare(answer);
  return {std::move(answer), run.isolation()};
}

// Its first line is like "TShark (Wireshark) 4.0.17 (Git v4.0.17 packaged as 4.0.17-0+deb12u3)."
std::string version_of(const std::string& program) {
  constexpr std::string_view before = "TShark (Wireshark) ";
  const process::Deadline deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  process::OwnedProcess child({.words = {program, "--version"}});
  child.close_input();
  LineReader lines([&](std::span<char> buffer) { return child.read(buffer, deadline); }, 64 << 10);
  const std::string line = lines.next().value_or("");
  if (!line.starts_with(before))
    throw Error(ErrorCode::provider_unavailable, program + " does not say that it is TShark",
                "Name Wireshark's tshark in REA_TSHARK.");
  std::string version = line.substr(before.size(), line.find(' ', before.size()) - before.size());
  if (version.ends_with('.')) version.pop_back();
  return version;
}

}  // namespace rea::tshark
