#include <fmt/core.h>

#include "base/error.h"
#include "domain/edits.h"

namespace rea {

void check_form(const Edit& edit) {
  const auto refuse = [](const std::string& problem) {
    throw Error(ErrorCode::invalid_request, problem, std::string(edit_grammar));
  };
  JsonObject given = to_json(edit).as_object();
  // Models fill in false for what they do not mean.
  for (const std::string_view flag : {"undo", "define", "remove"}) {
    if (member(given, flag) == false) given.erase(flag);
  }
  if (given.empty()) refuse("it is empty");
  const std::string subject = edit.variable && edit.function ? "variable" : std::string(given.begin()->key());
  static const std::map<std::string, std::string_view> allowed{
      {"function", "function name prototype comment define remove no_return clear"},
      {"variable", "function variable name type clear"},
      {"address", "address name type comment targets clear"},
      {"declare", "declare"},
      {"undeclare", "undeclare"},
      {"carry_from", "carry_from"},
      {"undo", "undo"}};
  if (!allowed.contains(subject) || (edit.variable && !edit.function)) refuse("it names no function or address");
  const std::vector<std::string_view> keys = split(allowed.at(subject), ' ');
  for (const auto& part : given) {
    if (std::ranges::count(keys, std::string_view(part.key())) == 0)
      refuse(fmt::format("{} does not go with {}", std::string_view(part.key()), subject));
  }
  if (keys.size() > 1 && given.size() == (edit.variable ? 2 : 1)) refuse("it changes nothing");
  if (edit.remove == true && given.size() > 2) refuse("remove goes with function alone");
}

Error at_edit(const Error& error, uint64_t index) {
  JsonObject json = error.to_json();
  json["message"] = fmt::format("edits[{}]: {}; nothing was changed", index, error.message());
  return Error::from_json(json).with("index", index);
}

}  // namespace rea
