#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/observed.h"
#include "domain/answer.h"

namespace rea {

struct Digest {
  std::string sha256;
};
BOOST_DESCRIBE_STRUCT(Digest, (), (sha256))

struct Subject {
  std::string name;
  Digest digest;
  std::string format;
  Observed<std::string> architecture;
  std::string local_path;
};
BOOST_DESCRIBE_STRUCT(Subject, (), (name, digest, format, architecture, local_path))

struct ProviderIdentity {
  std::string id;
  std::string name;
  std::string version;
};
BOOST_DESCRIBE_STRUCT(ProviderIdentity, (), (id, name, version))

// Everything besides the subject's bytes and the question that a result depends on.
struct AnalysisProfile {
  ProviderIdentity provider;
  Json parameters;
  std::string digest;

  static AnalysisProfile of(ProviderIdentity provider, JsonObject parameters);
};
BOOST_DESCRIBE_STRUCT(AnalysisProfile, (), (provider, parameters, digest))

// What was asked, of whom, about what.
struct Question {
  std::string operation;
  JsonObject parameters;
  Observed<Subject> subject;
  ProviderIdentity provider;
  Observed<AnalysisProfile> profile;
  std::vector<std::string> links;

  // The same for two questions that must have the same answer.
  std::string key() const;
};

// One immutable record, named by the digest of its content. The subject's name and path are not content.
class Evidence {
 public:
  Evidence(const Question& question, Answer<Json> answer);
  // A record that was sealed before, by rea or by REA.
  explicit Evidence(Json record);
  // The same from outside the workspace. Throws `evidence_integrity_mismatch` unless it is whole and unaltered.
  static Evidence verified(Json record);

  std::string id() const { return std::string(text_of(record_.at("evidence_id"))); }
  const Json& record() const { return record_; }
  const JsonObject& data() const { return result().at("data").as_object(); }
  const Json& coverage() const { return result().at("coverage"); }
  std::string_view operation() const { return text_of(record_.at("operation")); }
  Question question() const;
  Grounds grounds() const;

  // Empty if it has no subject.
  std::string_view subject_sha256() const;
  // A comparison or a finding may be about several files.
  std::vector<std::string> subjects() const;
  bool concerns(std::string_view sha256) const;
  // About the workspace or the server, and so no support for any claim.
  bool is_bookkeeping() const;
  bool rests_on_supplied_file() const {
    return operation() == "supply_file" || member(data(), "rests_on_supplied_file") == true;
  }

  // The same bytes, met under another name.
  void rename_subject(const Subject& subject);

 private:
  const Json& result() const { return adapted_.is_null() ? record_.at("normalized_result") : adapted_; }

  Json record_;
  Json adapted_;  // REA's result, in our form
};

// "ev_" or "unk_", and 12 digits.
std::string short_id(std::string_view id);

}  // namespace rea
