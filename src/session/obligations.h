#pragma once

// What a reimplementation must do, and whether the Evidence still shows that it does.

#include "session/session.h"

namespace rea {

struct Obligation {
  std::string name;
  std::optional<std::string> requirement;
  std::optional<std::string> target_sha256;  // if only Evidence about this file will do
  std::optional<Address> function;           // likewise
  std::optional<std::string> evidence_id;
};
BOOST_DESCRIBE_STRUCT(Obligation, (), (name, requirement, target_sha256, function, evidence_id))

// By the name of the ledger.
std::map<std::string, std::vector<Obligation>> obligation_ledgers(Store& store);

BOOST_DEFINE_ENUM_CLASS(ObligationStatus, closed, failed, open)

struct Standing {
  ObligationStatus status = ObligationStatus::open;
  std::optional<std::string> reason;
  std::vector<std::string> caveats;  // of the Evidence that closes it
};

// For one call: it reads each file once.
class ObligationAudit {
 public:
  ObligationAudit(Session& session, const Caller& caller) : session_(session), caller_(caller) {}

  // Throws `unsupported_claim` if this Evidence could never settle it.
  void require_fit(const Obligation& obligation, const Evidence& evidence) const;
  Standing standing_of(const Obligation& obligation);

 private:
  Standing by_replay(const Evidence& evidence);
  Standing by_comparison(const Evidence& evidence);
  const std::string& digest_now(const std::string& path, bool is_source);
  std::optional<std::string> refutation_of(const Evidence& evidence);

  Session& session_;
  const Caller& caller_;
  std::map<std::string, std::string> digests_;
};

}  // namespace rea
