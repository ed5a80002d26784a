#include "javascript/view/files.h"

#include "domain/members.h"
#include "javascript/script.h"
#include "javascript/view/pieces.h"

namespace rea::javascript {
namespace {

// Rollup and esbuild end a name with eight letters, and webpack with eight or more hexadecimal digits.
std::string_view hash_in(std::string_view name) {
  constexpr size_t least = 8;
  for (const std::string_view ending : {".js", ".mjs", ".cjs", ".chunk", ".bundle"}) {
    if (name.ends_with(ending)) name.remove_suffix(ending.size());
  }
  const std::string_view digits = name.substr(name.find_last_not_of("0123456789abcdef") + 1);
  const size_t size = std::max(digits.size(), least);
  if (name.size() <= size) return digits.size() == size ? digits : "";
  const char before = name[name.size() - size - 1];
  return before == '-' || before == '.' ? name.substr(name.size() - size) : "";
}

}  // namespace

const Lines& Files::lines(const SourceFile& file) const {
  return derived(file).lines.get([&] { return Lines(file.text); });
}

const SourceMap* Files::map(const SourceFile& file) const {
  std::vector<std::string> declared_by_the_analysis;
  return derived(file).map.get([&] { return SourceMap::of(sources_, file, declared_by_the_analysis); }).get();
}

const std::vector<uint32_t>& Files::numbers(const SourceFile& file) const {
  return derived(file).numbers.get([&] {
    const Script script(file);
    std::vector<uint32_t> starts;
    for (const Node& node : script.syntax.nodes) {
      if (node.kind == Kind::number) starts.push_back(node.start);
    }
    return starts;
  });
}

Address Files::first_use(const SourceFile& file, std::string_view private_name) const {
  const auto& places = derived(file).private_names.get([&] {
    std::map<std::string_view, size_t> found;
    for (size_t at = file.text.find('#'); at != std::string_view::npos; at = file.text.find('#', at + 1))
      found.try_emplace(first_word(file.text.substr(at + 1)), at);
    return found;
  });
  const auto place = places.find(first_word(private_name.substr(1)));
  return file.base + (place != places.end() ? place->second : 0);
}

std::optional<Files::Hashed> Files::hashed_script(std::string_view text) const {
  const auto& known = hashed_.get([&] {
    std::multimap<std::string_view, Hashed> found;
    for (const SourceFile& file : sources_.files()) {
      const std::string_view name = base_name(file.name), hash = hash_in(name);
      if (file.role == FileRole::script && !hash.empty()) found.insert({{name, {&file, hash}}, {hash, {&file, hash}}});
    }
    return found;
  });
  const std::string_view name = text.substr(text.rfind('/') + 1);
  if (known.count(name) != 1) return std::nullopt;
  const Hashed& found = known.find(name)->second;
  // Any word of eight letters may end a file's name, but only webpack's hashes stand alone.
  const bool is_word = name == found.hash && name.find_first_not_of("0123456789abcdef") != std::string_view::npos;
  return is_word ? std::nullopt : std::optional(found);
}

}  // namespace rea::javascript
