#pragma once

// One run of a program, as its record holds it.

#include "base/reflect.h"

namespace rea {

inline constexpr std::string_view capture_tool = "capture_process";

// Nothing unless it is pairs of hex digits, with any blanks between the pairs.
std::optional<std::string> bytes_of_hex(std::string_view digits);

// JSON has no string for bytes that are not UTF-8.
struct ExactBytes {
  std::optional<std::string> text, hex;

  static ExactBytes of(std::string_view bytes);
  std::string bytes() const;
};
BOOST_DESCRIBE_STRUCT(ExactBytes, (), (text, hex))

// But for the first two, it was rea that ended the program.
BOOST_DEFINE_ENUM_CLASS(Ending, exited, signalled, deadline, output_limit, process_limit, memory_limit)

struct ProcessEnd {
  std::optional<int> exit_status;
  std::optional<std::string> signal;

  bool is_known() const { return exit_status || signal; }
  // "exit status 3", "SIGSEGV" or "still running"
  std::string describe() const;
};
BOOST_DESCRIBE_STRUCT(ProcessEnd, (), (exit_status, signal))

// The program itself is number 0. A process that becomes another program gets a new number, under its old one.
struct ChildProcess {
  uint64_t number = 0;
  uint64_t parent = 0;
  std::optional<std::vector<std::string>> arguments;  // none for a fork that started no program
  std::optional<bool> replaces_parent;
  std::optional<int> exit_status;
  std::optional<std::string> signal;
  std::optional<bool> left_running;
};
BOOST_DESCRIBE_STRUCT(ChildProcess, (), (number, parent, arguments, replaces_parent, exit_status, signal, left_running))

BOOST_DEFINE_ENUM_CLASS(FileEvent, created, modified, deleted)
BOOST_DEFINE_ENUM_CLASS(FileType, file, folder, link, special)

struct FileChange {
  std::string path;  // from the working folder, or absolute
  FileEvent change = FileEvent::created;
  FileType kind = FileType::file;
  std::optional<uint64_t> size;
  std::optional<std::string> mode;     // in octal, unless it is the usual 644, or 755 for a folder
  std::optional<uint64_t> hard_links;  // if it has several names
  std::optional<std::string> text_preview, link_target;
  std::optional<std::string> copy;
};
BOOST_DESCRIBE_STRUCT(FileChange, (), (path, change, kind, size, mode, hard_links, text_preview, link_target, copy))

// What was written to a stream or a file.
struct Written {
  uint64_t size = 0;
  std::optional<std::string> sha256;  // of all of it
  ExactBytes start;
};
BOOST_DESCRIBE_STRUCT(Written, (), (size, sha256, start))

struct OutputLine {
  std::string text;
  std::optional<bool> continues;  // in the next row
  std::optional<uint64_t> times;  // that a line came in a row, if that is many
};
BOOST_DESCRIBE_STRUCT(OutputLine, (), (text, continues, times))

// Takes what it lists off `bytes`: all, or 20,000 rows. A terminal ends its lines with a carriage return too.
std::vector<OutputLine> output_lines(std::string_view& bytes, bool is_terminal = false);

// A terminal has one stream, which is given as stdout.
struct Capture {
  Ending ending = Ending::exited;
  std::optional<int> exit_status;
  std::optional<std::string> signal;
  uint64_t duration_ms = 0;
  std::string isolation;
  std::vector<OutputLine> stdout;
  std::optional<std::vector<OutputLine>> stdout_end, stderr, stderr_end;
  std::vector<FileChange> files;
  Observed<std::vector<ChildProcess>> processes;
};
BOOST_DESCRIBE_STRUCT(Capture, (),
                      (ending, exit_status, signal, duration_ms, isolation, stdout, stdout_end, stderr, stderr_end,
                       files, processes))

// The record's `raw_result`: what a comparison needs, and a reader does not.
struct RawCapture {
  JsonObject scenario;  // all that the program was given, with digests for files
  std::string program, folder;
  uint64_t started = 0, ended = 0;  // in seconds since 1970
  bool ran_to_its_end = false;      // it ended by itself, and so did all its descendants
  bool lists_all_files = false, lists_all_processes = false;
  Written stdout, stderr;
  std::map<std::string, Written> files;
};
BOOST_DESCRIBE_STRUCT(RawCapture, (),
                      (scenario, program, folder, started, ended, ran_to_its_end, lists_all_files, lists_all_processes,
                       stdout, stderr, files))

}  // namespace rea
