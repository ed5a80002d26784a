#pragma once

#include "containers/tree.h"
#include "domain/artifact.h"
#include "session/opened_program.h"

namespace rea {

// A worker's file or folder, and its members. Threads may share it.
class OpenedSource {
 public:
  OpenedSource(const Workshop& workshop, FileVersion root);

  MemberFacts probe(const std::string& member, const LoadOptions& load);
  std::shared_ptr<const Listing> list(const std::string& member);
  std::string list_as_text(const std::string& member);
  std::vector<ExtractedMember> extract(const std::string& member, const std::optional<std::string>& pattern,
                                       const std::filesystem::path& folder);

  std::unique_ptr<OpenedProgram> open(const ProgramOpening& opening, std::vector<FileVersion> debug_files,
                                      Progress progress);
  std::shared_ptr<const CodeModel> model(const MemberOpening& opening, unsigned jobs);
  // It must not outlive the task.
  std::unique_ptr<Artifact> artifact(const ContainerTask& task);

 private:
  class View;

  bool is_file(const std::string& member) const { return is_folder_ && !member.contains('!'); }
  std::optional<containers::Content> kept(const std::string& member, const std::string& sha256) const;
  containers::Content read(const std::string& member, const std::string& sha256);
  containers::Content pack(const std::string& joint, const std::string& sha256);
  containers::Content keep(const std::string& member, const std::string& sha256);

  const Workshop& workshop_;
  const FileVersion root_;
  const bool is_folder_;
  containers::Tree tree_;
  std::mutex listing_;
  std::pair<std::string, std::shared_ptr<const Listing>> last_listing_;
};

}  // namespace rea
