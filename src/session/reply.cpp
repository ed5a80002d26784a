#include "session/reply.h"
#include "domain/program.h"

namespace rea {
namespace {

constexpr int schema_version = 1;

struct SubjectBrief {
  std::string name;
  std::string sha256;
};
BOOST_DESCRIBE_STRUCT(SubjectBrief, (), (name, sha256))

struct ProviderBrief {
  std::string id;
  std::string version;
};
BOOST_DESCRIBE_STRUCT(ProviderBrief, (), (id, version))

struct Envelope {
  std::string tool;
  int schema_version = 0;
  std::string evidence_id;
  Observed<SubjectBrief> subject;
  ProviderBrief provider;
  Confidence confidence = Confidence::observed;
  Authority authority = Authority::shipped_artifact;
  Coverage coverage;
  std::vector<std::string> limitations;
  JsonObject data;
  std::optional<std::vector<Window>> page;
  Observed<ToolCall> next;
};
BOOST_DESCRIBE_STRUCT(Envelope, (),
                      (tool, schema_version, evidence_id, subject, provider, confidence, authority, coverage,
                       limitations, data, page, next))

// An address is hex only where code has addresses, so a schema that clients keep must not promise it.
void drop_patterns(Json& schema) {
  if (JsonObject* object = schema.if_object()) {
    if (text_of(member(*object, "pattern")) == hex_pattern) object->erase("pattern");
    for (auto& part : *object) drop_patterns(part.value());
  } else if (JsonArray* list = schema.if_array()) {
    for (Json& part : *list) drop_patterns(part);
  }
}

std::span<Json> rows_to_change(Json& data, std::string_view list) {
  Json* rows = data.as_object().if_contains(list);
  return rows != nullptr && rows->is_array() ? std::span(rows->get_array()) : std::span<Json>();
}

JsonObject* object_at(Json& json, std::string_view pointer) {
  std::error_code absent;
  Json* found = json.find_pointer(pointer, absent);
  return found != nullptr ? found->if_object() : nullptr;
}

// A record's data holds no path of this machine, so the calls that it suggests get theirs when they are shown.
void add_targets_to_calls(Json& data, const Evidence& evidence) {
  for (const auto& [list, pointer] :
       {std::pair("next_calls", "/arguments"), std::pair("residual_unknowns", "/probe/arguments")}) {
    for (Json& row : rows_to_change(data, list)) {
      if (JsonObject* arguments = object_at(row, pointer)) aim_at_subject(*arguments, evidence);
    }
  }
  // A run takes no `load`.
  if (JsonObject* arguments = object_at(data, "/runtime_probe/arguments"))
    (*arguments)["target"] = member(member(evidence.record(), "subject"), "local_path");
}

void add_targets_to_members(Json& data, const Subject& container) {
  for (Json& row : rows_to_change(data, "members")) {
    if (is_member_row(row))
      row.as_object()["target"] = container.local_path + '!' + std::string(text_of(row.at("member")));
  }
}

}  // namespace

void aim_at_subject(JsonObject& arguments, const Evidence& evidence) {
  arguments["target"] = member(member(evidence.record(), "subject"), "local_path");
  const Json& load = member(member(member(evidence.record(), "analysis_profile"), "parameters"), "load");
  if (!load.is_null() && load != to_json(LoadOptions())) arguments["load"] = load;
}

bool is_member_row(const Json& row) { return member(row, "member").is_string() && row.get_object().contains("sha256"); }

JsonObject reply_json(const Reply& reply) {
  const Question question = reply.evidence.question();
  Grounds grounds = reply.evidence.grounds();
  Envelope envelope{.tool = question.operation,
                    .schema_version = schema_version,
                    .evidence_id = reply.evidence.id(),
                    .provider = {question.provider.id, question.provider.version},
                    .confidence = grounds.confidence,
                    .authority = grounds.authority,
                    .coverage = std::move(grounds.coverage),
                    .limitations = std::move(grounds.limitations)};
  if (question.subject) envelope.subject = SubjectBrief{question.subject->name, question.subject->digest.sha256};
  if (!reply.page.windows.empty()) envelope.page = reply.page.windows;
  if (reply.page.next) envelope.next = *reply.page.next;
  JsonObject json = to_json(envelope).as_object();
  json["data"] = reply.page.data;
  add_targets_to_calls(json["data"], reply.evidence);
  if (question.subject) add_targets_to_members(json["data"], *question.subject);
  return json;
}

JsonObject reply_schema(JsonObject data_schema) {
  Json schema = schema_of<Envelope>();
  schema.at("properties").at("data") = std::move(data_schema);
  drop_patterns(schema);
  return std::move(schema.as_object());
}

}  // namespace rea
