#pragma once

// Tells JavaScript from other files by content alone.

#include "base/bytes.h"

namespace rea::javascript {

// Whether Sources should read it: a script in any dialect, a page with a script, or a pack.
bool is_source(Bytes bytes);

// V8's code cache, which is also what bytenode writes.
bool is_bytecode(Bytes bytes);
// In UTF-8 or UTF-16, by a sample. A minifier may leave a few control characters raw.
bool is_text(Bytes bytes);
// Its #! line names Node.js or one of its like.
bool has_runtime_line(Bytes bytes);
bool has_script_element(Bytes page);
bool is_markup(std::string_view text);

}  // namespace rea::javascript
