#include "workspace/snapshot.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.h"
#include "base/file.h"

namespace rea {

Snapshot::Snapshot(std::filesystem::path path) : path_(std::move(path)) { load(); }

void Snapshot::load() {
  stamp_ = current_stamp(path_);
  bundle_ = stamp_ && FileVersion::of(path_).size != 0 ? Bundle::read(path_) : Bundle();
  if (!bundle_.is_own)
    throw Error(ErrorCode::invalid_request, path_.string() + " is a bundle of REA's",
                "Import it, and give another file as the snapshot.");
}

std::optional<Evidence> Snapshot::find(const Question& question) const {
  const std::lock_guard lock(mutex_);
  const std::string key = question.key();
  for (const auto& [id, evidence] : bundle_.records) {
    if (evidence.operation() == question.operation && evidence.question().key() == key) return evidence;
  }
  return std::nullopt;
}

void Snapshot::add(const Evidence& evidence) {
  const std::lock_guard lock(mutex_);
  // The file is replaced at each write, so it is its folder that writers queue on.
  const Descriptor folder(open(path_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  flock(folder.get(), LOCK_EX);
  // Another process may have added to it while this one was at work.
  if (current_stamp(path_) != stamp_) load();
  if (!bundle_.records.emplace(evidence.id(), evidence).second) return;
  BundleWriter writer(path_, true);
  for (const auto& [id, record] : bundle_.records) writer.add(record);
  writer.finish(bundle_);
  stamp_ = current_stamp(path_);
}

}  // namespace rea
