#pragma once

// The declarations of well-known libraries, as C that is parsed one declaration at a time, when it is needed.
//
// So that a quick scan can list the names, each is outside all brackets and directly before one of `(,;[`, and a
// tag is directly before ` {`. Brackets of one kind do not nest. A parameter named `format` says what `...` holds.

#include <string_view>
#include <vector>

#include "native/decompile/known/platform.h"

namespace rea::native {

// For `#` and `$` in the text: `$ sin#($ x);` stands for sin, sinf and sinl.
struct HeaderVariant {
  std::string_view suffix;
  std::string_view type;
};

struct Header {
  std::string_view text;
  std::vector<HeaderVariant> variants = {{}};
  bool is_stdcall = false;
};

// Where two headers declare a name, the earlier one counts.
using Headers = std::vector<Header>;

void add_standard_headers(Headers& headers, const Platform& platform);
void add_runtime_headers(Headers& headers, const Platform& platform);
void add_posix_headers(Headers& headers, const Platform& platform);
void add_gnu_headers(Headers& headers, const Platform& platform);
void add_win32_headers(Headers& headers);
void add_windows_headers(Headers& headers, const Platform& platform);

}  // namespace rea::native
