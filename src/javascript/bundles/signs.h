#pragma once

// The signs that a bundler leaves of its modules.

#include "javascript/bundles.h"

namespace rea::javascript::bundles {

// A function that holds one module, or several that webpack concatenated.
struct Wrapper {
  Span span;
  const Node* function;
  std::string_view bundler;
  std::string path;  // where the bundle says
  std::string name;  // otherwise: its id, or the name of its variable if that was not minified
  bool is_commonjs = true;
  std::optional<size_t> outer;  // the number of the one that holds it
};

// In order of start. One is inside another only if webpack made both.
std::vector<Wrapper> find_wrappers(const Script& script, const WebpackParts& webpack);

// From a comment that names a module, to the end of the function that holds it or to its closing comment.
struct Heading {
  Span span;
  std::string_view bundler;
  std::string path;
};

// In order of start. Those in the wrappers of another bundler are a library's own, and are left out.
std::vector<Heading> find_headings(const Script& script, std::span<const Wrapper> wrappers);

// Whether it has the helpers of a bundler that joins modules with no wrapper.
std::optional<std::string_view> bundler_by_helpers(const Script& script);

// Each name with the offset at which it is exported, by ES syntax, by CommonJS or by a bundler's helper.
// `*` stands for names that are not written there.
std::vector<std::pair<uint32_t, std::string>> find_exports(const Script& script, std::span<const Wrapper> wrappers);

// The innermost that holds `offset`, or null.
const Wrapper* wrapper_at(std::span<const Wrapper> wrappers, uint32_t offset);

}  // namespace rea::javascript::bundles
