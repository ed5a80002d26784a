#include "native/load/traces.h"

#include <algorithm>

#include "base/text.h"
#include "native/load/details/parts.h"

namespace rea::native {
namespace {

// An overview must be quick on a file of any size, so only the ends of a large section are searched.
constexpr size_t searched_at_each_end = 1 << 20;

bool names_tool(const Overview& overview, std::string_view prefix) {
  return overview.toolchain &&
         std::ranges::any_of(*overview.toolchain, [&](const std::string& tool) { return tool.starts_with(prefix); });
}

}  // namespace

Bytes find_marker(Bytes bytes, std::string_view marker) {
  const size_t tail = std::max(searched_at_each_end, bytes.size() - std::min(bytes.size(), searched_at_each_end));
  for (const Bytes window : {clipped(bytes, 0, searched_at_each_end + marker.size()), clipped(bytes, tail)}) {
    const Bytes match = from_first_match(window, marker);
    if (!match.empty()) return bytes.subspan(match.data() - bytes.data());
  }
  return {};
}

void add_tool(Overview& overview, std::string_view tool) {
  constexpr size_t most_tools = 8;
  constexpr size_t longest = 100;
  if (tool.empty()) return;
  std::string line = shortened(valid_utf8(tool.substr(0, 2 * longest)), longest);
  auto& tools = overview.toolchain ? *overview.toolchain : overview.toolchain.emplace();
  if (tools.size() < most_tools && std::ranges::find(tools, line) == tools.end()) tools.push_back(std::move(line));
}

void add_language_traces(const Image& image, Overview& overview) {
  constexpr std::string_view rust_marker = "/rustc/";
  constexpr size_t commit_length = 40;
  add_tool(overview, go_version(image).value_or(""));
  for (const Section& section : image.sections) {
    if (section.writable || (section.role != SectionRole::data && section.role != SectionRole::mixed)) continue;
    // Rust's panic messages name the standard library's sources by the compiler's commit.
    const std::string_view commit =
        as_text(clipped(find_marker(section.bytes, rust_marker), rust_marker.size(), commit_length));
    if (commit.size() == commit_length && commit.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
        !names_tool(overview, "rustc")) {
      add_tool(overview, "rustc, commit " + std::string(commit.substr(0, 9)));
    }
    if (image.format == Format::pe) add_tool(overview, padded_text(find_marker(section.bytes, "GCC: (")));
  }
}

void read_hardening_from_names(const Image& image, Bytes symbol_names, Hardening& hardening) {
  if (image.imports.empty() && symbol_names.empty()) return;
  bool protects_stack = false;
  bool is_fortified = false;
  const auto look_at = [&](std::string_view name) {
    protects_stack |= name.contains("__stack_chk_");
    is_fortified |= name.starts_with("__") && name.ends_with("_chk");
  };
  for (const Import& import : image.imports) look_at(import.name);
  for (Bytes rest = symbol_names; !rest.empty();) {
    const std::string_view name = padded_text(rest);
    look_at(name);
    rest = clipped(rest, name.size() + 1);
  }
  hardening.stack_protector = protects_stack;
  hardening.fortified_calls = is_fortified;
}

}  // namespace rea::native
