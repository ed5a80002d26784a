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
  for (const auto& [list, path] :
       {std::pair("next_calls", "/arguments"), std::pair("residual_unknowns", "/probe/arguments")}) {
    Json* rows = json["data"].as_object().if_contains(list);
    for (Json& row : rows != nullptr && rows->is_array() ? std::span(rows->get_array()) : std::span<Json>()) {
      std::error_code absent;
      if (Json* arguments = row.find_pointer(path, absent); arguments != nullptr && arguments->is_object())
        aim_at_subject(arguments->get_object(), reply.evidence);
    }
  }
  std::error_code no_probe;
  if (Json* arguments = json["data"].find_pointer("/runtime_probe/arguments", no_probe);
      arguments != nullptr && arguments->is_object())
    arguments->get_object()["target"] = member(member(reply.evidence.record(), "subject"), "local_path");
  if (Json* rows = json["data"].as_object().if_contains("members");
      rows != nullptr && rows->is_array() && question.subject) {
    for (Json& row : rows->get_array()) {
      if (is_member_row(row))
        row.as_object()["target"] = question.subject->local_path + '!' + std::string(text_of(row.at("member")));
    }
  }
  return json;
}

JsonObject reply_schema(JsonObject data_schema) {
  Json schema = schema_of<Envelope>();
  schema.at("properties").at("data") = std::move(data_schema);
  drop_patterns(schema);
  return std::move(schema.as_object());
}

}  // namespace rea
