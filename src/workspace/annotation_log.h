#pragma once

#include "workspace/store.h"

namespace rea {

// Each target's annotations, as the entries that each batch changed. Nothing is ever overwritten.
class AnnotationLog {
 public:
  explicit AnnotationLog(Store& store) : store_(store) {}

  struct Revision {
    std::string subject;  // the SHA-256 of the target, and its base where `load` gave one
    uint64_t number = 0;  // zero before the first batch
    std::string digest;   // of all the entries; empty if there are none
    uint64_t undone_to = 0;
  };

  Revision latest(const std::string& subject);
  // The one before the first batch, if none has this digest.
  Revision with_digest(const std::string& subject, std::string_view digest);
  // As Annotations::entries has them.
  JsonObject entries(const Revision& revision);
  std::vector<std::string> subjects();
  // It grows with each batch for any target.
  std::string batch_count();

  // Nothing if `base` is no longer the latest. With no changes there is no new revision.
  std::optional<Revision> commit(const Revision& base, const JsonObject& changes, bool undoes = false);
  // What an undo goes back to. Throws if no batch stands.
  Revision before(const Revision& revision);

 private:
  Revision numbered(const std::string& subject, uint64_t number);
  Revision append(const Revision& base, const JsonObject& changes, uint64_t undone_to);

  Store& store_;
};

}  // namespace rea
