#include "domain/member_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.h"

// Members are paired by their paths, less what differs between any two releases: the offset of a region, and the
// compression of an archive. The rest are paired by content, and then by a name that differs only in its numbers.

namespace rea {
namespace {

// The kind of a compressed archive ends in that of its stream, as "tar.xz" does.
bool is_compression(std::string_view kind) {
  const std::string_view stream = kind.substr(kind.rfind('.') + 1);
  return std::ranges::count(std::array{"gzip", "xz", "zstd", "lzma", "bzip2", "lz4"}, stream) != 0;
}

std::string without_compression(const std::string& name) {
  if (name.ends_with(".tgz") || name.ends_with(".txz")) return name.substr(0, name.rfind('.')) + ".tar";
  for (const std::string_view ending : {".gz", ".xz", ".zst", ".lzma", ".bz2", ".lz4"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

// "libx-#.so.#" for libx-2.1.so.4.
std::string without_versions(std::string_view path) {
  std::string plain;
  for (size_t at = 0; at < path.size(); ++at) {
    const bool is_digit = std::isdigit(static_cast<uint8_t>(path[at])) != 0;
    const bool joins = path[at] == '.' && at + 1 < path.size() && std::isdigit(static_cast<uint8_t>(path[at + 1])) != 0;
    if (!plain.ends_with('#') || (!is_digit && !joins)) plain += is_digit ? '#' : path[at];
  }
  return plain;
}

struct Side {
  explicit Side(const Listing& listing) : listing(listing), partners(listing.members.size()) {
    std::unordered_map<std::string_view, size_t> numbers;
    std::map<std::string, size_t> regions;
    if (listing.whole.problem) incomplete.insert("");
    for (const MemberFacts& row : listing.members) {
      const std::string outer = row.member.contains('!') ? roles[numbers.at(container_of(row.member))] : "";
      std::string name = row.member.substr(row.member.rfind('!') + 1);
      if (name.starts_with("@0x")) name = fmt::format("@{}{}", row.kind, regions[outer + row.kind]++);
      if (is_compression(row.kind)) name = without_compression(name);
      numbers[row.member] = roles.size();
      roles.push_back(member_path(outer, name));
      if (row.problem) incomplete.insert(roles.back());
    }
  }

  // Whether something at `role` could lie in a part that was not read.
  bool may_hide(std::string_view role) const {
    while (!role.empty()) {
      role = container_of(role);
      if (incomplete.contains(role)) return true;
    }
    return false;
  }

  const Listing& listing;
  std::vector<std::string> roles;
  std::set<std::string, std::less<>> incomplete;
  std::vector<std::optional<size_t>> partners;
};

// Pairs those with no partner that have one key: in order, or with `must_be_sole` only where there is no choice.
void pair_by(Side& left, Side& right, bool must_be_sole,
             const std::function<std::string(const Side&, size_t)>& key_of) {
  std::unordered_map<std::string, std::array<std::vector<size_t>, 2>> groups;
  for (const Side* side : {&left, &right}) {
    for (size_t row = 0; row < side->partners.size(); ++row) {
      if (!side->partners[row]) groups[key_of(*side, row)][side == &left ? 0 : 1].push_back(row);
    }
  }
  groups.erase("");
  for (const auto& [key, rows] : groups) {
    if (must_be_sole && (rows[0].size() != 1 || rows[1].size() != 1)) continue;
    for (size_t next = 0; next < std::min(rows[0].size(), rows[1].size()); ++next) {
      left.partners[rows[0][next]] = rows[1][next];
      right.partners[rows[1][next]] = rows[0][next];
    }
  }
}

std::string content_key(const Side& side, size_t number) {
  const MemberFacts& row = side.listing.members[number];
  return row.sha256 && row.size != 0 && !row.problem ? row.kind + *row.sha256 : "";
}

std::optional<std::string> other_difference(const MemberFacts& one, const MemberFacts& other) {
  if (one.link && other.link && one.link != other.link)
    return fmt::format("led to {}, now to {}", *one.link, *other.link);
  if (one.kind != other.kind) return "was " + one.kind;
  if (one.load && other.load && one.load->base != other.load->base) return "was loaded at " + hex(*one.load->base);
  if (one.setuid != other.setuid) return other.setuid ? "now setuid" : "no longer setuid";
  if (one.is_executable != other.is_executable) return other.is_executable ? "now executable" : "no longer executable";
  return std::nullopt;
}

MemberChange paired(const MemberFacts& one, const MemberFacts& other, bool has_moved) {
  MemberChange row{MemberStatus::unchanged, other.member, other.kind, one.size, other.size};
  if (one.member != other.member) row.left_member = one.member;
  row.left = &one;
  row.right = &other;
  const bool is_same = one.sha256.value_or("") == other.sha256.value_or("");
  const std::optional<std::string> problem = one.problem ? one.problem : other.problem;
  // A container that could not be opened still has its own bytes.
  const bool are_whole = one.sha256 && other.sha256 && one.role == MemberRole::container && other.role == one.role;
  row.note = problem ? problem : other_difference(one, other);
  if (problem && (is_same || !are_whole))
    row.status = MemberStatus::unknown;
  else if (!is_same || row.note)
    row.status = MemberStatus::changed;
  else if (has_moved)
    row.status = MemberStatus::moved;
  return row;
}

MemberChange unpaired(const MemberFacts& member, bool is_left, bool may_be_hidden) {
  MemberChange row{is_left ? MemberStatus::removed : MemberStatus::added, member.member, member.kind};
  (is_left ? row.left_size : row.right_size) = member.size;
  if (may_be_hidden) {
    row.status = MemberStatus::unknown;
    row.note = fmt::format("it may lie in what could not be read on the {}", is_left ? "right" : "left");
  }
  return row;
}

}  // namespace

std::vector<MemberChange> compare_members(const Listing& left, const Listing& right) {
  Side one(left), other(right);
  pair_by(one, other, false, [](const Side& side, size_t row) {
    const std::string& path = side.listing.members[row].member;
    return path.contains("@0x") ? "" : path;
  });
  pair_by(one, other, false, [](const Side& side, size_t row) { return side.roles[row]; });
  pair_by(one, other, false, [](const Side& side, size_t row) {
    const std::string content = content_key(side, row);
    return content.empty() ? "" : content + std::string(base_name(side.roles[row]));
  });
  pair_by(one, other, true, [](const Side& side, size_t row) { return without_versions(side.roles[row]); });
  pair_by(one, other, false, content_key);
  pair_by(one, other, true, [](const Side& side, size_t row) {
    const MemberFacts& member = side.listing.members[row];
    return member.role == MemberRole::program ? without_versions(base_name(member.member)) : "";
  });

  std::vector<MemberChange> rows;
  for (size_t row = 0; row < right.members.size(); ++row) {
    const std::optional<size_t> partner = other.partners[row];
    rows.push_back(partner ? paired(left.members[*partner], right.members[row],
                                    one.roles[*partner] != other.roles[row] &&
                                        left.members[*partner].member != right.members[row].member)
                           : unpaired(right.members[row], false, one.may_hide(other.roles[row])));
  }
  for (size_t row = 0; row < left.members.size(); ++row) {
    if (!one.partners[row]) rows.push_back(unpaired(left.members[row], true, other.may_hide(one.roles[row])));
  }
  std::erase_if(rows, [](const MemberChange& row) { return row.kind == "padding"; });
  std::ranges::stable_sort(rows, {}, &MemberChange::status);
  return rows;
}

}  // namespace rea
