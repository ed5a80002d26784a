#include "javascript/view/variable_names.h"

#include <fmt/core.h>

#include "base/text.h"
#include "javascript/view/pieces.h"

namespace rea::javascript {
namespace {

// A longer name is the author's own, or says more than a map's would.
constexpr size_t longest_minified_name = 3;
constexpr size_t longest_name = 200;

bool can_name_variable(std::string_view name) {
  static const std::vector<std::string_view> reserved = split(
      "arguments await break case catch class const continue debugger default delete do else enum eval export extends "
      "false finally for function if implements import in instanceof interface let new null package private protected "
      "public return static super switch this throw true try typeof undefined var void while with yield",
      ' ');
  return !name.empty() && name.size() <= longest_name && first_word(name) == name && (name[0] < '0' || name[0] > '9') &&
         escaped(name) == name && std::ranges::count(reserved, name) == 0;
}

struct Variable {
  std::string name;
  const Binding* binding;  // null for a global, or one of an outer function
  Span scope;
  std::vector<const Node*> uses;
  std::optional<Address> address;  // of its declaration, or of the outer function that it is
  bool is_outer_function = false;
  std::string key;

  bool is_used_in(Span span) const {
    const auto use = std::ranges::lower_bound(uses, span.start, {}, [](const Node* node) { return node->start; });
    return use != uses.end() && (*use)->start < span.end;
  }
  // With one name, the inner would hide the outer.
  bool would_hide(const Variable& outer) const {
    return outer.scope.start <= scope.start && scope.end <= outer.scope.end && outer.is_used_in(scope);
  }
};

class Namer {
 public:
  Namer(const Excerpt& excerpt, const Files& files, const CodeIndex& index, const Annotations& annotations)
      : excerpt_(excerpt), files_(files), index_(index), annotations_(annotations) {}

  VariableNames name() && {
    gather();
    for (Variable& variable : variables_) holders_[variable.name].push_back(&variable);
    std::vector<std::pair<Variable*, std::string>> waiting;
    for (Variable& variable : variables_) {
      const std::optional<std::string> given = analysts_name(variable);
      if (given && rename(variable, *given)) {
        names_.has_analysts = true;
        continue;
      }
      if (given && is_own(variable))
        names_.unapplied[variable.key] = *given + " cannot be its name here without changing what the code means";
      if (auto original = original_name(variable)) waiting.emplace_back(&variable, std::move(*original));
    }
    // A minified name may be in the way until its own variable has been renamed.
    std::erase_if(waiting, [&](const auto& next) { return rename(*next.first, next.second); });
    for (const auto& [variable, original] : waiting) rename(*variable, original);
    for (const Variable& variable : variables_) {
      if (is_own(variable)) names_.own.push_back({variable.key, variable.name});
    }
    return std::move(names_);
  }

 private:
  void gather() {
    const Span everywhere{0, UINT32_MAX};
    for (const Binding& binding : excerpt_.scopes().bindings) {
      const bool is_function_name = binding.scope == binding.declaration && binding.value != nullptr;
      variables_.push_back({std::string(excerpt_.syntax().text_of(*binding.declaration)), &binding,
                            is_function_name ? *binding.value : *binding.scope});
      variables_.back().address = excerpt_.address_of(binding);
    }
    std::unordered_map<std::string_view, size_t> unbound;
    for (const Node& node : excerpt_.syntax().nodes) {
      if (!node.is_variable()) continue;
      const std::string_view name = excerpt_.syntax().text_of(node);
      const size_t number =
          node.link != Node::none ? node.link : unbound.try_emplace(name, variables_.size()).first->second;
      if (number == variables_.size()) {
        Variable& variable = variables_.emplace_back(Variable{std::string(name), nullptr, everywhere});
        if (const auto outer = excerpt_.outer_referent(node, index_))
          std::tie(variable.address, variable.is_outer_function) = std::pair(outer->address, outer->is_function);
      }
      variables_[number].uses.push_back(&node);
    }
    for (Variable& variable : variables_) {
      if (variable.address) variable.key = variable.name + '@' + hex(*variable.address);
    }
  }

  // A declared function is named as any function is, by its address.
  static const Node* function_of(const Variable& variable) {
    const Node* value = variable.binding != nullptr ? variable.binding->value : nullptr;
    return value != nullptr && value->is_function() ? value : nullptr;
  }

  bool is_own(const Variable& variable) const {
    const Node* function = function_of(variable);
    return variable.binding != nullptr && variable.binding->function == excerpt_.root().link &&
           (function == nullptr || !function->holds(*variable.binding->declaration));
  }

  std::optional<std::string> analysts_name(const Variable& variable) const {
    if (!variable.address || annotations_.notes.empty()) return std::nullopt;
    const CodeIndex::Function* owner = index_.function_containing(*variable.address);
    if (const Note* note = owner != nullptr ? annotations_.at(owner->entry) : nullptr;
        note != nullptr && note->variables) {
      const auto found = std::ranges::find(*note->variables, variable.key, &VariableNote::variable);
      if (found != note->variables->end() && found->name) return found->name;
    }
    const Note* note = annotations_.at(*variable.address);
    if (note != nullptr && note->name) return note->name;
    const Node* function = function_of(variable);
    note = function != nullptr ? annotations_.at(excerpt_.address_of(function->start)) : nullptr;
    return note != nullptr ? note->name : std::nullopt;
  }

  // At a use, a map may give the name of what the minifier put the variable in place of.
  std::optional<std::string> original_name(const Variable& variable) const {
    const SourceFile& file = excerpt_.file();
    const SourceMap* map =
        variable.address && variable.name.size() <= longest_minified_name ? files_.map(file) : nullptr;
    if (map == nullptr) return std::nullopt;
    if (variable.is_outer_function) return map->name_at(excerpt_.address_of(variable.uses[0]->start) - file.base);
    const uint32_t offset = *variable.address - file.base;
    const bool is_past_start = offset != 0 && is_in_word(file.text[offset - 1]);  // as the parameter of `a => b` is
    return map->name_at(is_past_start ? offset - 1 : offset);
  }

  bool rename(Variable& variable, const std::string& name) {
    if (name == variable.name) return true;
    const bool is_public =
        variable.binding != nullptr ? excerpt_.is_known_by_name(*variable.binding) : excerpt_.has_dynamic_scope();
    std::vector<const Variable*>& others = holders_[name];
    const auto clashes = [&](const Variable* other) {
      return (variable.would_hide(*other) || other->would_hide(variable)) && other->name == name;
    };
    if (is_public || !can_name_variable(name) || std::ranges::any_of(others, clashes)) return false;
    others.push_back(&variable);
    const std::string written = std::exchange(variable.name, name);
    for (const Node* use : variable.uses) {
      names_.changed[use] = use->kind == Kind::shorthand                       ? fmt::format("{}: {}", written, name)
                            : is_whole_specifier(*use, Kind::import_specifier) ? fmt::format("{} as {}", written, name)
                            : is_whole_specifier(*use, Kind::export_specifier) ? fmt::format("{} as {}", name, written)
                                                                               : name;
    }
    return true;
  }

  const Excerpt& excerpt_;
  const Files& files_;
  const CodeIndex& index_;
  const Annotations& annotations_;
  std::vector<Variable> variables_;  // the bindings first, by their numbers
  std::unordered_map<std::string, std::vector<const Variable*>> holders_;
  VariableNames names_;
};

}  // namespace

VariableNames name_variables(const Excerpt& excerpt, const Files& files, const CodeIndex& index,
                             const Annotations& annotations) {
  return Namer(excerpt, files, index, annotations).name();
}

}  // namespace rea::javascript
