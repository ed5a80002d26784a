#include "containers/scripts.h"

#include <fmt/core.h>

#include <unordered_set>

#include "base/digest.h"
#include "base/text.h"
#include "domain/capture_kinds.h"
#include "domain/script_files.h"
#include "javascript/recognition.h"
#include "javascript/sources.h"

namespace rea::containers {
namespace {

using javascript::FileRole;

constexpr uint64_t mebibyte = 1 << 20, largest_file = 256 * mebibyte, largest_json = 256 << 10;

struct Chosen {
  const MemberFacts* row;
  FileRole role;
  std::string problem;
};

std::optional<FileRole> role_of(const MemberFacts& row) {
  const std::string name = lowercase(base_name(row.member));
  if (row.link) return std::nullopt;
  if (name.ends_with(".node") || name.ends_with(".wasm")) return FileRole::addon;
  if (row.role != MemberRole::plain) return std::nullopt;
  if (name.ends_with(".jsc")) return FileRole::bytecode;
  if (has_page_name(name)) return row.is_script || row.kind == "text" ? std::optional(FileRole::page) : std::nullopt;
  if (row.is_script) return FileRole::script;
  const bool is_manifest = name == "package.json" || name == "manifest.json";
  if (is_manifest || (name.ends_with(".json") && !row.problem && row.size.value_or(0) <= largest_json))
    return FileRole::json;
  const bool maps_no_code = name.ends_with(".css.map") || name.ends_with(".d.ts.map");
  return name.ends_with(".map") && !maps_no_code ? std::optional(FileRole::source_map) : std::nullopt;
}

std::vector<Chosen> chosen_files(const Listing& listing) {
  // Each has a limit of its own, so that maps and data cannot crowd out code.
  uint64_t code_left = 512 * mebibyte, maps_left = 256 * mebibyte, json_left = 64 * mebibyte;
  std::unordered_set<std::string_view> archived;
  for (const Member& row : listing.members) {
    if (row.note && row.note->starts_with("unpacked")) archived.insert(row.member);
  }
  std::vector<Chosen> files;
  for (const MemberFacts& row : listing.members) {
    const std::optional<FileRole> role = role_of(row);
    const std::string in_archive = role ? as_archived(row.member) : "";
    if (!role || (in_archive != row.member && archived.contains(in_archive))) continue;
    uint64_t& left = role == FileRole::json ? json_left : role == FileRole::source_map ? maps_left : code_left;
    const uint64_t size = role < FileRole::bytecode ? row.size.value_or(0) : 0;
    if (!row.sha256 || (row.problem && role != FileRole::addon)) {
      files.push_back({&row, FileRole::unread, row.problem.value_or("it is no regular file")});
    } else if (size > std::min(left, largest_file)) {
      files.push_back({&row, FileRole::unread,
                       size > largest_file ? "it passes the limit of 256 MiB for one file"
                                           : "it passes the limit on all files of its kind; name a smaller container"});
    } else {
      files.push_back({&row, *role});
      left -= size;
    }
  }
  return files;
}

}  // namespace

bool is_script(const MemberFacts& member, Bytes bytes) {
  if (member.link || member.role != MemberRole::plain) return false;
  const std::string name = lowercase(base_name(member.member));
  if (has_page_name(name)) return !member.sha256 || javascript::has_script_element(bytes);
  // Video streams and Qt's translations end in .ts too.
  if (name.ends_with("ts") && (!javascript::is_text(bytes) || has_at(bytes, 0, "<?xml"))) return false;
  const bool has_only_types = name.ends_with(".d.ts") || name.ends_with(".d.mts") || name.ends_with(".d.cts");
  if (name.ends_with(".jsc")) return !member.sha256 || javascript::is_bytecode(bytes);
  // React Native's, unless it was compiled for Hermes.
  if (name.ends_with(".android.bundle") || name.ends_with(".jsbundle")) return member.kind == "text";
  return (has_script_name(name) && !has_only_types) || javascript::has_runtime_line(bytes);
}

std::optional<MemberFacts> describe_scripts(const Listing& listing) {
  if (std::ranges::none_of(listing.members, &MemberFacts::is_script)) return std::nullopt;
  Sha256 digest;
  for (const auto& [row, role, problem] : chosen_files(listing)) {
    const std::string content = role == FileRole::addon ? "" : row->sha256.value_or("");
    digest.add(as_bytes(fmt::format("{}\t{}\t{}\n", row->member, content, problem)));
  }
  return MemberFacts{{.member = std::string(scripts_member), .kind = "javascript", .sha256 = digest.finish()},
                     MemberRole::program};
}

Content pack_scripts(const Listing& listing, const std::function<Content(const MemberFacts&)>& read) {
  Buffer pack;
  pack.append(as_bytes(javascript::pack_magic));
  for (auto [row, role, problem] : chosen_files(listing)) {
    const Content content = role < FileRole::bytecode ? read(*row) : Content();
    if (javascript::is_bytecode(content.bytes)) {
      role = FileRole::bytecode;
    } else if (!javascript::is_text(content.bytes)) {
      if (!row->is_script) continue;
      role = FileRole::unread;
      problem = "it is not text, and may be compressed or encrypted";
    }
    pack.append(as_bytes(javascript::packed(row->member, role, content.bytes, problem)));
  }
  return pack.finish();
}

void recognize_script(Bytes bytes, MemberFacts& facts) {
  if (is_capture_kind(facts.kind)) return;
  if (javascript::is_bytecode(bytes)) facts.kind = bytecode_kind;
  if (has_at(bytes, 0, javascript::pack_magic) || !javascript::is_source(bytes)) return;
  facts.kind = "javascript";
  facts.role = MemberRole::program;
}

}  // namespace rea::containers
