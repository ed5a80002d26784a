#pragma once

#include "session/reply.h"
#include "workspace/cache.h"
#include "workspace/store.h"

namespace rea {

// The lists at the top of a retained record's data. Those of a long record are cached in blocks, so that a page costs
// the same however many there are.
class RecordRows {
 public:
  // By any unique prefix of the id. Throws as Store::get does.
  RecordRows(Store& store, const Cache& cache, std::string_view prefix);

  // The record, whose lists may have been emptied.
  const Evidence& outline() const { return outline_; }
  uint64_t length(std::string_view list) const;
  const Json& row(std::string_view list, uint64_t index);

 private:
  Evidence read_outline();
  const Evidence& whole();
  std::string block_key(std::string_view list, uint64_t index) const;

  Store& store_;
  const Cache& cache_;
  std::string id_;
  std::optional<Evidence> whole_;
  JsonObject lengths_;
  std::map<std::string, Json> blocks_;  // by key
  Evidence outline_;
};

// As cut_page, for the whole data of a retained record.
Page cut_page(RecordRows& record, const std::optional<std::string>& cursor, Paging paging, Medium medium);

}  // namespace rea
