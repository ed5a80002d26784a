#include "session/opened_source.h"

#include <fmt/core.h>

#include <unordered_map>

#include "base/digest.h"

#include "containers/documents/documents.h"
#include "containers/extraction.h"
#include "containers/scripts.h"

#include "containers/apps.h"
#include "domain/bytecode_files.h"
#include "native/load/identify.h"
#include "providers/builtin/builtin.h"
#include "providers/builtin/linkage.h"
#include "session/listing_text.h"
#include "session/remembered.h"

namespace rea {
namespace {

using containers::Content;

std::string content_key(const std::string& sha256) { return "member " + sha256; }

Content checked(Content content, const std::string& member, const std::string& digest) {
  if (sha256(content.bytes) != digest)
    throw Error(ErrorCode::artifact_changed, member + " changed while it was being read");
  return content;
}

}  // namespace

class OpenedSource::View final : public Artifact {
 public:
  View(OpenedSource& source, const ContainerTask& task)
      : source_(source), task_(task), listing_(source.list(task.member)) {
    for (const MemberOpening& program : task.programs) programs_[program.member] = &program;
  }

  const Listing& listing() const override { return *listing_; }

  HeldBytes read(const MemberFacts& member) const override {
    if (&member == &listing_->whole) {
      Content whole = task_.member.empty() && source_.is_folder_ ? Content() : source_.tree_.read(task_.member);
      return {whole.bytes, std::move(whole.owner)};
    }
    // An unpacker takes seconds, which the next worker is spared.
    Content content = listing_->needs_unpacker ? source_.keep(path_of(member), *member.sha256)
                                               : source_.read(path_of(member), *member.sha256);
    return {content.bytes, std::move(content.owner)};
  }

  std::shared_ptr<const CodeModel> open(const MemberFacts& program, unsigned jobs) const override {
    return source_.model(opening_of(program), jobs);
  }

  Linkage linkage(const MemberFacts& program) const override {
    if (holds_bytecode(program) && !program.is_assembly) return {};
    const MemberOpening& opening = opening_of(program);
    return remembered<Linkage>(source_.workshop_.cache, "linkage " + opening.index_key, [&] {
      const Content file = source_.keep(opening.member, opening.sha256);
      return program.is_assembly ? read_assembly_linkage(file.bytes) : read_linkage(file.bytes, opening.load);
    });
  }

  bool has_outside_names(const MemberFacts& program) const override {
    return !opening_of(program).annotations.empty() || !opening_of(program).debug_files.empty();
  }

  std::optional<std::vector<std::string>> lines(Coverage& coverage) const override {
    auto document = containers::read_document(listing_->whole.kind, [&] { return source_.tree_.read(task_.member); });
    if (!document) return std::nullopt;
    for (std::string& gap : document->gaps) coverage.add_gap(std::move(gap));
    return std::move(document->lines);
  }

  unsigned jobs() const override { return source_.workshop_.opening.jobs; }
  const Progress& progress() const override { return source_.workshop_.progress; }

 private:
  std::string path_of(const Member& member) const { return member_path(task_.member, member.member); }

  const MemberOpening& opening_of(const Member& program) const {
    const auto found = programs_.find(path_of(program));
    if (found != programs_.end() && found->second->sha256 == program.sha256) return *found->second;
    throw Error(ErrorCode::artifact_changed, program.member + " changed while it was being read");
  }

