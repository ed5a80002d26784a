#include "javascript/bundles/patterns.h"
#include "javascript/bundles/signs.h"

namespace rea::javascript::bundles {
namespace {

class WrapperFinder {
 public:
  explicit WrapperFinder(const Script& script) : script_(script), syntax_(script.syntax) {}

  std::vector<Wrapper> find(const WebpackParts& webpack) && {
    add_table(webpack);
    for (const WebpackParts& build : webpack.inner) add_table(build);
    for (const Node& node : syntax_.nodes) {
      if (node.kind == Kind::call) add_if_wrapping_call(node);
      if (node.kind == Kind::function_declaration) add_if_rollups(node);
      if (node.kind == Kind::object && node.count > 4) add_if_browserifys(node);
    }
    std::ranges::stable_sort(found_, {}, [](const Wrapper& wrapper) { return wrapper.span.start; });
    std::vector<Wrapper> kept;
    for (Wrapper& wrapper : found_) {
      if (const Wrapper* outer = wrapper_at(kept, wrapper.span.start)) {
        // A concatenation has wrappers of its own. Any other is inside a library that was bundled before.
        if (outer->outer || outer->bundler != "webpack" || !concatenated_.contains(wrapper.function)) continue;
        wrapper.outer = outer - kept.data();
      }
      kept.push_back(std::move(wrapper));
    }
    return kept;
  }

 private:
  // Whether it writes to `module` or `exports`, which the code of an ES module does not.
  static bool writes_exports(const Node& function) {
    return std::ranges::any_of(function.descendants(), [&](const Node& node) {
      const Node* owner = node.kind == Kind::assignment ? part(part(&node, Field::left), Field::object) : nullptr;
      return owner != nullptr &&
             (is_same_variable(owner, parameter(&function, 0)) || is_same_variable(owner, parameter(&function, 1)));
    });
  }

  void add_table(const WebpackParts& build) {
    for (const auto& [id, function] : build.modules) {
      const bool is_path = id.starts_with("./") || id.starts_with("../") || id.contains("node_modules/");
      found_.push_back({*function, function, "webpack", is_path ? id : "", "webpack:" + id, writes_exports(*function)});
    }
  }

  // (factory, module) => () => (module || factory((module = {exports: {}}).exports, module), module.exports)
  bool is_commonjs_helper(const Node* callee) {
    constexpr uint32_t most_nodes = 100;
    const Binding* binding = callee != nullptr ? script_.scopes.binding_of(*callee) : nullptr;
    const Node* helper = binding != nullptr && binding->value != nullptr ? &binding->value->bare() : nullptr;
    if (!is_function(helper) || helper->count > most_nodes || !is_function(part(helper, Field::body))) return false;
    return std::ranges::any_of(helper->descendants(), [&](const Node& node) {
      return node.kind == Kind::pair && key_in(syntax_, node) == "exports";
    });
  }

  void add_if_wrapping_call(const Node& call) {
    const Node *callee = part(&call, Field::function), *function = argument(&call, 0);
    std::string path;
    if (const Node* table = as(function, Kind::object); table != nullptr && table->count > 1) {
      function = value_in(table[1]);
      if (is_function(function)) path = key_in(syntax_, table[1]);
    }
    if (!is_function(function) || argument(&call, 1) != nullptr) return;
    const bool is_webpacks = property_of(syntax_, callee) == "cw" && is_require(part(callee, Field::object));
    if (!is_webpacks && !is_commonjs_helper(callee)) return;
    if (is_webpacks) concatenated_.insert(function);
    // Rolldown's minified output has the very shape of esbuild's.
    const bool is_rolldowns = word_of(syntax_, callee) == "__commonJSMin";
    found_.push_back({call, function, is_webpacks ? "webpack" : is_rolldowns ? "rolldown" : "esbuild", path});
  }

  // It is a variable that nothing writes, as both the runtime's function and a module's parameter are.
  bool is_require(const Node* node) const {
    const Binding* binding = node != nullptr ? script_.scopes.binding_of(*node) : nullptr;
    return binding != nullptr && !binding->is_reassigned;
  }

