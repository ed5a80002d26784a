#include "session/target.h"

#include <algorithm>

#include "base/error.h"
#include "workspace/settings.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte =
        text[at] == '%' && at + 2 < text.size() ? parse_unsigned(text.substr(at + 1, 2), 16) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return plain;
}

std::string with_members(std::string text, const std::vector<std::string>& members) {
  for (const std::string& name : members) text += '!' + name;
  return text;
}

std::string substituted(std::string text, std::string_view placeholder, const std::string& value) {
  for (size_t at = text.find(placeholder); at != std::string::npos; at = text.find(placeholder, at + value.size())) {
    text.replace(at, placeholder.size(), value);
  }
  return text;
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
  if (end < whole.size()) {
    for (const std::string_view name : split(std::string_view(whole).substr(end + 1), '!')) {
      path.members.push_back(percent_decoded(name));
    }
  }
  return path;
}

std::string TargetPath::canonical() const { return with_members(file, members); }
std::string TargetPath::name() const { return with_members(given.filename(), members); }

std::vector<FileVersion> find_debug_files(const TargetPath& path, const Probe& probe) {
  std::vector<FileVersion> found;
  const fs::path folder = path.file.parent_path();
  for (const std::string& pattern : probe.debug_paths) {
    const fs::path candidate =
        folder / substituted(substituted(pattern, "{name}", path.file.filename()), "{folder}", folder);
    std::error_code problem;
    if (!fs::is_regular_file(candidate, problem) || fs::equivalent(candidate, path.file, problem)) continue;
    FileVersion version = FileVersion::of(candidate);
    if (std::ranges::count(found, version.stamp, &FileVersion::stamp) == 0) found.push_back(std::move(version));
  }
  return found;
}

void declare_caveats(const Target& target, Grounds& grounds) {
  if (target.lacks_debug_file) grounds.coverage.add_gap("a debug file is unreadable or over 4 GiB, and was not used");
  for (const std::string& limitation : target.provider.limitations) {
    if (std::ranges::count(grounds.limitations, limitation) == 0) grounds.limitations.push_back(limitation);
  }
}

void Target::set_annotations(AnnotationLog::Revision revision) {
  annotations = std::move(revision);
  JsonObject parameters = profile.parameters.as_object();
  parameters["annotations"] = annotations.digest.empty() ? Json() : Json(annotations.digest);
  profile = AnalysisProfile::of(profile.provider, std::move(parameters));
}

}  // namespace rea
