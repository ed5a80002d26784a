#include "domain/implicit_calls.h"

#include <algorithm>
#include <set>

#include "domain/names.h"
#include "domain/patterns.h"
#include "domain/positions.h"
#include "domain/source_code.h"
#include "domain/uses.h"

namespace rea {
namespace {

bool has_name_like(const CodeIndex& index, Address address, const TextPattern& pattern) {
  return std::ranges::any_of(index.symbols_at(address), [&](const CodeIndex::Symbol& symbol) {
    return pattern.find(index.text(symbol.name)).has_value();
  });
}

bool is_called_by_the_language(const CodeModel& model, Address function) {
  static const TextPattern hook(R"((?:^|\.)(?:toString|valueOf|toJSON|then|next|return|throw|get|set|has|apply|)"
                                R"(construct|ownKeys|deleteProperty|defineProperty|getPrototypeOf)$)",
                                true);
  // An accessor, or a method with a computed name such as Symbol.iterator.
  static const TextPattern opening(R"(^(?:static\b\s*)?(?:[gs]et\b\s*[^\s(]|(?:async\s*)?\*?\s*\[))", true);
  const Region* file = model.region_at(function);
  if (file == nullptr || model.index().function_at(function) == nullptr) return false;
  const std::string_view text = as_text(file->bytes).substr(function - file->range.start, 40);
  return opening.find(text) || has_name_like(model.index(), function, hook);
}

bool loads_a_module(const CodeModel& model, std::span<const Address> functions) {
  const std::set<Address> entries(functions.begin(), functions.end());
  return std::ranges::any_of(model.program().source_code()->application(model.index()).dependencies,
                             [&](const Dependency& dependency) {
                               const CodeIndex::Function* loader = model.index().function_containing(dependency.at);
                               return loader != nullptr && entries.contains(loader->entry);
                             });
}

std::optional<std::string> implicit_call_in_bytecode(const CodeModel& model, std::span<const Address> callers,
                                                     std::span<const Address> callees) {
  static const TextPattern reflection(
      R"(^(?:System\.(?:Reflection|Activator|Linq\.Expressions|Delegate|Type\.Invoke|)"
      R"(Runtime\.CompilerServices\.CallSite)|java\.lang\.(?:reflect|invoke|Class\.new)|)"
      R"(dalvik\.system\.))",
      true);
  static const TextPattern unasked(R"(\.cctor\b|<clinit>|\.[Ff]inalize\(\))", true);
  const CodeIndex& index = model.index();
  for (const Address caller : callers) {
    if (has_name_like(index, caller, reflection)) return place_at(index, caller).name + " may call anything";
  }
  for (const Address callee : callees) {
    if (has_name_like(index, callee, unasked))
      return place_at(index, callee).name + " leads to the goal, and may run where no call is written";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> implicit_call_between(const CodeModel& model, std::span<const Address> callers,
                                                 std::span<const Address> callees) {
  if (is_bytecode(model)) return implicit_call_in_bytecode(model, callers, callees);
  static const TextPattern evaluator(R"(^(?:(?:\w+\.)?(?:eval|Function)|vm\..*|.*\.executeJavaScript)$)", true);
  const CodeIndex& index = model.index();
  for (const Address caller : callers) {
    if (is_import(index, caller) && has_name_like(index, caller, evaluator))
      return place_at(index, caller).name + " may call anything";
  }
  for (const Address callee : callees) {
    if (is_called_by_the_language(model, callee))
      return place_at(index, callee).name + " leads to the goal, and may run where no call is written";
  }
  // Value flow shows where a function does go, and cannot show where it does not.
  const auto makes_calls = [&](Address caller) {
    const CodeIndex::Function* function = index.function_at(caller);
    return function != nullptr && std::ranges::any_of(index.edges(*function), &CodeIndex::Edge::transfers_control);
  };
  const auto is_a_value = [&](Address callee) {
    return !where_address_is_taken(index, callee).empty() || outside_caller(model, callee);
  };
  const auto value =
      std::ranges::find_if(callees, [&](Address callee) { return !is_top_level(model, callee) && is_a_value(callee); });
  if (value != callees.end() && std::ranges::any_of(callers, makes_calls))
    return place_at(index, *value).name +
           " leads to the goal and is passed around, so it may be called where that is not seen";
  const auto top_level = std::ranges::find_if(callees, [&](Address callee) { return is_top_level(model, callee); });
  if (top_level == callees.end() || !loads_a_module(model, callers)) return std::nullopt;
  return "a module is loaded on the way, and the top-level code of " + place_at(index, *top_level).name +
         " leads to the goal";
}

}  // namespace rea
