#pragma once

// What is asked of the emulator's process, and what it answers.

#include "domain/answer.h"
#include "domain/overview.h"

namespace rea {

// All that one run depends on. docs/replay.md has the grammar of a value.
struct RunInputs {
  std::optional<std::vector<Json>> arguments;
  std::optional<JsonObject> globals;
  std::optional<std::vector<Json>> call_results, call_outputs;
  std::optional<uint64_t> failing_allocation;
};
BOOST_DESCRIBE_STRUCT(RunInputs, (), (arguments, globals, call_results, call_outputs, failing_allocation))

struct EmulationRequest : RunInputs {
  std::string function;
  std::optional<std::string> signature;
  uint64_t max_instructions = 10'000'000;
};
BOOST_DESCRIBE_STRUCT(EmulationRequest, (RunInputs), (function, signature, max_instructions))

BOOST_DEFINE_ENUM_CLASS(RunStatus, returned, exited, faulted, limit_reached, unsupported)

struct MemoryWrite {
  std::string where;
  std::string hex;
  std::optional<std::string> as_text;
  std::optional<std::string> points_to;
};
BOOST_DESCRIBE_STRUCT(MemoryWrite, (), (where, hex, as_text, points_to))

struct CallMade {
  std::string name;
  std::vector<Json> arguments;
  std::optional<std::string> printed;
  std::optional<bool> unmodelled;
};
BOOST_DESCRIBE_STRUCT(CallMade, (), (name, arguments, printed, unmodelled))

struct Emulation {
  Place function;
  std::string signature;
  RunStatus status = RunStatus::returned;
  std::optional<std::string> reason;
  std::optional<Json> result;
  std::optional<std::string> result_text;
  uint64_t instructions = 0;
  std::vector<MemoryWrite> writes;
  std::vector<CallMade> calls;
};
BOOST_DESCRIBE_STRUCT(Emulation, (),
                      (function, signature, status, reason, result, result_text, instructions, writes, calls))

BOOST_DEFINE_ENUM_CLASS(Checked, source, pseudocode)

struct VerificationRequest {
  std::string function;
  std::optional<std::string> source;  // a path, or the text itself
  std::optional<std::string> signature;
  std::optional<std::vector<Json>> cases;
  uint64_t max_cases = 20'000;
  uint64_t seed = 1;
  Checked checked = Checked::source;  // another engine's pseudocode comes as the source
  std::vector<Json> earlier_counterexamples;
  bool source_is_text = false;
  std::string search_path;  // for a compiler
};
BOOST_DESCRIBE_STRUCT(VerificationRequest, (),
                      (function, source, signature, cases, max_cases, seed, checked, earlier_counterexamples,
                       source_is_text, search_path))

BOOST_DEFINE_ENUM_CLASS(Verdict, agrees, differs, unknown)

BOOST_DEFINE_ENUM_CLASS(DifferenceKind, ending, result, memory, allocation, call)

struct Counterexample : RunInputs {
  DifferenceKind difference = DifferenceKind::result;
  std::optional<std::string> where;
  Json original, candidate;
};
BOOST_DESCRIBE_STRUCT(Counterexample, (RunInputs), (difference, where, original, candidate))

struct SourceFile {
  std::optional<std::string> path;  // none for text that was given in the call
  std::string text_sha256;
};
BOOST_DESCRIBE_STRUCT(SourceFile, (), (path, text_sha256))

// Of text as read_text_file gives it, with no regard to its line ends.
std::string source_digest(std::string_view text);

struct Verification {
  Verdict verdict = Verdict::unknown;
  std::optional<std::string> reason;
  Place function;
  Checked checked = Checked::source;
  Observed<std::string> signature;
  uint64_t cases = 0;
  uint64_t cases_set_aside = 0;
  uint64_t blocks_covered = 0;
  Observed<uint64_t> blocks_total;
  std::optional<std::vector<Address>> blocks_never_reached;
  std::optional<Counterexample> counterexample;
  Observed<bool> bytes_match;
  uint64_t seed = 0;
  Observed<std::string> compiler;
  std::optional<std::vector<SourceFile>> sources;  // none for pseudocode
  std::optional<std::vector<ToolCall>> next_calls;
};
BOOST_DESCRIBE_STRUCT(Verification, (),
                      (verdict, reason, function, checked, signature, cases, cases_set_aside, blocks_covered,
                       blocks_total, blocks_never_reached, counterexample, bytes_match, seed, compiler, sources,
                       next_calls))

}  // namespace rea
