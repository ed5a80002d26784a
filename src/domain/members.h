#pragma once

// What a container holds. A member is named by its path in each container on the way, joined with `!`.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/observed.h"
#include "domain/coverage.h"
#include "domain/program.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(Integrity, matches, mismatch)

struct Member {
  std::string member;
  std::string kind;
  Observed<uint64_t> size;
  Observed<std::string> sha256;
  std::optional<std::string> architecture;
  std::optional<std::string> link;  // where it leads
  std::optional<bool> setuid;
  std::optional<uint64_t> entropy_percent;  // of 8 bits a byte, for a region of no known format
  std::optional<Integrity> integrity;       // against the digest that its container declares
  std::optional<std::string> note;
  std::optional<std::string> problem;  // why it, or what it holds, could not all be read
  std::optional<std::string> target;   // a record holds no path, so this is filled in when it is shown
};
BOOST_DESCRIBE_STRUCT(Member, (),
                      (member, kind, size, sha256, architecture, link, setuid, entropy_percent, integrity, note,
                       problem, target))

// A program may have members too, such as its resources.
BOOST_DEFINE_ENUM_CLASS(MemberRole, plain, program, container)

// All that must be known of a file or a member before it is analysed.
struct MemberFacts : Member {
  MemberRole role = MemberRole::plain;
  bool is_executable = false;
  bool is_script = false;                // a runtime would take it for JavaScript, or for a page with some
  bool is_assembly = false;              // of .NET
  std::optional<std::string> app;        // the name of the Android app that it is part of
  std::vector<std::string> debug_paths;  // as native::Identity has them
  std::optional<LoadOptions> load;       // as its container declares
  std::optional<std::string> guess;      // what was inferred of its processor or base
};
BOOST_DESCRIBE_STRUCT(MemberFacts, (Member),
                      (role, is_executable, is_script, is_assembly, app, debug_paths, load, guess))

// A joint program is made of many members: all the scripts of a container, or the DEX files, manifests and resource
// tables of one Android app. Its name is one that no member can have, and is never shown. An app's ends in a number.
inline constexpr std::string_view scripts_member = "#scripts", app_member = "#app";
inline bool is_joint(const Member& program) { return program.member.contains('#'); }
// Above the addresses of any usual add-on, so that an address alone tells the two apart.
inline constexpr Address first_script_address{0x1000000};

struct Listing {
  MemberFacts whole;
  std::vector<MemberFacts> members;  // each container before what it holds
  bool needs_unpacker = false;
  // The digest of a joint program is of the names and digests of its files.
  std::optional<MemberFacts> scripts;
  std::vector<MemberFacts> apps;

  Coverage coverage() const;
  // Each member that is a program and no part of an app, then the apps, then the scripts.
  std::vector<const MemberFacts*> programs() const;
  // Null if there is none of that name.
  const MemberFacts* joint(std::string_view name) const;
};
BOOST_DESCRIBE_STRUCT(Listing, (), (whole, members, needs_unpacker, scripts, apps))

// Those of the kind `pattern`, or whose name holds it, in any case.
std::vector<MemberFacts> members_matching(const Listing& listing, const std::optional<std::string>& pattern);

// It has the same bytes, and so the same answer.
struct CopiedMember {
  std::string member;
  std::string same_as;
};
BOOST_DESCRIBE_STRUCT(CopiedMember, (), (member, same_as))

struct ExtractedMember {
  std::string member;
  Observed<std::string> path;  // from the output folder; null if it was not written
  std::optional<std::string> problem;
};
BOOST_DESCRIBE_STRUCT(ExtractedMember, (), (member, path, problem))

// Percent-encodes `!`, `#`, `%`, `\`, controls and what is not UTF-8.
std::string encoded_name(std::string_view bytes);
std::string decoded_name(std::string_view name);

// "a!b" of "a" and "b". Either may be empty.
std::string member_path(std::string_view outer, std::string_view inner);
// What comes before the last `!`, and what follows the last `!` or `/`.
std::string_view container_of(std::string_view member);
std::string_view base_name(std::string_view member);

// The path with no link, `.` or `..` in it. A link cannot lead above the root, which an absolute one starts from.
// `link_at` gives where a link leads, or nothing for any other path. Nothing is given for a loop.
std::optional<std::string> without_links(std::string_view path,
                                         const std::function<std::optional<std::string>(const std::string&)>& link_at);

// The two parts of MEMBER#FUNCTION. The # of a C++ lambda's name is no such mark.
std::optional<std::pair<std::string, std::string>> split_member(std::string_view text);

// The member that `name` is, or is the end of: "httpd" or "sbin/httpd" for "@0x40!usr/sbin/httpd".
// Throws `target_unavailable` with near names, or `ambiguous`.
const MemberFacts& member_named(const Listing& listing, std::string_view name);
// Likewise, through a link, and through a compressed file or any other that holds one program alone.
const MemberFacts& program_named(const Listing& listing, std::string_view name);

// The member that a link leads to, or any other itself. Null if there is none. `find` looks up an exact name.
const MemberFacts* through_links(const MemberFacts& member,
                                 const std::function<const MemberFacts*(std::string_view)>& find);

}  // namespace rea
