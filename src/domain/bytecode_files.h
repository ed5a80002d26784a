#pragma once

// How assemblies, DEX files and WebAssembly lie in a container.

#include "domain/members.h"

namespace rea {

// The files of an app have addresses from here up, clear of its scripts and its native libraries.
inline constexpr Address first_app_address{0x10000000};
// What the file of a Program starts with, if it is an app.
inline constexpr std::string_view app_pack_magic{"\0rea-app", 8};

inline bool holds_bytecode(const MemberFacts& program) {
  return program.is_assembly || program.kind == "dex" || program.kind == "wasm";
}
inline bool is_app(const Program& program) { return as_text(program.file()).starts_with(app_pack_magic); }

// With its last `/` or `!`.
std::string_view folder_of(std::string_view member);
// Where the APK or the module of a bundle starts that has this DEX file, manifest or resource table.
std::string_view package_root(std::string_view member);

// The runs of letters, digits and underscores.
std::vector<std::string> words_of(std::string_view text);
// Those that an assembly must declare if this names a member of its own: the member's, and its type's.
std::vector<std::string> declared_words_of(std::string_view name);

// As the other, but an obfuscated name may have a # anywhere, and so may stand for itself.
std::optional<std::pair<std::string, std::string>> split_member(const Listing& listing, std::string_view text);

}  // namespace rea
