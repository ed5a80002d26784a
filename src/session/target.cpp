#include "session/target.h"

#include <algorithm>

#include "domain/artifact.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

std::string substituted(std::string text, std::string_view placeholder, const std::string& value) {
  for (size_t at = text.find(placeholder); at != std::string::npos; at = text.find(placeholder, at + value.size())) {
    text.replace(at, placeholder.size(), value);
  }
  return text;
}

}  // namespace

std::vector<FileVersion> find_debug_files(const TargetPath& path, std::span<const std::string> debug_paths) {
  std::vector<FileVersion> found;
  const fs::path folder = path.file.parent_path();
  for (const std::string& pattern : debug_paths) {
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
  declare_doubts(target.facts, grounds);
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
