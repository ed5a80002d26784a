#include "containers/extraction.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace rea::containers {
namespace {

using Path = std::vector<std::string>;

// A full disk fails the whole. Anything else is the fault of one member's name.
[[noreturn]] void fail(std::string_view action) {
  if (errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == EFBIG)
    throw Error(ErrorCode::resource_constraint, with_errno("cannot write the output"),
                "Make room, or give another output.");
  throw damaged(with_errno(action));
}

Path path_of(std::string_view member) {
  Path path;
  for (const std::string_view name : split(member, '!')) {
    if (!path.empty()) path.back() += ".members";
    for (const std::string_view part : split(name, '/')) {
      if (part == "..") throw damaged("its name has .. in it");
      if (path.emplace_back(decoded_name(part)).contains('\0')) throw damaged("its name has a zero byte in it");
    }
  }
  return path;
}

// With `..` only at its start, a link goes up through real folders and then only down, or through other such links.
std::string contained_link(const MemberFacts& row) {
  std::string text = decoded_name(*row.link);
  const auto depth = std::ranges::count(row.member.substr(row.member.rfind('!') + 1), '/');
  ptrdiff_t climbs = text.starts_with('/') ? depth : 0;
  std::string rest;
  for (const std::string_view part : split(text, '/')) {
    if (part == ".." && (!rest.empty() || ++climbs > depth)) throw damaged("it is a link that may lead out");
    if (!part.empty() && part != "." && part != "..") rest.append(rest.empty() ? "" : "/").append(part);
  }
  if (text.contains('\0')) throw damaged("it is a link with a zero byte in it");
  if (!text.starts_with('/')) return text;
  std::string link;
  while (climbs-- > 0) link += "../";
  return link + (rest.empty() ? "." : rest);
}

class Extractor {
 public:
  Extractor(Tree& tree, std::string_view within, const std::filesystem::path& folder)
      : tree_(tree), within_(within), root_(open(folder.c_str(), O_DIRECTORY | O_CLOEXEC)) {
    if (!root_) throw Error(ErrorCode::invalid_request, with_errno("cannot open the output folder"));
  }

  ExtractedMember write(const MemberFacts& row) {
    ExtractedMember result{row.member, std::nullopt, row.problem};
    native::Gaps gaps;
    const bool is_written = native::attempt(gaps, [&] {
      if (!row.sha256) throw damaged(row.problem.value_or(fmt::format("it is a {}, and none is made", row.kind)));
      Path path = path_of(row.member);
      if (row.link) write_link(row, path);
      if (!row.link) write_file(row, path);
      result.path = valid_utf8(joined(path, "/"));
    });
    if (!is_written) result.problem = gaps.front();
    return result;
  }

 private:
  Descriptor parent_of(const Path& path) const {
    Descriptor folder(dup(root_.get()));
    for (const std::string& name : std::span(path).first(path.size() - 1)) {
      if (mkdirat(folder.get(), name.c_str(), 0777) != 0 && errno != EEXIST) fail("its folder cannot be made");
      const int next = openat(folder.get(), name.c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
      if (next < 0) fail("another member has the name of its folder");
      folder = Descriptor(next);
    }
    return folder;
  }

  void write_link(const MemberFacts& row, const Path& path) const {
    const std::string link = contained_link(row);
    if (symlinkat(link.c_str(), parent_of(path).get(), path.back().c_str()) != 0) fail("the link cannot be made");
  }

  void write_file(const MemberFacts& row, Path& path) const {
    constexpr int most_tries = 100;
    const Content content = tree_.read(member_path(within_, row.member));
    const Descriptor folder = parent_of(path);
    // Part of a file must not pass for the whole.
    const std::string name = path.back() + (content.damage ? ".damaged" : "");
    // The output may be on a file system that ignores case.
    for (int tries = 1;; ++tries) {
      path.back() = tries == 1 ? name : fmt::format("{}~{}", name, tries);
      const Descriptor file(openat(folder.get(), path.back().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                   row.is_executable ? 0777 : 0666));
      if (file && write_all(file.get(), as_text(content.bytes))) return;
      if (errno != EEXIST || tries == most_tries) fail("it cannot be written");
    }
  }

  Tree& tree_;
  std::string_view within_;
  Descriptor root_;
};

}  // namespace

std::vector<ExtractedMember> extract(Tree& tree, std::string_view within, std::span<const MemberFacts> members,
                                     const std::filesystem::path& folder) {
  Extractor extractor(tree, within, folder);
  std::vector<ExtractedMember> rows(members.size());
  // Links come last, so that a file keeps the folder that it needs.
  for (const bool links : {false, true}) {
    for (size_t index = 0; index < members.size(); ++index) {
      if (members[index].link.has_value() == links) rows[index] = extractor.write(members[index]);
    }
  }
  return rows;
}

}  // namespace rea::containers
