#include "report/rereader.h"

#include "session/container.h"
#include "tools/catalogue.h"

namespace rea::report {

Target Rereader::target_of(const Evidence& record, Annotated when) {
  const Question question = record.question();
  if (!question.subject) throw Error(ErrorCode::target_unavailable, "the record names no file");
  const std::string& digest = question.subject->digest.sha256;
  const Json profile = question.profile ? question.profile->parameters : Json();
  const JsonObject given{{"provider", "builtin"}, {"sha256", digest}, {"load", member(profile, "load")}};
  Target target = session_.resolve(
      TargetPath::parse(paths_.try_emplace(digest, question.subject->local_path).first->second),
      arguments_from<TargetOptions>(checked_arguments(parameters_of<TargetOptions>(), given)), caller_);
  if (member(profile, "scripts").is_string()) target = scripts_of(session_, target, caller_);
  if (const Json& app = member(profile, "app"); app.is_string())
    target = app_of(session_, target, text_of(app), caller_);
  if (when == Annotated::then)
    target.set_annotations(
        session_.annotations.with_digest(target.annotations.subject, text_of(member(profile, "annotations"))));
  return target;
}

Evidence Rereader::ask(const Target& target, std::string_view name, JsonObject arguments) {
  const Tool& tool = *find_tool(name);
  arguments["target"] = target.subject.name;
  const JsonObject question = question_in(checked_arguments(tool.parameters, arguments));
  Answer<Json> answer = session_.ask_tool(target, tool, question, caller_);
  declare_caveats(target, answer);
  return {Session::question(name, question, &target), std::move(answer)};
}

Evidence Rereader::dossier(const Target& target, std::string_view function) {
  return ask(target, "analyze_function", {{"function", function}, {"addresses", true}});
}

}  // namespace rea::report
