#include "javascript/facts/naming.h"

#include "base/text.h"
#include "javascript/words.h"

namespace rea::javascript {
namespace {

constexpr size_t longest_part = 60, most_names = 4;
constexpr int most_owners = 2;

}  // namespace

const Node* function_of(const Binding* binding) {
  if (binding == nullptr || binding->value == nullptr || binding->is_reassigned) return nullptr;
  return binding->value->bare().is_function() ? &binding->value->bare() : nullptr;
}

Namer::Namer(const Script& script, const SourceMap* map) : script_(script), map_(map) {
  for (const Node& node : script.is_minified ? script.syntax.root().descendants() : std::span<const Node>()) {
    if (node.kind != Kind::pair && node.kind != Kind::assignment) continue;
    const Node* key = node.child_at(0);
    const Node* value = node.child_at(1);
    if (key == nullptr || value == nullptr) continue;
    // An export's getter.
    if (value->kind == Kind::arrow_function && value->count == 3) value += 2;
    const Node* function = function_of(script.scopes.binding_of(*value));
    if (key->kind == Kind::member) key = key->child(Field::property);
    if (function != nullptr && key != nullptr && !key->is_variable()) keys_.emplace(function, key);
  }
}

std::optional<Namer::Name> Namer::name_in(const Node* node) const {
  const std::optional<std::string> text = node != nullptr ? script_.syntax.key_of(*node) : std::nullopt;
  if (!text || text->empty()) return std::nullopt;
  const bool is_local = script_.scopes.binding_of(*node) != nullptr;
  const bool is_minified = script_.is_minified && text->size() <= (is_local ? 3 : 2);
  const auto original = map_ != nullptr && (is_local || is_minified) ? map_->name_at(node->start) : std::nullopt;
  if (original && original != text) return Name{shortened(*original, longest_part), NameSource::source_map};
  return Name{shortened(*text, longest_part), is_minified ? NameSource::minified : NameSource::declaration};
}

// "Foo.bar" for Foo.prototype.bar, and "bar" for exports.bar or this.bar.
std::optional<Namer::Name> Namer::name_of_target(const Node* target, int depth) const {
  if (target == nullptr || target->kind != Kind::member) return name_in(target);
  std::optional<Name> name = name_in(target->child(Field::property));
  const bool is_implied = name && is_one_of(name->text, "prototype exports");
  const auto owner =
      depth < most_owners ? name_of_target(target->child(Field::object), depth + (is_implied ? 0 : 1)) : std::nullopt;
  const bool says_something = owner && owner->source != NameSource::minified &&
                              !is_one_of(owner->text, "exports module window self globalThis");
  if (is_implied) return says_something ? owner : std::nullopt;
  if (name && says_something) name->text = owner->text + '.' + name->text;
  return name;
}

std::optional<Namer::Name> Namer::name_of_member(std::span<const Node* const> holder, const Node* key,
                                                 int depth) const {
  std::optional<Name> name = name_in(key);
  if (!name || depth == most_owners) return name;
  if (holder.back()->kind == Kind::class_body) holder = holder.first(holder.size() - 1);
  std::optional<Name> owner = name_by_place(holder, depth + 1);
  if (!owner && holder.back()->is_class()) owner = name_in(holder.back()->child(Field::name));
  if (owner && owner->source != NameSource::minified) name->text = owner->text + '.' + name->text;
  return name;
}

std::optional<Namer::Name> Namer::name_by_place(std::span<const Node* const> path, int depth) const {
  if (path.size() < 2) return std::nullopt;
  const Node& node = *path.back();
  const auto above = path.first(path.size() - 1);
  const Node& parent = *above.back();
  if (node.kind == Kind::method) return name_of_member(above, node.child(Field::name), depth);
  if (node.kind == Kind::function_declaration || node.kind == Kind::class_declaration)
    return name_in(node.child(Field::name));
  switch (parent.kind) {
    case Kind::declarator:
    case Kind::assignment:
    case Kind::default_pattern:
      return name_of_target(parent.child_at(0));
    case Kind::pair:
    case Kind::field_definition: {
      const Node* key = parent.child(Field::name) != nullptr ? parent.child(Field::name) : parent.child_at(0);
      return name_of_member(above.first(above.size() - 1), key, depth);
    }
    case Kind::jsx_attribute:
      return name_in(parent.child_at(0));
    case Kind::transparent:
    case Kind::jsx_expression:
      return name_by_place(above, depth);
    default:
      return std::nullopt;
  }
}

// `const save = useCallback(() => ...)` is named save, and `button.on("click", () => ...)` is on:click.
std::optional<Namer::Name> Namer::name_as_argument(std::span<const Node* const> path) const {
  if (path.size() < 3 || path[path.size() - 2]->kind != Kind::arguments) return std::nullopt;
  const auto call = path.first(path.size() - 2);
  const std::optional<Name> callee = name_in(&site_of(*call.back()));
  if (!callee || callee->source == NameSource::minified) return std::nullopt;
  if (is_one_of(callee->text, "useCallback memo forwardRef debounce throttle")) {
    if (auto name = name_by_place(call); name && name->source != NameSource::minified) return name;
  }
  const Node* first = path[path.size() - 2]->child_at(0);
  const auto event = first->kind == Kind::string ? name_in(first) : std::nullopt;
  return Name{callee->text + ':' + (event ? event->text : "callback"), NameSource::usage};
}

std::vector<SymbolFacts> Namer::names_of(std::span<const Node* const> path, std::span<const UsageName> usage) const {
  const Node& function = *path.back();
  std::vector<std::optional<Name>> names;
  const auto add_usage = [&](auto is_wanted) {
    for (const UsageName& one : usage) {
      if (is_wanted(one))
        names.emplace_back(
            Name{one.name, script_.is_minified && one.name.size() <= 2 ? NameSource::minified : NameSource::usage});
    }
  };
  add_usage([](const UsageName& one) { return !one.is_export && one.topic == Topic::bridge; });
  names.push_back(name_by_place(path));
  if (function.kind == Kind::function_expression) names.push_back(name_in(function.child(Field::name)));
  for (auto [key, end] = keys_.equal_range(&function); key != end && names.size() < 2 * most_names; ++key)
    names.push_back(name_in(key->second));
  add_usage([](const UsageName& one) { return one.is_export ? one.name != "default" : one.topic != Topic::bridge; });
  if (std::ranges::all_of(names, std::logical_not())) names.push_back(name_as_argument(path));
  std::erase_if(names, std::logical_not());
  if (names.empty()) add_usage([](const UsageName& one) { return one.is_export; });
  std::ranges::stable_partition(names, [](const auto& name) { return name->source != NameSource::minified; });

  std::vector<SymbolFacts> symbols;
  for (const std::optional<Name>& name : names) {
    const auto says_it = [&](const SymbolFacts& known) {
      return known.name == name->text || known.name.ends_with('.' + name->text);
    };
    if (symbols.size() == most_names || std::ranges::any_of(symbols, says_it)) continue;
    symbols.push_back({.address = script_.address_of(function),
                       .name = name->text,
                       .kind = SymbolKind::function,
                       .source = name->source});
  }
  for (const UsageName& one : usage) {
    const auto named = std::ranges::find(symbols, one.name, &SymbolFacts::name);
    if (one.is_export) (named != symbols.end() ? *named : symbols.front()).exported = true;
  }
  return symbols;
}

SymbolFacts Namer::name_of_variable(const Node& declaration) const {
  const Name name = name_in(&declaration).value_or(Name{"?", NameSource::minified});
  return {.name = name.text, .kind = SymbolKind::data, .source = name.source};
}

}  // namespace rea::javascript
