#include "javascript/scopes.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace rea::javascript {
namespace {

// Calls `visit` for each variable that a pattern or a parameter list writes.
void for_each_target(const Node& pattern, const auto& visit) {
  if (pattern.is_variable()) return visit(pattern);
  const Node* only = nullptr;
  switch (pattern.kind) {
    case Kind::default_pattern:
    case Kind::parameter:
      only = pattern.child(Field::left);
      break;
    case Kind::pair:
      only = pattern.child(Field::value);
      break;
    case Kind::import_specifier:
      only = pattern.child(pattern.child(Field::alias) != nullptr ? Field::alias : Field::name);
      break;
    case Kind::parameters:
    case Kind::object_pattern:
    case Kind::array_pattern:
    case Kind::rest_pattern:
    case Kind::transparent:
    case Kind::import_statement:
    case Kind::import_clause:
    case Kind::import_require:
    case Kind::named_imports:
    case Kind::namespace_import:
      for (const Node& part : pattern.children()) for_each_target(part, visit);
      break;
    default:
      break;
  }
  if (only != nullptr) for_each_target(*only, visit);
}

class ScopeFinder {
 public:
  explicit ScopeFinder(Syntax& syntax) : syntax_(syntax) {}

  Scopes find() && {
    visit_function(syntax_.root());
    return std::move(scopes_);
  }

 private:
  Node& writable(const Node& node) { return syntax_.nodes[&node - syntax_.nodes.data()]; }

  uint32_t& visible(const Node& name) { return visible_.try_emplace(syntax_.text_of(name), Node::none).first->second; }

  Binding& declare(const Node& name, const Node& scope, const Node* value = nullptr) {
    uint32_t& known = visible(name);
    if (name.link != Node::none) return scopes_.bindings[name.link];
    if (known == Node::none || scopes_.bindings[known].scope != &scope) {
      hidden_.emplace_back(&name, known);
      known = scopes_.bindings.size();
      scopes_.bindings.push_back({&name, &scope, value, function_});
    } else {
      scopes_.bindings[known].is_reassigned = true;
    }
    writable(name).set(Mark::declares);
    writable(name).link = known;
    return scopes_.bindings[known];
  }

  void declare_all(const Node* pattern, const Node& scope, const Node* value = nullptr) {
    if (pattern != nullptr)
      for_each_target(*pattern, [&](const Node& name) { declare(name, scope, &name == pattern ? value : nullptr); });
  }

  void declare_variables(const Node& declaration, const Node& scope) {
    for (const Node& one : declaration.children()) declare_all(one.child(Field::name), scope, one.child(Field::value));
  }

  // A syntax error nearby can make an expression of a declaration.
  bool is_misread_declaration(const Node& node) const {
    if (syntax_.errors.empty() || node.kind != Kind::function_expression) return false;
    const size_t before = syntax_.text.substr(0, node.start).find_last_not_of(" \t\r\n");
    return before == std::string_view::npos || syntax_.text[before] == ';' || syntax_.text[before] == '}';
  }

  void hoist(const Node& function) {
    for (const Node* node = &function + 1; node < &function + function.count;
         node += node->is_function() ? node->count : 1) {
      if (is_misread_declaration(*node)) {
        writable(*node).kind = Kind::function_declaration;
        declare_all(node->child(Field::name), function, node);
      }
      if (node->kind == Kind::declaration && node->has(Mark::var)) declare_variables(*node, function);
      if (node->kind == Kind::for_each && node->has(Mark::var)) declare_all(node->child(Field::left), function);
    }
  }

  void declare_statements(const Node& list, const Node& scope) {
    for (const Node& node : list.children()) {
      switch (node.kind) {
        case Kind::declaration:
          if (!node.has(Mark::var)) declare_variables(node, scope);
          break;
        case Kind::function_declaration:
        case Kind::class_declaration:
        case Kind::enum_declaration:
        case Kind::namespace_declaration:
          declare_all(node.child(Field::name), scope, &node);
          break;
        case Kind::import_statement:
          declare_all(&node, scope);
          break;
        case Kind::export_statement:
        case Kind::switch_case:
        case Kind::labeled_statement:
        case Kind::expression_statement:
        case Kind::error:
          declare_statements(node, scope);
          break;
        default:
          break;
      }
    }
  }

  void leave(size_t depth) {
    for (; hidden_.size() > depth; hidden_.pop_back()) visible(*hidden_.back().first) = hidden_.back().second;
  }

