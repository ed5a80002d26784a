// Rust lists no dependencies, unless cargo-auditable built the program. But code that can panic holds the path of its
// source, and Cargo names a crate's folder after the crate and its version.

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "native/load/details/parts.h"
#include "native/load/elf/file.h"

namespace rea::native {
namespace {

using NameAndVersion = std::pair<std::string, std::string>;

Bytes audit_section(const Image& image) {
  constexpr std::string_view name = ".dep-v0";
  if (const Section* section = image.section_named(name)) return section->bytes;
  if (image.format != Format::elf) return {};
  const elf::File file(image.file);
  const elf::SectionHeader* unmapped = file.section(name);
  return unmapped == nullptr ? Bytes() : file.contents(*unmapped);
}

Json read_audit(Bytes compressed) {
  constexpr size_t largest = 8 << 20;
  const auto text = std::make_unique_for_overwrite<uint8_t[]>(largest);
  uLongf size = largest;
  if (uncompress(text.get(), &size, compressed.data(), compressed.size()) != Z_OK)
    throw damaged(size == largest ? ".dep-v0 expands to over 8 MiB, and is not read"
                                  : ".dep-v0 is not whole zlib data");
  try {
    return parse_json(as_text({text.get(), size}), ".dep-v0");
  } catch (const Error& error) {
    throw damaged(error.message());
  }
}

std::vector<RustCrate> audited_crates(Bytes compressed) {
  const Json audit = read_audit(compressed);
  const JsonArray* packages = member(audit, "packages").if_array();
  if (packages == nullptr) throw damaged(".dep-v0 lists no packages");
  std::vector<RustCrate> crates;
  for (const Json& package : *packages) {
    RustCrate& crate = crates.emplace_back(
        RustCrate{row_text(text_of(member(package, "name"))), row_text(text_of(member(package, "version")))});
    if (member(package, "kind") == "build") crate.role = "build";
    if (member(package, "root") == true) crate.role = "root";
  }
  std::ranges::stable_partition(crates, [](const RustCrate& crate) { return crate.role == "root"; });
  return crates;
}

bool is_digits(std::string_view text) { return parse_unsigned(text, 10).has_value(); }

// Both halves of "md-5-0.10.6" and "toml-0.9.0-beta.1" have hyphens and digits.
std::optional<NameAndVersion> split_folder(std::string_view folder) {
  for (size_t at = folder.find('-', 1); at != std::string_view::npos; at = folder.find('-', at + 1)) {
    const std::string_view version = folder.substr(at + 1);
    const auto numbers = split(version.substr(0, version.find_first_of("-+")), '.');
    if (numbers.size() == 3 && std::ranges::all_of(numbers, is_digits))
      return NameAndVersion(folder.substr(0, at), version);
  }
  return std::nullopt;
}

// registry/src/INDEX/NAME-VERSION/..., Debian's registry/NAME-VERSION/..., or checkouts/NAME-HASH/COMMIT/...
std::optional<NameAndVersion> crate_in(std::string_view text) {
  constexpr size_t longest_path = 200, hash_size = 16;
  text = text.substr(0, longest_path);
  const size_t end = text.find(".rs");
  if (end == std::string_view::npos) return std::nullopt;
  std::string path(text.substr(0, end));
  if (!std::ranges::all_of(path, [](char c) { return c > ' ' && c < 0x7f; })) return std::nullopt;
  std::ranges::replace(path, '\\', '/');
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts.size() < 3) return std::nullopt;
  // With its paths trimmed, a build has registry/HASH/NAME-VERSION.
  const bool is_hash =
      parts[1].size() == hash_size && parts[1].find_first_not_of("0123456789abcdef") == std::string_view::npos;
  if (parts[0] == "registry" && is_hash && parts.size() > 3) return split_folder(parts[2]);
  if (parts[0] == "registry") return split_folder(parts[parts[1] == "src" && parts.size() > 4 ? 3 : 1]);
  const size_t hyphen = parts[1].rfind('-');
  if (parts[0] != "checkouts" || hyphen == std::string_view::npos || parts[1].size() - hyphen != hash_size + 1)
    return std::nullopt;
  return NameAndVersion(parts[1].substr(0, hyphen), "git " + std::string(parts[2]));
}

std::set<NameAndVersion> crates_in_paths(const Image& image) {
  std::set<NameAndVersion> crates;
  for (const Section& section : image.sections) {
    if (section.writable || (section.role != SectionRole::data && section.role != SectionRole::mixed)) continue;
    for (const std::string_view marker : {"registry", "checkouts"}) {
      for (Bytes rest = section.bytes; !(rest = from_first_match(rest, marker)).empty();
           rest = rest.subspan(marker.size())) {
        if (auto crate = crate_in(as_text(rest))) crates.insert(std::move(*crate));
      }
    }
  }
  return crates;
}

}  // namespace

void add_rust_crates(const Image& image, ProgramDetails& details) {
  const Bytes audit = audit_section(image);
  if (!audit.empty() && attempt(details.gaps, [&] { details.rust_crates = audited_crates(audit); })) return;
  const std::set<NameAndVersion> crates = crates_in_paths(image);
  if (crates.empty()) return;
  details.rust_crates.emplace();
  for (const auto& [name, version] : crates) details.rust_crates->push_back({name, version});
  details.rest_on(Confidence::inferred);
  details.limitations.emplace_back(
      "rust_crates are inferred from source paths; a crate that leaves none is not listed");
}

}  // namespace rea::native
