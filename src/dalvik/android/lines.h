#pragma once

// Compiled XML and resource tables as lines to read. Each throws `unsupported_target` at the end if it met damage.

#include <functional>

#include "base/bytes.h"

namespace rea::dalvik::android {

using AddLine = std::function<void(std::string_view)>;

// An element on each line, indented, and with no closing tags: `<activity android:name=".Main">`.
void xml_lines(Bytes file, const AddLine& add);
// `0x7f010000 string/title [de] = "Titel"`. Every resource comes once before any comes again.
void table_lines(Bytes file, const AddLine& add);

}  // namespace rea::dalvik::android
