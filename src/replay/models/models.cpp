#include "replay/models/models.h"

#include "base/text.h"

namespace rea::replay {
namespace {

constexpr std::array<std::string_view, 3> stream_names{"stdin", "stdout", "stderr"};

std::unordered_map<std::string_view, Model> all_models() {
  std::unordered_map<std::string_view, Model> all;
  for (const Models models :
       {string_models(), character_models(), number_models(), stream_models(), runtime_models(), helper_models()}) {
    for (const auto& [names, model] : models) {
      for (const std::string_view name : split(names, ' ')) all[name] = model;
    }
  }
  return all;
}

}  // namespace

Model model_named(std::string_view name) {
  static const auto models = all_models();
  if (models.contains(name)) return models.at(name);
  for (const std::string_view prefix : {"__isoc99_", "__isoc23_", "__mingw_", "__ms_"}) {
    if (name.starts_with(prefix)) return model_named(name.substr(prefix.size()));
  }
  // A checked copy has one more argument, at its end.
  const bool is_checked = name.starts_with("__") && name.ends_with("_chk") && !name.contains("printf");
  return is_checked ? model_named(name.substr(2, name.size() - 6)) : nullptr;
}

bool is_compilers_helper(std::string_view name) {
  return std::ranges::count(helper_models(), model_named(name), [](const auto& row) { return row.second; }) != 0;
}

bool may_be_pure(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  constexpr std::array prefixes{"str",    "mem",   "wcs",        "wmem",  "mb",       "isw",     "tow",
                                "lstr",   "ZNK",   "ZNS",        "ZSt",   "maskrune", "isctype", "nextafter",
                                "lgamma", "exp10", "fpclassify", "isnan", "isinf",    "signbit", "ffs"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

uint64_t standard_stream(World& world, unsigned number) {
  // Windows has them in an array.
  if (world.subject.platform.system == native::System::windows)
    return world.import_named("_iob").address + number * (16 + 4 * world.abi.word_size());
  return initial_value(world.import_named(std::string(stream_names.at(number))));
}

uint64_t initial_value(const Import& import) {
  if (import.name == "__stack_chk_guard") return stack_guard_value;
  return std::ranges::count(stream_names, import.name) != 0 ? import.address + 64 : 0;
}

}  // namespace rea::replay
