#include "dalvik/debug_names.h"

namespace rea::dalvik {
namespace {

enum Event : uint8_t {
  end_sequence,
  advance_pc,
  advance_line,
  start_local,
  start_local_extended,
  end_local,
  restart_local,
  set_file = 9,
  first_special
};
constexpr unsigned line_range = 15;

}  // namespace

DebugNames read_debug_names(const DexFile& dex, const Code& code) {
  DebugNames names;
  if (code.debug_info == 0) return names;
  ByteReader info = dex.reader(code.debug_info, "debug_info_item");
  // Each index is stored plus one.
  const auto next_string = [&] {
    const uint64_t index = info.uleb128();
    return index == 0 ? std::string_view() : dex.string(index - 1);
  };
  info.uleb128();  // the first line
  const uint64_t parameters = info.uleb128();
  if (parameters > UINT8_MAX) info.fail("it names more than 255 parameters");
  while (names.parameters.size() < parameters) names.parameters.push_back(next_string());

  std::map<uint32_t, size_t> latest;  // for each register
  uint32_t offset = 0;
  const auto end = [&](uint32_t reg) {
    const auto known = latest.find(reg);
    if (known != latest.end()) names.locals[known->second].end = std::min(names.locals[known->second].end, offset);
    return known != latest.end() ? std::optional(names.locals[known->second]) : std::nullopt;
  };
  const auto start = [&](uint32_t reg, std::string_view name, std::string_view type) {
    end(reg);
    latest[reg] = names.locals.size();
    names.locals.push_back({.reg = reg, .start = offset, .name = name, .type = type});
  };
  // An optimiser lets methods share one long table of lines.
  const uint32_t code_end = code.instructions.empty() ? 0 : code.instructions.back().end();
  for (uint64_t left = 64 * (code_end + uint64_t{code.registers}); left > 0 && offset < code_end; --left) {
    const uint8_t event = info.u8();
    if (event == end_sequence) break;
    if (event >= first_special) offset += (event - first_special) / line_range;
    if (event == advance_pc) offset += info.uleb128();
    if (event == advance_line || event == set_file) info.uleb128();
    if (event < start_local || event > restart_local) continue;
    const auto reg = static_cast<uint32_t>(info.uleb128());
    if (event == end_local || event == restart_local) {
      if (const auto last = end(reg); last && event == restart_local) start(reg, last->name, last->type);
      continue;
    }
    const std::string_view name = next_string();
    const uint64_t type = info.uleb128();
    start(reg, name, type == 0 ? std::string_view() : dex.type(type - 1));
    if (event == start_local_extended) info.uleb128();  // its generic signature
  }
  return names;
}

}  // namespace rea::dalvik
