#include "domain/members.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/reflect.h"
#include "base/text.h"

namespace rea {
namespace {

bool ends_with_path(std::string_view path, std::string_view end) {
  return path == end || (path.ends_with(end) && path[path.size() - end.size() - 1] == '/');
}

// Containers on the way may be left out of the name too.
bool is_short_for(std::string_view member, std::span<const std::string_view> wanted) {
  if (!member.ends_with(wanted.back())) return false;
  const std::vector<std::string_view> parts = split(member, '!');
  if (!ends_with_path(parts.back(), wanted.back())) return false;
  size_t matched = 0;
  for (const std::string_view part : std::span(parts).first(parts.size() - 1)) {
    if (matched + 1 < wanted.size() && ends_with_path(part, wanted[matched])) ++matched;
  }
  return matched + 1 == wanted.size();
}

[[noreturn]] void fail_missing(const Listing& listing, std::string_view name) {
  const std::string folder = std::string(name) + (name.ends_with('/') ? "" : "/");
  if (std::ranges::any_of(listing.members, [&](const Member& row) {
        return row.member.starts_with(folder) || row.member.contains('!' + folder);
      })) {
    throw Error(ErrorCode::target_unavailable, in_quotes(name) + " is a folder inside a container, and so no member",
                "Give it as the pattern of inspect_artifact or extract_artifact.");
  }
  std::vector<std::string_view> names;
  names.reserve(listing.members.size());
  for (const Member& row : listing.members) names.push_back(base_name(row.member));
  std::vector<std::string> near = near_names(base_name(name), names);
  for (std::string& spelled : near) spelled = listing.members[std::ranges::find(names, spelled) - names.begin()].member;
  constexpr size_t few = 5;
  if (near.empty() && names.size() <= few) {
    for (const Member& row : listing.members) near.push_back(row.member);
  }
  const std::vector<std::string> gaps = listing.coverage().gaps;
  throw Error(ErrorCode::target_unavailable,
              fmt::format("there is no member {}{}", in_quotes(name),
                          gaps.empty() ? "" : " among those that could be read; " + gaps.front()),
              names.empty()  ? "It holds no members: name the file alone."
              : near.empty() ? "inspect_artifact lists the members."
                             : "Perhaps one of: " + joined(near, ", "));
}

[[noreturn]] void fail_ambiguous(std::span<const MemberFacts* const> rows, std::string message) {
  constexpr size_t most_candidates = 20;
  std::vector<std::string> candidates;
  for (const Member* row : rows.first(std::min(rows.size(), most_candidates))) candidates.push_back(row->member);
  throw Error(ErrorCode::ambiguous, std::move(message), "Give more of the path.")
      .with("candidates", to_json(candidates));
}

}  // namespace

Coverage Listing::coverage() const {
  constexpr size_t most_named = 3;
  Coverage coverage;
  coverage.add_scope({"members"});
  if (whole.problem) coverage.add_gap(*whole.problem);
  size_t count = 0;
  for (const Member& row : members) {
    if (row.problem && ++count <= most_named) coverage.add_gap(row.member + ": " + *row.problem);
  }
  if (count > most_named) coverage.add_gap(counted(count - most_named, "more member") + " could not all be read");
  return coverage;
}

std::vector<const MemberFacts*> Listing::programs() const {
  std::vector<const MemberFacts*> found;
  for (const MemberFacts& row : members) {
    if (row.role == MemberRole::program && !row.app) found.push_back(&row);
  }
  for (const MemberFacts& app : apps) found.push_back(&app);
  if (scripts) found.push_back(&*scripts);
  return found;
}

const MemberFacts* Listing::joint(std::string_view name) const {
  if (name == scripts_member) return scripts ? &*scripts : nullptr;
  const auto app = std::ranges::find(apps, name, &Member::member);
  return app != apps.end() ? &*app : nullptr;
}

std::string encoded_name(std::string_view bytes) {
  const auto is_plain = [](char letter) { return letter > '%' && letter <= '~' && letter != '\\'; };
  if (std::ranges::all_of(bytes, is_plain)) return std::string(bytes);
  std::string name;
  while (!bytes.empty()) {
    const CodePoint point = first_code_point(bytes);
    const std::string_view part = bytes.substr(0, std::max<size_t>(point.length, 1));
    if (point.length != 0 && !is_invisible(point.value) && !std::string_view("!#%\\").contains(part)) {
      name += part;
    } else {
      for (const uint8_t byte : as_bytes(part)) name += fmt::format("%{:02X}", byte);
    }
    bytes.remove_prefix(part.size());
  }
  return name;
}

std::string decoded_name(std::string_view name) {
  std::string bytes;
  for (size_t at = 0; at < name.size(); ++at) {
    const auto byte =
        name[at] == '%' && at + 2 < name.size() ? parse_unsigned(name.substr(at + 1, 2), 16) : std::nullopt;
    bytes += byte ? static_cast<char>(*byte) : name[at];
    if (byte) at += 2;
  }
  return bytes;
}

std::string member_path(std::string_view outer, std::string_view inner) {
  return fmt::format("{}{}{}", outer, outer.empty() || inner.empty() ? "" : "!", inner);
}

std::string_view container_of(std::string_view member) {
  return member.substr(0, member.contains('!') ? member.rfind('!') : 0);
}

std::string_view base_name(std::string_view member) { return member.substr(member.find_last_of("!/") + 1); }

std::optional<std::string> without_links(std::string_view path,
                                         const std::function<std::optional<std::string>(const std::string&)>& link_at) {
  constexpr int most_links = 40;
  std::vector<std::string> pending;
  const auto push = [&](std::string_view more) {
    const std::vector<std::string_view> parts = split(more, '/');
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  std::string reached;
  for (int links = 0; !pending.empty();) {
    const std::string part = std::move(pending.back());
    pending.pop_back();
    if (part == "..") reached.erase(reached.contains('/') ? reached.rfind('/') : 0);
    if (part.empty() || part == "." || part == "..") continue;
    std::string next = reached.empty() ? part : fmt::format("{}/{}", reached, part);
    if (const std::optional<std::string> link = link_at(next)) {
      if (++links > most_links) return std::nullopt;
      if (link->starts_with('/')) reached.clear();
      push(*link);
    } else {
      reached = std::move(next);
    }
  }
  return reached;
}

std::vector<MemberFacts> members_matching(const Listing& listing, const std::optional<std::string>& pattern) {
  const std::string wanted = lowercase(pattern.value_or(""));
  std::vector<MemberFacts> rows;
  std::ranges::copy_if(listing.members, std::back_inserter(rows),
                       [&](const Member& row) { return row.kind == wanted || lowercase(row.member).contains(wanted); });
  return rows;
}

std::optional<std::pair<std::string, std::string>> split_member(std::string_view text) {
  // Nor is that of a private method, as in Store.#load.
  const size_t mark = text.find('#');
  const auto count = [&](char brace) { return std::ranges::count(text.substr(0, mark), brace); };
  if (mark == 0 || mark == std::string_view::npos || text[mark - 1] == '.' || count('{') > count('}'))
    return std::nullopt;
  return std::pair(std::string(text.substr(0, mark)), std::string(text.substr(mark + 1)));
}

const MemberFacts& member_named(const Listing& listing, std::string_view name) {
  const std::vector<std::string_view> wanted = split(name, '!');
  std::vector<const MemberFacts*> rows;
  for (const MemberFacts& row : listing.members) {
    if (row.member == name) return row;
    if (!name.empty() && is_short_for(row.member, wanted)) rows.push_back(&row);
  }
  if (rows.empty()) fail_missing(listing, name);
  // The daemon is meant, and not its start-up script of the same name.
  const auto is_other = [](const MemberFacts* row) { return row->role != MemberRole::program; };
  if (!std::ranges::all_of(rows, is_other)) std::erase_if(rows, is_other);
  const auto is_same = [&](const Member* row) {
    return row->sha256 && row->sha256.value() == rows[0]->sha256.value_or("");
  };
  if (rows.size() == 1 || std::ranges::all_of(rows, is_same)) return *rows[0];
  fail_ambiguous(rows, fmt::format("{} members are named {}", rows.size(), in_quotes(name)));
}

const MemberFacts* through_links(const MemberFacts& member,
                                 const std::function<const MemberFacts*(std::string_view)>& find) {
  if (!member.link) return &member;
  const std::string_view path = member.member, outer = container_of(path);
  const auto own = without_links(path.substr(path.rfind('!') + 1), [&](const std::string& part) {
    const MemberFacts* row = find(member_path(outer, part));
    return row != nullptr ? row->link : std::nullopt;
  });
  return own ? find(member_path(outer, *own)) : nullptr;
}

const MemberFacts& program_named(const Listing& listing, std::string_view name) {
  const MemberFacts& named = member_named(listing, name);
  const MemberFacts* row = through_links(named, [&](std::string_view path) {
    const auto found = std::ranges::find(listing.members, path, &Member::member);
    return found != listing.members.end() ? &*found : nullptr;
  });
  if (row == nullptr)
    throw Error(ErrorCode::target_unavailable,
                fmt::format("{} is a link to {}, which is no member", named.member, *named.link));
  if (row->role == MemberRole::program) return *row;
  std::vector<const MemberFacts*> inside;
  for (const MemberFacts& other : listing.members) {
    if (other.role == MemberRole::program && other.member.starts_with(row->member + '!')) inside.push_back(&other);
  }
  if (inside.size() == 1) return *inside[0];
  if (!inside.empty()) fail_ambiguous(inside, fmt::format("{} holds {} programs", row->member, inside.size()));
  throw Error(
      ErrorCode::unsupported_target,
      fmt::format("{} is {}, and no program{}", row->member, row->kind, row->problem ? ": " + *row->problem : ""),
      "Name it as TARGET!MEMBER to read it, with load if it is raw code.");
}

}  // namespace rea
