#include <fmt/core.h>

#include "session/record_rows.h"
#include "session/session.h"

namespace rea {
namespace {

// The parent's data, with each list replaced by its length.
JsonObject summary_of(const JsonObject& data) {
  JsonObject summary;
  JsonObject rows;
  for (const auto& [name, value] : data)
    (value.is_array() ? rows : summary)[name] = value.is_array() ? Json(value.get_array().size()) : value;
  summary["rows"] = std::move(rows);
  return summary;
}

JsonObject part_of(const Evidence& parent, const std::string& view) {
  if (view == "summary") return summary_of(parent.data());
  if (view == "record") return {{"record", parent.record()}};
  if (const Json* part = parent.data().if_contains(view)) {
    JsonObject data{{view, *part}};
    // A facet that is null keeps its reason.
    if (const Json& facet = member(member(parent.data(), "facet_availability"), view); !facet.is_null()) {
      data["facet_availability"] = JsonObject{{view, facet}};
    }
    return data;
  }
  std::vector<std::string> views{"page", "summary", "record"};
  for (const auto& part : parent.data()) views.emplace_back(part.key());
  throw Error(ErrorCode::invalid_request, fmt::format("the record has no view {}", in_quotes(view)),
              "Give one of: " + joined(views, ", "));
}

// A view is as strong and as complete as its parent, less the rows that it leaves out.
Evidence view_record(const Evidence& parent, const std::string& view, const std::optional<std::string>& cursor,
                     const Page& page) {
  Question question = parent.question();
  const Json& viewed = member(question.parameters, "parent_operation");
  JsonObject parameters{{"parent_evidence_id", parent.id()},
                        {"parent_operation", viewed.is_null() ? Json(question.operation) : viewed},
                        {"view", view},
                        {"cursor", to_json(cursor)},
                        {"page", to_json(page.windows)}};
  if (const Json* subjects = question.parameters.if_contains("subjects")) parameters["subjects"] = *subjects;
  question.operation = "inspect_analysis_view";
  question.parameters = std::move(parameters);
  question.links = {parent.id()};
  Grounds grounds = parent.grounds();
  if (cursor || !page.windows.empty()) grounds.coverage.add_gap("this is one page of " + short_id(parent.id()));
  return {question, {std::move(grounds), page.data}};
}

struct InspectAnalysisView {
  std::string evidence_id;
  std::string view = "page";
  std::optional<std::string> cursor;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("evidence_id", evidence_id, "Id or unique prefix");
    parameters.optional("view", view, "page, summary, record, or one field of data");
    parameters.optional("cursor", cursor, "From next");
    paging.declare(parameters);
  }

  Reply retained(Session& session, const Evidence& parent, Page page) const {
    Evidence evidence = view_record(parent, view, cursor, page);
    session.store.retain(evidence);
    return {std::move(evidence), std::move(page)};
  }

  Reply run(Session& session, const Request& request) const {
    if (view == "page") {
      RecordRows record(session.store, session.cache, evidence_id);
      return retained(session, record.outline(), cut_page(record, cursor, paging, request.medium));
    }
    const Evidence parent = session.store.get(evidence_id);
    return retained(session, parent, cut_page(parent, part_of(parent, view), cursor, paging, request.medium));
  }
};

}  // namespace

Tool inspect_analysis_view_tool() {
  return session_tool<InspectAnalysisView, JsonObject>(
      {.name = "inspect_analysis_view",
       .description = "Read retained Evidence again with no new analysis: a page, a summary, one part or the record.",
       .manual = "A cursor is `LIST:OFFSET`, such as `assembly:200`, or several of those with commas. `summary` gives "
                 "the length of each list in `rows`. `record` gives all sixteen fields, unpaged. The target need not "
                 "exist any more. A view is Evidence itself, with `parent_evidence_id` in its parameters.",
       .example = "ev_3f9a1c0b7d2e --view summary"});
}

}  // namespace rea
