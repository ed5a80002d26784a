#pragma once

// Which records a report shows, and what is highlighted in each. Gathering it retains no analysis.

#include "report/marks.h"
#include "session/session.h"

namespace rea::report {

struct Extent {
  std::optional<std::string> target;
  // With either of these, the report has only them and what they rest on.
  std::optional<std::vector<std::string>> functions, evidence_ids;
  std::optional<LoadOptions> load;

  bool is_narrowed() const { return functions || evidence_ids; }
};

struct Exhibit {
  Evidence evidence;
  Marks marks;
  size_t finding_number = 0;    // from 1, if it is one
  std::set<size_t> cited_by;    // findings
  std::set<size_t> related_to;  // findings that cite something about this function
  bool is_imported = false;
  bool is_retained = true;           // or else it was read for this report
  std::optional<Evidence> fuller;    // a dossier read again, with all its facets and addresses
  std::optional<std::string> check;  // the replay of a dossier's pseudocode
};

struct Citation {
  std::string evidence_id, quote;
  bool holds = false;
  std::vector<std::string> code;  // dossiers of the functions that the quote is about
};

struct Finding {
  std::string evidence_id;
  std::vector<Citation> citations;
};

// A result with its data left out.
struct Analysis {
  std::string evidence_id;
  Question question;
  Grounds grounds;
};

struct Selection {
  std::string title;
  bool is_narrowed = false;
  std::vector<Subject> subjects;
  std::vector<Finding> findings;
  std::vector<Unknown> unknowns;
  std::vector<JsonObject> ledgers;                               // as track_obligations gives them
  std::vector<std::pair<std::string, Annotations>> annotations;  // with the name of their file
  std::map<std::string, Exhibit> exhibits;                       // by id
  std::vector<std::string> order;                                // of those
  std::map<std::string, std::string> dossiers;                   // by file and function
  std::map<std::string, std::string> wholes;                     // the id of the result that each page is cut from
  std::vector<Analysis> analyses;                                // the latest first
  std::set<std::string> omissions;                               // sentences

  const Exhibit* find(const std::string& id) const;
  const Subject* subject_with(std::string_view sha256) const;
  // Empty if the report has no dossier of it.
  std::string dossier_of(const Evidence& about, Address function) const;
};

Selection select(Session& session, const Extent& extent, const Caller& caller);

}  // namespace rea::report
