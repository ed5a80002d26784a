#include "providers/tshark/run.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/lenient_json.h"
#include "base/line_reader.h"
#include "domain/members.h"

namespace rea::tshark {
namespace {

// From the folder that it starts in, so that no message of its names a path of this machine.
constexpr std::string_view capture_name = "scratch/capture", keys_name = "scratch/keys";
constexpr size_t longest_line = 64 << 20;

process::StageRequest stage_request(const Setup& setup) {
  return {setup.bubblewrap ? std::optional(decoded_name(*setup.bubblewrap)) : std::nullopt};
}

// Its complaint, on one line, without the warnings before it and the marks under a filter.
std::string complaint_in(std::string_view errors) {
  constexpr std::string_view prefix = "tshark: ";
  constexpr size_t longest = 400;
  if (const size_t start = errors.find(prefix); start != std::string_view::npos)
    errors.remove_prefix(start + prefix.size());
  std::string text;
  for (const std::string_view line : split(errors, '\n')) {
    if (line.contains("Valid ") || line.contains("must be one of")) break;
    if (!trimmed(line).starts_with('^') && !line.starts_with("Running as user")) text.append(line).append(" ");
  }
  return shortened(single_spaced(text), longest);
}

}  // namespace

// Its JSON has _ for each dot, and later versions spell the names of columns in lower case.
const JsonArray* Packet::find(std::string_view field) const {
  std::string key(field);
  std::ranges::replace(key, '.', '_');
  const JsonArray* values = member(layers_, key).if_array();
  return values == nullptr && key.starts_with("_ws_") ? member(layers_, lowercase(key)).if_array() : values;
}

std::vector<std::string_view> Packet::all(std::string_view field) const {
  std::vector<std::string_view> values;
  if (const JsonArray* found = find(field)) std::ranges::transform(*found, std::back_inserter(values), text_of);
  return values;
}

std::string_view Packet::last(std::string_view field) const {
  const JsonArray* values = find(field);
  return values == nullptr || values->empty() ? std::string_view() : text_of(values->back());
}

uint64_t Packet::number(std::string_view field) const { return parse_unsigned(last(field), 10).value_or(0); }

Run::Run(const Setup& setup, Bytes file, const CaptureQuery& query, const Progress& progress, Grounds& grounds)
    : setup_(setup),
      query_(query),
      grounds_(grounds),
      tally_(progress, "reading packets", 0),
      stage_(stage_request(setup)) {
  place_files(file);
  if (stage_.no_sandbox()) grounds.limitations.push_back("TShark ran with no sandbox: " + *stage_.no_sandbox());
}

void Run::place_files(Bytes file) {
  const std::filesystem::path root = stage_.scratch().parent_path();
  const auto write = [&](std::string_view name, Bytes bytes) {
    if (!replace_file(root / name, {bytes}))
      throw Error(ErrorCode::resource_constraint, with_errno("cannot copy the capture for TShark"),
                  "Make room in the temporary folder, or set TMPDIR.");
  };
  const std::string path = decoded_name(setup_.path.value_or(""));
  // The sandbox has its own /dev and /run.
  if (path.empty() || path.starts_with("/dev/") || path.starts_with("/run/")) {
    write(capture_name, file);
  } else {
    std::filesystem::create_symlink(path, root / capture_name);
  }
  if (setup_.tls_keys) write(keys_name, as_bytes(*setup_.tls_keys));
}

// Its HOME is an empty folder, so it finds none of the user's preferences, profiles or plug-ins.
std::vector<std::string> Run::common_words() const {
  std::vector<std::string> words{decoded_name(setup_.program), "-n", "-r", std::string(capture_name)};
  if (query_.filter) words.insert(words.end(), {"-Y", *query_.filter});
  const std::string rules = single_spaced(query_.decode_as.value_or(""));
  for (const std::string_view rule : split(rules, ' ')) {
    if (!rule.empty()) words.insert(words.end(), {"-d", std::string(rule)});
  }
  if (setup_.tls_keys) words.insert(words.end(), {"-o", fmt::format("tls.keylog_file:{}", keys_name)});
  return words;
}

void Run::each_packet(std::set<std::string> fields, const std::function<void(const Packet&)>& visit) {
  fields.insert({"frame.number", "frame.len", "frame.cap_len"});
  // This form has a line of JSON for each packet. In the others a value can pass for a separator.
  std::vector<std::string> options{"-T", "ek"};
  for (const std::string& field : fields) options.insert(options.end(), {"-e", field});
  uint64_t count = 0, sliced = 0, unreadable = 0;
  each_line(std::move(options), [&](std::string_view line) {
    if (line.empty() || line.starts_with(R"({"index")")) return;
    Json parsed;
    try {
      parsed = parse_mended_json(line, "a packet").json;
    } catch (const Error&) {
      ++unreadable;
      return;
    }
    const Packet packet(member(parsed, "layers"));
    last_frame_ = packet.number("frame.number");
    sliced += packet.number("frame.cap_len") < packet.number("frame.len") ? 1 : 0;
    ++count;
    tally_.add();
    visit(packet);
  });
  Coverage& coverage = grounds_.coverage;
  coverage.add_scope({query_.filter ? "the packets that match" : counted(count, "packet")});
  if (sliced != 0) coverage.add_gap(fmt::format("only the start of {} was captured", counted(sliced, "packet")));
  if (unreadable != 0)
    coverage.add_gap(fmt::format("TShark's report of {} is unreadable", counted(unreadable, "packet")));
}

void Run::each_line(std::vector<std::string> options, const std::function<void(std::string_view)>& visit) {
  process::Command command{.words = common_words()};
  std::ranges::move(options, std::back_inserter(command.words));
  const process::Deadline deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(setup_.timeout_ms);
  const std::unique_ptr<process::OwnedProcess> child = stage_.start(std::move(command));
  child->close_input();
  LineReader lines([&](std::span<char> buffer) { return child->read(buffer, deadline); }, longest_line);
  bool has_output = false;
  try {
    for (; const std::optional<std::string> line = lines.next(); has_output = true) visit(*line);
    const process::Exit exit = child->wait(deadline);
    judge(exit, child->error_tail(), has_output);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::provider_timeout) {
      stop_short(fmt::format("TShark was stopped at timeout_ms ({})", setup_.timeout_ms));
    } else if (error.code() == ErrorCode::resource_constraint) {
      stop_short(fmt::format("the fields of one packet pass {} MiB", longest_line >> 20));
    } else {
      throw;
    }
  }
}

