#include "session/target_path.h"

#include "base/text.h"
#include "domain/members.h"
#include "workspace/settings.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

// A folder may be a device's root, so its links are followed inside it.
std::optional<fs::path> file_in(const fs::path& folder, std::string_view name) {
  std::error_code problem;
  const std::optional<std::string> path = without_links(decoded_name(name), [&](const std::string& part) {
    const fs::path link = fs::read_symlink(folder / part, problem);
    return problem ? std::nullopt : std::optional(link.native());
  });
  return path && !path->contains('\0') && fs::exists(folder / *path, problem) ? std::optional(folder / *path)
                                                                              : std::nullopt;
}

}  // namespace

TargetPath TargetPath::parse(std::string_view target) {
  const std::string whole = user_path(target);
  std::error_code problem;
  size_t end = whole.size();
  while (end != std::string::npos && !fs::exists(whole.substr(0, end), problem)) end = whole.rfind('!', end - 1);
  end = std::min(end, whole.size());

  TargetPath path{.given = whole.substr(0, end)};
  path.file = fs::weakly_canonical(path.given, problem);
  if (problem) path.file = path.given;
  return end == whole.size() ? path : path.inside(std::string_view(whole).substr(end + 1));
}

TargetPath TargetPath::inside(std::string_view inner) const {
  TargetPath path = *this;
  for (const std::string_view spelled : split(inner, '!')) {
    const std::string name = encoded_name(decoded_name(spelled));
    path.given_member = member_path(path.given_member, name);
    std::error_code problem;
    const auto found =
        path.member.empty() && fs::is_directory(path.file, problem) ? file_in(path.file, name) : std::nullopt;
    if (found) path.file = *found;
    if (!found) path.member = member_path(path.member, name);
  }
  return path;
}

std::string TargetPath::canonical() const { return member_path(file.native(), member); }

std::string TargetPath::name() const {
  const bool ends_in_name = given.has_filename() && given.filename() != "." && given.filename() != "..";
  const fs::path named = ends_in_name ? given : (given / "").lexically_normal().parent_path();
  return member_path(named.has_filename() ? named.filename().native() : named.native(), given_member);
}

}  // namespace rea
