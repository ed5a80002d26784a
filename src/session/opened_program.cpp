#include "session/opened_program.h"

#include "base/reflect.h"
#include "workspace/registry.h"

namespace rea {

OpenedProgram::OpenedProgram(const Workshop& workshop, const ProgramOpening& opening, containers::Content content,
                             FileVersion origin, std::vector<FileVersion> debug_files, Progress progress)
    : workshop_(workshop),
      index_key_(opening.index_key),
      progress_(std::move(progress)),
      content_(std::move(content)),
      versions_(std::move(debug_files)) {
  ProgramInput input{content_.bytes, opening.load, {}, workshop.opening.setup, progress_};
  for (const FileVersion& file : versions_) input.debug_files.push_back(debug_files_.emplace_back(file).bytes());
  versions_.push_back(std::move(origin));
  auto program = open_program(workshop.opening.provider, input);
  if (auto* user = dynamic_cast<FindingsUser*>(program.get()))
    user->take_findings_from([this](const Annotations& annotations) { return open_findings(annotations); });
  program_ = std::move(program);
}

std::shared_ptr<Findings> OpenedProgram::open_findings(const Annotations& annotations) {
  std::string key = "findings " + index_key_ + json_digest(annotations.entries());
  const auto cached = workshop_.cache.read(key);
  auto findings = cached ? std::make_shared<Findings>(cached->bytes, cached->owner) : std::make_shared<Findings>();
  const std::lock_guard lock(keeping_);
  std::erase_if(findings_, [](const auto& row) { return row.second.expired(); });
  findings_.emplace_back(std::move(key), findings);
  return findings;
}

void OpenedProgram::keep_findings() {
  const std::lock_guard lock(keeping_);
  for (const auto& [key, held] : findings_) {
    const std::shared_ptr<Findings> findings = held.lock();
    const auto packed = findings != nullptr ? findings->pack_if_grown() : std::nullopt;
    if (!packed) continue;
    for (const FileVersion& version : versions_) version.require_current();
    workshop_.cache.write(key, *packed);
  }
}

std::unique_ptr<CodeModel> OpenedProgram::model(const JsonObject& annotations, unsigned jobs) {
  const auto make_index = [this, jobs](const Program& program, const Annotations& known) {
    return index_of(program, known, jobs);
  };
  return std::make_unique<CodeModel>(program_, Annotations::from_entries(annotations), make_index, jobs, progress_);
}

CodeIndex OpenedProgram::index_of(const Program& program, const Annotations& annotations, unsigned jobs) {
  std::string key = index_key_;
  for (const auto& [address, repair] : annotations.repairs()) key += hex(address) + json_text(to_json(repair));
  const std::lock_guard lock(indexing_);
  if (last_index_ && last_index_->first == key) return last_index_->second;
  return last_index_.emplace(key, cached_index(program, annotations, key, jobs)).second;
}

CodeIndex OpenedProgram::cached_index(const Program& program, const Annotations& annotations, const std::string& key,
                                      unsigned jobs) {
  if (const auto cached = workshop_.cache.read(key)) return {cached->bytes, cached->owner};
  CodeFacts facts = program.analyze(annotations, jobs, progress_);
  progress_("indexing references");
  const auto packed = std::make_shared<const std::vector<uint8_t>>(CodeIndex::pack(std::move(facts)));
  // An index of bytes that changed under it must never be kept under their digest.
  for (const FileVersion& version : versions_) version.require_current();
  if (!workshop_.opening.is_live) workshop_.cache.write(key, *packed);
  return {*packed, packed};
}

}  // namespace rea
