#include <fmt/core.h>

extern "C" {
#include <libfdt.h>
}

#include <algorithm>

#include "base/address.h"
#include "base/text.h"
#include "containers/documents/documents.h"

namespace rea::containers {
namespace {

// The format does not say what a value is, so it is shown as dtc would guess.
std::string value_text(Bytes value) {
  constexpr size_t most_shown = 256;
  const std::string_view text = as_text(value);
  const auto is_printable = [](uint8_t byte) { return byte == 0 || (byte >= ' ' && byte < 0x7f); };
  std::vector<std::string> parts;
  if (text.ends_with('\0') && text[0] != 0 && !text.contains(std::string_view("\0\0", 2)) &&
      std::ranges::all_of(value, is_printable)) {
    for (const std::string_view part : split(text.substr(0, text.size() - 1), '\0'))
      parts.push_back(fmt::format("\"{}\"", part));
    return joined(parts, ", ");
  }
  if (value.size() > most_shown) return fmt::format("<{} bytes>", value.size());
  if (value.size() % 4 != 0) return fmt::format("[{}]", hex_digits(value));
  for (ByteReader cells(value, "cells", std::endian::big); !cells.at_end();) parts.push_back(hex(cells.u32()));
  return fmt::format("<{}>", joined(parts, " "));
}

}  // namespace

void read_device_tree(Bytes bytes, Lines& lines) {
  // libfdt wants it aligned.
  const std::vector<uint8_t> copy(bytes.begin(), bytes.end());
  const void* tree = copy.data();
  if (const int status = fdt_check_full(tree, copy.size()); status != 0) throw damaged(fdt_strerror(status));
  std::vector<std::string> path;
  for (int depth = 0, node = 0; node >= 0 && depth >= 0; node = fdt_next_node(tree, node, &depth)) {
    path.resize(depth);
    path.emplace_back(fdt_get_name(tree, node, nullptr));
    lines.add(depth == 0 ? "/" : joined(path, "/"));
    for (int at = fdt_first_property_offset(tree, node); at >= 0; at = fdt_next_property_offset(tree, at)) {
      const char* name = nullptr;
      int size = 0;
      const auto* value = static_cast<const uint8_t*>(fdt_getprop_by_offset(tree, at, &name, &size));
      lines.add(size == 0 ? fmt::format("  {}", name)
                          : fmt::format("  {} = {}", name, value_text({value, static_cast<size_t>(size)})));
    }
  }
}

}  // namespace rea::containers
