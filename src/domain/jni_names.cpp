#include "domain/jni_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea {
namespace {

std::string jni_escaped(std::string_view text) {
  constexpr std::string_view numbered = "_;[";
  std::string name;
  while (!text.empty()) {
    const auto [point, length] = first_code_point(text);
    if (point > 0xffff) {
      name += fmt::format("_0{:04x}_0{:04x}", uint32_t{0xd7c0 + (point >> 10)}, uint32_t{0xdc00 + (point & 0x3ff)});
    } else if (text[0] == '/') {
      name += '_';
    } else if (numbered.contains(text[0])) {
      name += fmt::format("_{}", numbered.find(text[0]) + 1);
    } else if (std::isalnum(static_cast<uint8_t>(text[0])) != 0) {
      name += text[0];
    } else {
      name += fmt::format("_0{:04x}", uint32_t{point});
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return name;
}

}  // namespace

std::vector<std::string> jni_export_names(std::string_view method) {
  const size_t arrow = method.find(";->"), open = method.find('(', arrow), close = method.find(')', open);
  if (!method.starts_with('L') || close == std::string_view::npos) return {};
  const auto part = [&](size_t start, size_t end) { return jni_escaped(method.substr(start, end - start)); };
  const std::string name = fmt::format("Java_{}_{}", part(1, arrow), part(arrow + 3, open));
  return {name, name + "__" + part(open + 1, close)};
}

}  // namespace rea
