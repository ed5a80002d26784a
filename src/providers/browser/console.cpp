#include "providers/browser/console.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rea::browser {
namespace {

constexpr size_t most_messages = 1000, longest_kept = 4000, longest_shown = 1000;
// Then the events themselves are stopped, or they would hold up every reply.
constexpr size_t most_seen = 5000;

// Spelled as JSON, so that a secret in it is known by its key.
std::string preview_text(const Json& preview) {
  const bool is_list = member(preview, "subtype") == "array";
  std::vector<std::string> parts;
  for (const Json& property : rows_of(member(preview, "properties"))) {
    const Json& value = member(property, "value");
    parts.push_back((is_list ? "" : json_text(member(property, "name")) + ':') +
                    (member(property, "type") == "string" ? json_text(value) : string_of(value)));
  }
  if (member(preview, "overflow") == true) parts.emplace_back("…");
  return (is_list ? '[' : '{') + joined(parts, ",") + (is_list ? ']' : '}');
}

std::string object_text(const Json& object) {
  const Json& value = member(object, "value");
  const Json& subtype = member(object, "subtype");
  if (value.is_string()) return shortened(text_of(value), longest_kept);
  if (member(object, "preview").is_object() && (subtype.is_null() || subtype == "array"))
    return preview_text(member(object, "preview"));
  if (const std::string_view description = text_of(member(object, "description")); !description.empty())
    return shortened(description.substr(0, description.find("\n    at ")), longest_kept);
  return member(object, "type") == "undefined" ? "undefined" : json_text(value);
}

}  // namespace

std::string exception_text(const Json& details) {
  const Json& thrown = member(details, "exception");
  return thrown.is_object() ? object_text(thrown) : string_of(member(details, "text"));
}

void Console::take(const Event& event, uint64_t step) {
  if (event.method == "Runtime.consoleAPICalled") {
    std::string text;
    for (const Json& argument : rows_of(event["args"])) {
      if (text.size() < longest_kept) text += (text.empty() ? "" : " ") + object_text(argument);
    }
    add(event, {step, string_of(event["type"]), std::move(text)}, event["stackTrace"]);
  } else if (event.method == "Runtime.exceptionThrown") {
    const Json& details = event["exceptionDetails"];
    add(event, {step, "uncaught", exception_text(details), scripts_.site(event.session, details)},
        member(details, "stackTrace"));
  } else if (event.method == "Log.entryAdded") {
    // Failed requests have rows of their own, and workers sessions of their own.
    const Json& entry = event["entry"];
    const Json &source = member(entry, "source"), &level = member(entry, "level");
    if (source != "network" && source != "worker" && level != "verbose")
      add(event, {step, string_of(level), string_of(member(entry, "text"))}, member(entry, "stackTrace"));
  } else if (event.method == "Page.javascriptDialogOpening") {
    add(event, {step, "dialog", fmt::format("{}: {}", text_of(event["type"]), text_of(event["message"]))}, Json());
  } else if (event.method == "Page.windowOpen") {
    add(event, {step, "window", string_of(event["url"])}, Json());
  }
}

void Console::add(const Event& event, Message message, const Json& trace) {
  if (++seen_ >= most_seen && muted_.insert(event.session).second) {
    devtools_.send(event.session, "Runtime.disable");
    devtools_.send(event.session, "Log.disable");
  }
  message.level = shortened(message.level, 32);
  message.text = shortened(message.text, longest_kept);
  const std::tuple key(message.step, message.level, message.text);
  if (const auto place = places_.find(key); place != places_.end()) {
    ++messages_[place->second].times;
  } else if (messages_.size() >= most_messages) {
    ++left_out_;
  } else {
    if (const Stack stack = scripts_.stack(event.session, trace); !stack.sites.empty()) message.site = stack.sites[0];
    places_[key] = messages_.size();
    messages_.push_back(std::move(message));
  }
}

void Console::report(Observation& observation, Wording& wording, Coverage& coverage) const {
  for (const Message& message : messages_) {
    observation.console.push_back({message.step, message.level, wording.text(message.text, longest_shown),
                                   message.site ? Text(scripts_.spelled(*message.site)) : std::nullopt,
                                   message.times > 1 ? std::optional(message.times) : std::nullopt});
  }
  std::ranges::stable_partition(observation.console, [](const ConsoleRow& row) { return row.step != 0; });
  if (left_out_ != 0) coverage.add_gap(counted(left_out_, "console message") + " passed the limit of 1,000");
  if (!muted_.empty()) coverage.add_gap("the console was flooded, and was not recorded to the end");
}

}  // namespace rea::browser