void Run::stop_short(const std::string& cause) {
  is_whole_ = false;
  const std::string read = last_frame_ == 0 ? ""
                           : query_.filter  ? fmt::format("; the last match is frame {}", last_frame_)
                                            : fmt::format("; the last frame read is {}", last_frame_);
  grounds_.coverage.add_gap(fmt::format("{}, and the rest was not read{}", cause, read));
}

// A bad filter and a bad file end with the same status, but only a complaint about the file names it.
void Run::judge(const process::Exit& exit, std::string_view errors, bool has_output) {
  if (!exit.by_signal && exit.number == 0) return;
  std::string said = complaint_in(errors);
  if (const size_t name = said.find(fmt::format(" \"{}\"", capture_name)); name != std::string::npos) {
    said.erase(name, capture_name.size() + 3);
    if (said.contains("cut short")) return stop_short("the file is cut off in the middle of a record");
    if (!has_output && !said.contains("damaged"))
      throw Error(ErrorCode::unsupported_target, "TShark says: " + said, "Get a sound copy, or a later TShark.");
    return stop_short("TShark says " + in_quotes(said));
  }
  const bool refused = !has_output && !exit.by_signal && exit.number <= 2;
  if (refused && said.starts_with("Some fields"))
    refuse_capture_argument("fields", "TShark says: " + said, "Give its names, such as ip.src or http.request.uri.");
  // Its list of protocols may have pushed the complaint out of what is kept.
  if (refused && exit.number == 1 && query_.decode_as) {
    refuse_capture_argument(
        "decode_as", errors.contains("tshark: ") ? "TShark says: " + said : "TShark knows no such layer or protocol",
        "Give rules such as tcp.port==8443,tls, with blanks only between rules.");
  }
  if (refused && errors.contains("tshark: ") && query_.filter) {
    refuse_capture_argument("filter", "TShark says: " + said,
                            R"(Give a display filter, such as tcp.port == 443 && frame contains "login".)");
  }
  if (has_output) return stop_short(fmt::format("TShark ended with {}", exit.describe()));
  throw Error(ErrorCode::provider_unavailable, fmt::format("TShark ended with {}: {}", exit.describe(), said),
              "Check that tshark can read the file by itself; its memory is bounded as a worker's is.");
}

std::string endpoint(std::string_view address, std::string_view port) {
  if (port.empty()) return std::string(address);
  return address.contains(':') ? fmt::format("[{}]:{}", address, port) : fmt::format("{}:{}", address, port);
}

}  // namespace rea::tshark
