#include "workspace/replay_log.h"

#include <fmt/core.h>

namespace rea {
namespace {

std::string_view function_of(const Evidence& evidence) {
  return text_of(member(member(evidence.data(), "function"), "address"));
}

std::string check_key(const Evidence& evidence) {
  return fmt::format("{} {} {}", evidence.subject_sha256(),
                     text_of(member(member(evidence.record(), "analysis_profile"), "digest")), function_of(evidence));
}

std::pair<int, uint64_t> strength_of(const Evidence& check) {
  const Json& verdict = member(check.data(), "verdict");
  return {verdict == "differs" ? 2 : verdict == "agrees" ? 1 : 0, check.data().at("cases").to_number<uint64_t>()};
}

}  // namespace

void note_replay(Store& store, const Evidence& replay) {
  store.transaction([&] {
    if (member(replay.data(), "checked") == "pseudocode") {
      if (const auto known = find_pseudocode_check(store, replay); !known || strength_of(*known) < strength_of(replay))
        store.query("INSERT OR REPLACE INTO pseudocode_checks VALUES (?, ?)", {check_key(replay), replay.id()});
    } else if (member(replay.data(), "verdict") == "differs") {
      store.query("INSERT OR IGNORE INTO refutations VALUES (?, ?, ?)",
                  {replay.subject_sha256(), function_of(replay), replay.id()});
      store.keep(replay.id());
    }
  });
}

std::optional<Evidence> find_pseudocode_check(Store& store, const Evidence& about) {
  const auto rows = store.query("SELECT evidence_id FROM pseudocode_checks WHERE function = ?", {check_key(about)});
  return rows.empty() ? std::nullopt : store.find(rows[0][0]);
}

std::vector<Evidence> find_refutations(Store& store, std::string_view subject_sha256, Address function, uint64_t most) {
  std::vector<Evidence> found;
  for (const Database::Row& row :
       store.query("SELECT evidence_id FROM refutations WHERE subject = ? AND function = ? ORDER BY rowid DESC LIMIT ?",
                   {subject_sha256, hex(function), most})) {
    if (std::optional<Evidence> record = store.find(row[0])) found.push_back(std::move(*record));
  }
  return found;
}

}  // namespace rea
