#pragma once

// From a DEX file's modified UTF-8 and its descriptors to what a person reads.

#include <string>
#include <string_view>

namespace rea::dalvik {

// A lone surrogate or a stray byte is spelled out, so that two different strings never read the same.
std::string decoded(std::string_view mutf8);
// Whatever could not be seen, or would be taken for the syntax around a name, becomes \uXXXX.
std::string identifier(std::string_view mutf8);
// "[Ljava/util/Map$Entry;" gives "java.util.Map$Entry[]",
std::string type_name(std::string_view descriptor);
// and "Map$Entry[]".
std::string short_type_name(std::string_view descriptor);

// Only the first letter of a descriptor counts.
inline bool is_wide(std::string_view type) { return type.starts_with('J') || type.starts_with('D'); }
inline bool is_object(std::string_view type) { return type.starts_with('L') || type.starts_with('['); }

}  // namespace rea::dalvik
