#include "native/decompile/calls/stack_cookie.h"

#include <algorithm>

namespace rea::native::decompile {

using namespace std::string_view_literals;

bool is_stack_cookie(const Subject& subject, Address address) {
  const std::string_view initial = subject.abi.word == 64 ? "\x32\xa2\xdf\x2d\x99\x2b\0\0"sv : "\x4e\xe6\x40\xbb"sv;
  return subject.image.format == Format::pe && as_text(subject.image.bytes_at(address)).starts_with(initial);
}

std::optional<int64_t> cookie_routine_at(const Subject& subject, Address entry) {
  constexpr uint64_t longest = 48;
  constexpr int64_t cookie_space = 16;
  FunctionRow routine = subject.callee_at(entry).function;
  if (routine == nullptr || subject.index.size(*routine) > longest) return std::nullopt;
  const auto reads_cookie = [&](const CodeIndex::Edge& edge) {
    return edge.kind == ReferenceKind::read && is_stack_cookie(subject, edge.to);
  };
  if (std::ranges::none_of(subject.index.edges(*routine), reads_cookie)) return std::nullopt;
  const std::string_view code = as_text(subject.image.bytes_at(routine->entry)).substr(0, subject.index.size(*routine));
  // cmp ecx, [cookie]
  if (subject.abi.pushed_by_call != 0)
    return code.starts_with("\x48\x3b\x0d") || code.starts_with("\x3b\x0d") ? std::optional<int64_t>(0) : std::nullopt;
  // sub x17, sp, x17; str x17, [sp, #8]; ret
  if (code.starts_with("\xff\x43\x00\xd1"sv) && code.contains("\xf1\x63\x31\xcb\xf1\x07\x00\xf9\xc0\x03\x5f\xd6"sv))
    return -cookie_space;
  // cmp x16, x17, and add sp, sp, #16; ret
  if (code.contains("\x1f\x02\x11\xeb"sv) && code.contains("\xff\x43\x00\x91\xc0\x03\x5f\xd6"sv)) return cookie_space;
  return std::nullopt;
}

}  // namespace rea::native::decompile
