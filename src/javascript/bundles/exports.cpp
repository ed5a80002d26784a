#include "javascript/bundles/patterns.h"
#include "javascript/bundles/signs.h"

namespace rea::javascript::bundles {
namespace {

class ExportFinder {
 public:
  ExportFinder(const Script& script, std::span<const Wrapper> wrappers) : syntax_(script.syntax), wrappers_(wrappers) {}

  std::vector<std::pair<uint32_t, std::string>> find() && {
    for (const Node& node : syntax_.nodes) {
      if (node.kind == Kind::export_statement) read_statement(node);
      if (node.kind == Kind::assignment) read_assignment(node);
      if (node.kind == Kind::call) read_call(node);
    }
    return std::move(exports_);
  }

 private:
  void add(const Node& at, std::string name) {
    if (!name.empty() && name != "__esModule" && !name.starts_with("__webpack_"))
      exports_.emplace_back(at.start, std::move(name));
  }

  void add_keys(const Node& at, const Node& object) {
    for (const Node& member : object.children()) add(at, member.kind == Kind::spread ? "*" : key_in(syntax_, member));
  }

  // Whether it is the global of that name, or the parameter that stands for it in a wrapper.
  bool stands_for(const Node* node, std::string_view name) const {
    if (node == nullptr || node->kind != Kind::identifier) return false;
    if (node->link == Node::none) return syntax_.text_of(*node) == name;
    const Wrapper* wrapper = wrapper_at(wrappers_, node->start);
    if (wrapper == nullptr) return name == "exports" && syntax_.text_of(*node) == "__webpack_exports__";
    const bool is_module_first = wrapper->bundler == "webpack" || wrapper->bundler == "browserify";
    const size_t first = wrapper->bundler == "browserify" ? 1 : 0;
    return is_same_variable(node,
                            parameter(wrapper->function, first + ((name == "module") == is_module_first ? 0 : 1)));
  }

  bool is_module_exports(const Node* node) const {
    return stands_for(part(node, Field::object), "module") && property_of(syntax_, node) == "exports";
  }

  bool is_exports(const Node* node) const { return stands_for(node, "exports") || is_module_exports(node); }

  void read_statement(const Node& statement) {
    if (statement.has(Mark::is_default)) return add(statement, "default");
    if (const Node* clause = statement.child(Kind::export_clause)) {
      for (const Node& one : clause->children())
        add(statement, word_of(syntax_, part(&one, one.child(Field::alias) != nullptr ? Field::alias : Field::name)));
    } else if (const Node* whole = statement.child(Kind::namespace_export)) {
      add(statement, word_of(syntax_, item(whole, 0)));
    } else if (statement.child(Field::source) != nullptr) {
      add(statement, "*");
    } else if (const Node* declaration = as(statement.child(Field::declaration), Kind::declaration)) {
      for (const Node& declarator : declaration->children()) add_declared(statement, part(&declarator, Field::name));
    } else {
      add_declared(statement, part(statement.child(Field::declaration), Field::name));
    }
  }

  void add_declared(const Node& statement, const Node* pattern) {
    for (const Node& node : std::span(pattern, pattern != nullptr ? pattern->count : 0)) {
      if (node.has(Mark::declares)) add(statement, word_of(syntax_, &node));
    }
  }

  void read_assignment(const Node& assignment) {
    const Node *left = part(&assignment, Field::left), *right = part(&assignment, Field::right);
    if (is_exports(part(left, Field::object))) return add(assignment, property_of(syntax_, left));
    if (!is_module_exports(left)) return;
    if (as(right, Kind::object) != nullptr) return add_keys(assignment, *right);
    if (word_of(syntax_, part(right, Field::function)) != "__toCommonJS") add(assignment, "default");
  }

  // Object.defineProperty, webpack's `require.d` in its three forms, and esbuild's `__export`.
  void read_call(const Node& call) {
    const Node *callee = part(&call, Field::function), *names = argument(&call, 1);
    if (as(names, Kind::object) != nullptr && word_of(syntax_, callee) == "__export") return add_keys(call, *names);
    if (!is_exports(argument(&call, 0)) && !is_exports(names)) return;
    const std::string method = property_of(syntax_, callee);
    if (method == "r") return;
    // Any other function that is given them may add to them.
    if (names == nullptr || (method != "d" && method != "defineProperty")) return add(call, "*");
    if (names->kind == Kind::object) return add_keys(call, *names);
    if (names->kind != Kind::array) return add(call, names->is_variable() ? "*" : word_of(syntax_, names));
    // Each name is followed by a getter, or by 0 and a value.
    size_t to_skip = 0;
    for (const Node& entry : names->children()) {
      if (to_skip == 0) add(call, word_of(syntax_, &entry));
      to_skip = to_skip == 0 ? 2 : to_skip == 2 && entry.kind == Kind::number ? 1 : 0;
    }
  }

  const Syntax& syntax_;
  std::span<const Wrapper> wrappers_;
  std::vector<std::pair<uint32_t, std::string>> exports_;
};

}  // namespace

std::vector<std::pair<uint32_t, std::string>> find_exports(const Script& script, std::span<const Wrapper> wrappers) {
  return ExportFinder(script, wrappers).find();
}

}  // namespace rea::javascript::bundles
