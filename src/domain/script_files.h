#pragma once

// How the files of a JavaScript program are named.

#include "domain/members.h"

namespace rea {

// Of a target that is V8's compiled form of a script.
inline constexpr std::string_view bytecode_kind = "v8-bytecode";

bool has_page_name(std::string_view name);
// A page has one too.
bool has_script_name(std::string_view name);
inline bool is_scripts(const Member& program) { return program.member.ends_with(scripts_member); }

// "app.asar!x.node" for "app.asar.unpacked/x.node". Any other name is its own.
std::string as_archived(std::string_view member);
// Whole parts of it, whether ! or / stands between them.
bool is_end_of_path(std::string_view member, std::string_view end);

// "main.js" and "12:5" of "main.js:12:5". Either may be empty.
std::pair<std::string_view, std::string_view> split_position(std::string_view text);
// Whether `file`, which may have a position after it, is among the scripts. One that has the name of a script and is
// no member may be known to a source map.
bool names_a_script(const Listing& listing, std::string_view file);

}  // namespace rea