  void visit_function(const Node& node) {
    const Node* name = node.child(Field::name);
    if (name != nullptr && node.kind == Kind::method) visit(*name);
    // One that is the whole branch of an `if` is in no list of statements.
    if (name != nullptr && node.kind == Kind::function_declaration && name->link == Node::none)
      declare(*name, *scopes_.functions[function_].node, &node);
    const size_t depth = hidden_.size();
    const uint32_t outer = std::exchange(function_, scopes_.functions.size());
    writable(node).link = function_;
    scopes_.functions.push_back({&node, outer});
    // Its own name is in a scope around its parameters, which the name's node stands for.
    if (name != nullptr && node.kind == Kind::function_expression) declare(*name, *name, &node);
    for (const Node* list : {node.child(Field::parameters), node.child(Field::parameter)}) {
      if (list != nullptr) for_each_target(*list, [&](const Node& own) { declare(own, node).is_parameter = true; });
    }
    const Node* body = node.kind == Kind::program ? &node : node.child(Field::body);
    for (const Node& part : node.children()) {
      if (body != &node && &part != body && &part != name) visit(part);
    }
    hoist(node);
    if (body != nullptr && (body->kind == Kind::block || body == &node)) {
      declare_statements(*body, node);
      visit_children(*body);
    } else if (body != nullptr) {
      visit(*body);
    }
    leave(depth);
    function_ = outer;
  }

  void visit_children(const Node& node) {
    for (const Node& part : node.children()) visit(part);
  }

  void mark_assigned(const Node* target) {
    if (target != nullptr) for_each_target(*target, [&](const Node& name) { writable(name).set(Mark::assigns); });
  }

  void visit_variable(const Node& node) {
    if (node.link != Node::none) return;
    const auto known = visible_.find(syntax_.text_of(node));
    if (known == visible_.end() || known->second == Node::none) return;
    writable(node).link = known->second;
    scopes_.bindings[known->second].is_reassigned |= node.has(Mark::assigns);
  }

  // Some identifiers name an export or an HTML element.
  void make_property(const Node* node) {
    if (node != nullptr && node->kind == Kind::identifier && node->link == Node::none)
      writable(*node).kind = Kind::property;
  }

  void visit_export(const Node& statement) {
    const bool is_foreign = statement.child(Field::source) != nullptr;
    if (!is_foreign && statement.child(Kind::export_clause) == nullptr) return;
    for (const Node& node : statement.descendants()) {
      if (is_foreign || node.field == Field::alias) make_property(&node);
    }
  }

  void visit(const Node& node) {
    if (node.is_variable()) return visit_variable(node);
    if (node.is_function()) return visit_function(node);
    const size_t depth = hidden_.size();
    switch (node.kind) {
      case Kind::block:
      case Kind::switch_body:
      case Kind::for_statement:
        declare_statements(node, node);
        break;
      case Kind::for_each:
        if (node.has(Mark::lexical)) declare_all(node.child(Field::left), node);
        if (!node.has(Mark::lexical)) mark_assigned(node.child(Field::left));
        break;
      case Kind::catch_clause:
        declare_all(node.child(Field::parameter), node);
        break;
      case Kind::class_expression:
        declare_all(node.child(Field::name), node, &node);
        break;
      case Kind::assignment:
      case Kind::augmented_assignment:
      case Kind::update:
        mark_assigned(node.child_at(0));
        break;
      case Kind::import_specifier:
        make_property(node.child(Field::name));
        break;
      case Kind::export_statement:
        visit_export(node);
        break;
      case Kind::jsx_opening:
      case Kind::jsx_closing:
        if (const Node* name = node.child(Field::name);
            name != nullptr && name->size() != 0 && std::islower(static_cast<uint8_t>(syntax_.text[name->start])) != 0)
          make_property(name);
        break;
      default:
        visit_children(node);
        return;
    }
    visit_children(node);
    if (node.kind != Kind::export_statement) leave(depth);
  }

  Syntax& syntax_;
  Scopes scopes_;
  uint32_t function_ = Node::none;
  boost::unordered_flat_map<std::string_view, uint32_t> visible_;
  std::vector<std::pair<const Node*, uint32_t>> hidden_;  // each declaration, and what its name meant before
};

}  // namespace

Scopes find_scopes(Syntax& syntax) { return ScopeFinder(syntax).find(); }

}  // namespace rea::javascript
