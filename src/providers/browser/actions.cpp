#include "providers/browser/actions.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/error.h"
#include "base/text.h"

namespace rea::browser {
namespace {

constexpr size_t most_actions = 200;
constexpr std::string_view forms =
    R"(Give one of {"click":SELECTOR}, {"hover":SELECTOR}, {"type":SELECTOR,"text":TEXT}, )"
    R"({"select":SELECTOR,"text":OPTION}, {"press":"Control+Enter"}, {"navigate":URL}, {"wait_for":SELECTOR}, )"
    R"({"wait_ms":N} or {"evaluate":JAVASCRIPT}.)";

struct NamedKey {
  std::string_view name;
  int code;
  std::string_view text;
};
constexpr std::array<NamedKey, 14> named_keys{{{"Backspace", 8},
                                               {"Tab", 9},
                                               {"Enter", 13, "\r"},
                                               {"Escape", 27},
                                               {"Space", 32, " "},
                                               {"PageUp", 33},
                                               {"PageDown", 34},
                                               {"End", 35},
                                               {"Home", 36},
                                               {"ArrowLeft", 37},
                                               {"ArrowUp", 38},
                                               {"ArrowRight", 39},
                                               {"ArrowDown", 40},
                                               {"Delete", 46}}};
constexpr int alt = 1, control = 2, meta = 4, shift = 8;
constexpr std::array<std::pair<std::string_view, int>, 5> modifier_keys{
    {{"alt+", alt}, {"control+", control}, {"ctrl+", control}, {"meta+", meta}, {"shift+", shift}}};

JsonObject key_of(std::string_view key, std::string_view place, int code, std::string_view text) {
  return {{"key", key}, {"code", place}, {"windowsVirtualKeyCode", code}, {"text", text}};
}

std::optional<JsonObject> plain_key(std::string_view name) {
  for (const NamedKey& key : named_keys) {
    if (lowercase(name) == lowercase(key.name) || (!key.text.empty() && name == key.text))
      return key_of(key.text == " " ? key.text : key.name, key.name, key.code, key.text);
  }
  constexpr int before_f1 = 111;
  if (const uint64_t number = name.starts_with('F') ? parse_unsigned(name.substr(1), 10).value_or(0) : 0;
      number >= 1 && number <= 12)
    return key_of(name, name, before_f1 + static_cast<int>(number), "");
  if (name.empty() || first_code_point(name).length != name.size()) return std::nullopt;
  const int upper = std::toupper(static_cast<unsigned char>(name[0]));
  if (std::isalnum(upper) == 0) return key_of(name, "", 0, name);
  return key_of(name, (std::isdigit(upper) != 0 ? "Digit" : "Key") + std::string(1, static_cast<char>(upper)), upper,
                name);
}

std::vector<std::string> verbs_of(const Action& action) {
  std::vector<std::string> verbs;
  const auto add = [&](std::string_view verb, const Text& object) {
    if (object) verbs.push_back(fmt::format("{} {}", verb, *object));
  };
  add("click", action.click);
  add("hover", action.hover);
  add("type", action.type);
  add("select", action.select);
  add("press", action.press);
  add("navigate", action.navigate);
  add("wait_for", action.wait_for);
  add("evaluate", action.evaluate);
  if (action.wait_ms) add("wait_ms", std::to_string(*action.wait_ms));
  return verbs;
}

}  // namespace

std::string Action::summary() const { return joined(verbs_of(*this), ", "); }

void check(const std::vector<Action>& actions) {
  if (actions.size() > most_actions)
    throw Error(ErrorCode::invalid_request, "there may be at most 200 actions").with("argument", "actions");
  for (size_t index = 0; index < actions.size(); ++index) {
    const Action& action = actions[index];
    const std::string name = fmt::format("actions[{}]", index);
    const auto refusal = [&](std::string_view problem, std::string_view remedy) {
      return Error(ErrorCode::invalid_request, fmt::format("{} {}", name, problem), std::string(remedy))
          .with("argument", Json(name));
    };
    if (verbs_of(action).size() != 1) throw refusal("must do exactly one thing", forms);
    if (action.text && !action.type && !action.select) throw refusal("has text, and neither types nor selects", forms);
    if (action.press && !key_event(*action.press))
      throw refusal("names no key",
                    "Give a character, Enter, Tab, Escape, Space, Backspace, Delete, Home, End, PageUp, "
                    "PageDown, ArrowUp and its like or F1 to F12, after any of Control+, Shift+, Alt+ and Meta+.");
    if (action.navigate) check_url(*action.navigate, name);
  }
}

void check_url(std::string_view url, std::string_view argument) {
  const std::string start = lowercase(url.substr(0, 16));
  for (const std::string_view scheme : {"http://", "https://", "file://", "data:", "about:blank"}) {
    if (start.starts_with(scheme)) return;
  }
  throw Error(ErrorCode::invalid_request,
              fmt::format("{}: {} is no URL of a page", argument, in_quotes(shortened(url, 200))),
              "Start it with http://, https://, file:// or data:. For a debugging port, also give attach.")
      .with("argument", Json(argument));
}

std::optional<JsonObject> key_event(std::string_view chord) {
  int modifiers = 0;
  for (size_t before = 0; std::exchange(before, chord.size()) != chord.size();) {
    for (const auto& [prefix, bit] : modifier_keys) {
      if (!lowercase(chord).starts_with(prefix)) continue;
      modifiers |= bit;
      chord.remove_prefix(prefix.size());
    }
  }
  std::optional<JsonObject> event = plain_key(chord);
  if (!event) return std::nullopt;
  (*event)["modifiers"] = modifiers;
  if ((modifiers & ~shift) != 0) (*event)["text"] = "";
  return event;
}

}  // namespace rea::browser