  // function requireX() { if (done) return x; done = 1; ... }, or { return done || (done = 1, ...), x }
  void add_if_rollups(const Node& function) {
    constexpr size_t nodes_of_guard = 16;
    const Node* body = part(&function, Field::body);
    if (body == nullptr || parameter(&function, 0) != nullptr) return;
    const std::string name = word_of(syntax_, part(&function, Field::name));
    if (!script_.is_minified && !name.starts_with("require")) return;
    const Node* flag = nullptr;
    bool returns_value = false;
    for (const Node& node : body->descendants() | std::views::take(nodes_of_guard)) {
      returns_value |= node.kind == Kind::return_statement && node.count > 1;
      if (flag == nullptr && node.is_variable()) flag = &node;
      if (node.kind != Kind::assignment || !is_same_variable(flag, part(&node, Field::left))) continue;
      const Node* value = part(&node, Field::right);
      if (returns_value && value != nullptr && syntax_.text_of(*value) == "1" &&
          script_.scopes.binding_of(*flag)->value == nullptr)
        found_.push_back({function, &function, "rollup", "", script_.is_minified ? "" : name});
      return;
    }
  }

  // {1: [function(require, module, exports) {...}, {"./a.js": 2}], ...}
  void add_if_browserifys(const Node& table) {
    const auto is_module = [](const Node& entry) {
      const Node* pair = entry.kind == Kind::pair ? as(value_in(entry), Kind::array) : nullptr;
      return is_function(item(pair, 0)) && parameter(item(pair, 0), 2) != nullptr &&
             as(item(pair, 1), Kind::object) != nullptr && item(pair, 2) == nullptr;
    };
    if (!std::ranges::all_of(table.children(), is_module)) return;
    // A module is known only by what others call it. One that is called by a package's name is that package's.
    std::map<std::string, std::string> packages;
    for (const Node& entry : table.children()) {
      for (const Node& use : item(value_in(entry), 1)->children()) {
        if (const std::string specifier = key_in(syntax_, use); !specifier.empty() && !specifier.starts_with('.'))
          packages.emplace(word_of(syntax_, value_in(use)), "node_modules/" + specifier);
      }
    }
    for (const Node& entry : table.children()) {
      const std::string id = key_in(syntax_, entry);
      found_.push_back(
          {entry, item(value_in(entry), 0), "browserify", id.contains('/') ? id : packages[id], "browserify:" + id});
    }
  }

  const Script& script_;
  const Syntax& syntax_;
  std::vector<Wrapper> found_;
  std::set<const Node*> concatenated_;
};

}  // namespace

std::vector<Wrapper> find_wrappers(const Script& script, const WebpackParts& webpack) {
  return WrapperFinder(script).find(webpack);
}

const Wrapper* wrapper_at(std::span<const Wrapper> wrappers, uint32_t offset) {
  const auto after = std::ranges::upper_bound(wrappers, offset, {}, [](const Wrapper& one) { return one.span.start; });
  const Wrapper* wrapper = after != wrappers.begin() ? &after[-1] : nullptr;
  if (wrapper != nullptr && wrapper->span.end <= offset && wrapper->outer) wrapper = &wrappers[*wrapper->outer];
  return wrapper != nullptr && offset < wrapper->span.end ? wrapper : nullptr;
}

std::optional<std::string_view> bundler_by_helpers(const Script& script) {
  if (script.syntax.text.contains("vite:preloadError")) return "vite";
  for (const Binding& binding : script.scopes.bindings) {
    const std::string_view name = script.syntax.text_of(*binding.declaration);
    if (name == "__vitePreload" || name == "__vite__mapDeps") return "vite";
    if (name == "getDefaultExportFromCjs" || name == "getAugmentedNamespace") return "rollup";
  }
  return std::nullopt;
}

}  // namespace rea::javascript::bundles