  OpenedSource& source_;
  const ContainerTask& task_;
  std::shared_ptr<const Listing> listing_;
  std::unordered_map<std::string_view, const MemberOpening*> programs_;
};

OpenedSource::OpenedSource(const Workshop& workshop, FileVersion root)
    : workshop_(workshop),
      root_(std::move(root)),
      is_folder_(std::filesystem::is_directory(root_.path)),
      tree_(root_, workshop.opening.unpacker) {}

MemberFacts OpenedSource::probe(const std::string& member, const LoadOptions& load) {
  const bool is_forced = (load.architecture || load.base) && !(member.empty() && is_folder_);
  MemberFacts facts = is_forced && member.empty() ? MemberFacts{{.size = root_.size}} : tree_.describe(member);
  if (facts.role != MemberRole::container && facts.sha256) keep(facts.member, *facts.sha256);
  if (!is_forced && facts.role == MemberRole::plain) {
    const Content content = facts.sha256 ? read(facts.member, *facts.sha256) : tree_.read(facts.member);
    containers::recognize_script(content.bytes, facts);
  }
  if (!is_forced) return facts;
  native::Identity identity = native::identify(tree_.read(facts.member).bytes, load);
  facts.role = MemberRole::program;
  facts.kind = std::move(identity.format);
  facts.architecture = identity.architecture.empty() ? std::nullopt : std::optional(identity.architecture);
  facts.debug_paths = std::move(identity.debug_paths);
  facts.guess = std::move(identity.guess);
  facts.load.reset();
  facts.is_assembly = false;
  return facts;
}

std::shared_ptr<const Listing> OpenedSource::list(const std::string& member) {
  const std::lock_guard lock(listing_);
  if (last_listing_.second == nullptr || last_listing_.first != member) {
    const std::string key = listing_key(workshop_.opening.key, member);
    const auto known = workshop_.cache.read(key);
    Listing listing =
        known ? parse_listing(as_text(known->bytes)) : tree_.list(member, workshop_.opening.jobs, workshop_.progress);
    if (!known) {
      root_.require_current();
      workshop_.cache.write(key, as_bytes(listing_text(listing)));
    }
    last_listing_ = {member, std::make_shared<const Listing>(std::move(listing))};
  }
  return last_listing_.second;
}

std::string OpenedSource::list_as_text(const std::string& member) {
  const std::shared_ptr<const Listing> listing = list(member);
  const auto known = workshop_.cache.read(listing_key(workshop_.opening.key, member));
  return known ? std::string(as_text(known->bytes)) : listing_text(*listing);
}

std::vector<ExtractedMember> OpenedSource::extract(const std::string& member, const std::optional<std::string>& pattern,
                                                   const std::filesystem::path& folder) {
  return containers::extract(tree_, member, members_matching(*list(member), pattern), folder);
}

std::optional<Content> OpenedSource::kept(const std::string& member, const std::string& sha256) const {
  if (member.empty()) return Content::of(root_);
  const auto value = is_file(member) ? std::nullopt : workshop_.cache.read(content_key(sha256));
  return value ? std::optional(Content{value->bytes, value->owner}) : std::nullopt;
}

Content OpenedSource::read(const std::string& member, const std::string& sha256) {
  const std::optional<Content> content = kept(member, sha256);
  return content ? *content : tree_.read(member);
}

// Reaching a member may take unpacking all that comes before it, so it is kept for the next worker.
Content OpenedSource::keep(const std::string& member, const std::string& sha256) {
  if (std::optional<Content> content = kept(member, sha256)) return std::move(*content);
  Content content = checked(tree_.read(member), member, sha256);
  if (!is_file(member)) workshop_.cache.write(content_key(sha256), content.bytes);
  return content;
}

Content OpenedSource::pack(const std::string& joint, const std::string& sha256) {
  const std::string container(container_of(joint));
  const std::string key = fmt::format("pack {} {}", builtin_provider().build_digest, sha256);
  if (const auto known = workshop_.cache.read(key)) return {known->bytes, known->owner};
  const std::shared_ptr<const Listing> listing = list(container);
  const MemberFacts* program = listing->joint(base_name(joint));
  if (program == nullptr || *program->sha256 != sha256)
    throw Error(ErrorCode::artifact_changed, "the members changed while they were being read");
  const bool is_of_scripts = program->member == scripts_member;
  workshop_.progress(is_of_scripts ? "reading scripts" : "reading the app");
  const auto read = [&](const MemberFacts& row) {
    return checked(tree_.read(member_path(container, row.member)), row.member, *row.sha256);
  };
  Content content =
      is_of_scripts ? containers::pack_scripts(*listing, read) : containers::pack_app(*listing, *program, read);
  workshop_.cache.write(key, content.bytes);
  return content;
}

std::unique_ptr<OpenedProgram> OpenedSource::open(const ProgramOpening& opening, std::vector<FileVersion> debug_files,
                                                  Progress progress) {
  if (opening.member.contains('#')) {
    return std::make_unique<OpenedProgram>(workshop_, opening, pack(opening.member, opening.sha256), root_,
                                           std::move(debug_files), workshop_.progress);
  }
  // The stamp is taken first, so that any change after the digest was checked shows.
  FileVersion origin =
      is_folder_ ? FileVersion::of(root_.path / decoded_name(split(opening.member, '!').front())) : root_;
  return std::make_unique<OpenedProgram>(workshop_, opening, keep(opening.member, opening.sha256), std::move(origin),
                                         std::move(debug_files), std::move(progress));
}

std::shared_ptr<const CodeModel> OpenedSource::model(const MemberOpening& opening, unsigned jobs) {
  struct Held {
    std::unique_ptr<OpenedProgram> program;
    std::unique_ptr<CodeModel> model;
  };
  std::vector<FileVersion> debug_files;
  for (size_t file = 0; file < opening.debug_files.size(); ++file)
    debug_files.emplace_back(FileVersion::of(decoded_name(opening.debug_files[file]))).stamp =
        opening.debug_stamps[file];
  const auto held = std::make_shared<Held>(open(opening, std::move(debug_files), [](std::string_view) {}));
  held->model = held->program->model(opening.annotations, jobs);
  return {held, held->model.get()};
}

std::unique_ptr<Artifact> OpenedSource::artifact(const ContainerTask& task) {
  return std::make_unique<View>(*this, task);
}

}  // namespace rea
