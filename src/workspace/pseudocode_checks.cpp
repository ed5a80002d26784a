#include "workspace/pseudocode_checks.h"

#include <fmt/core.h>

namespace rea {
namespace {

std::string key_of(const Evidence& evidence) {
  return fmt::format("{} {} {}", evidence.subject_sha256(),
                     text_of(member(member(evidence.record(), "analysis_profile"), "digest")),
                     text_of(member(member(evidence.data(), "function"), "address")));
}

int weight_of(const Evidence& check) {
  const Json& verdict = member(check.data(), "verdict");
  return verdict == "differs" ? 2 : verdict == "agrees" ? 1 : 0;
}

}  // namespace

void note_pseudocode_check(Store& store, const Evidence& check) {
  store.transaction([&] {
    if (const auto known = find_pseudocode_check(store, check); !known || weight_of(*known) <= weight_of(check))
      store.query("INSERT OR REPLACE INTO pseudocode_checks VALUES (?, ?)", {key_of(check), check.id()});
  });
}

std::optional<Evidence> find_pseudocode_check(Store& store, const Evidence& about) {
  const auto rows = store.query("SELECT evidence_id FROM pseudocode_checks WHERE function = ?", {key_of(about)});
  return rows.empty() ? std::nullopt : store.find(rows[0][0]);
}

}  // namespace rea
