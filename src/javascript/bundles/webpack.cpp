// Finds webpack's tables of modules by their shape, since a minifier leaves none of its names. The runtime is
//
//   function require(id) { ...; var module = cache[id] = {exports: {}}; table[id](module, module.exports, require) }
//
// and a chunk hands it another table, by a global list, by `exports.modules` or by an ES export.

#include "javascript/bundles.h"
#include "javascript/bundles/patterns.h"

namespace rea::javascript {
namespace {

using namespace bundles;

class WebpackFinder {
 public:
  explicit WebpackFinder(const Script& script) : script_(script), syntax_(script.syntax) {}

  WebpackParts find() && {
    for (const Node& statement : syntax_.root().children()) read_chunk(statement);
    std::vector<WebpackParts> builds;
    if (has_chunk_ids_ && (!chunk_.registry.empty() || !chunk_.modules.empty())) builds.push_back(std::move(chunk_));
    const size_t chunks = builds.size();
    std::vector<std::pair<uint32_t, WebpackParts>> runtimes;
    for (const FunctionScope& function : script_.scopes.functions) {
      const Node* table = table_run_by(*function.node);
      if (table == nullptr) continue;
      const Node& outer = *script_.scopes.functions[function.parent].node;
      WebpackParts build{.require_functions = {function.node}};
      add_modules(value_of(*table), build);
      runtimes.emplace_back(outer.count, std::move(build));
      if (chunks == 0) runtimes.back().second.registry = registry_near(outer, *function.node);
    }
    std::ranges::stable_sort(runtimes, std::greater(), [](const auto& runtime) { return runtime.first; });
    for (auto& runtime : runtimes) builds.push_back(std::move(runtime.second));
    if (builds.empty()) return {};
    WebpackParts outermost = std::move(builds.front());
    std::move(builds.begin() + 1, builds.end(), std::back_inserter(outermost.inner));
    return outermost;
  }

 private:
  // The `table` of `table[id]`, if the function is a runtime's require.
  const Node* table_run_by(const Node& function) const {
    constexpr uint32_t most_nodes = 400;
    const Node *id = parameter(&function, 0), *table = nullptr;
    if (id == nullptr || parameter(&function, 1) != nullptr) return nullptr;
    bool makes_module = false;
    // A minifier may have put the table itself inside it.
    uint32_t seen = 0;
    for (const Node* node = &function + 1; node < &function + function.count && seen++ < most_nodes;
         node += node->is_function() ? node->count : 1) {
      const Node* candidate = nullptr;
      if (node->kind == Kind::pair) {
        const std::string key = key_in(syntax_, *node);
        makes_module |= key == "exports" && as(value_in(*node), Kind::object) != nullptr;
        if (key == "factory") candidate = value_in(*node);  // with hot replacement
      } else if (node->kind == Kind::call && (property_of(syntax_, argument(node, 1)) == "exports" ||
                                              property_of(syntax_, argument(node, 2)) == "exports")) {
        candidate = part(node, Field::function);
        if (property_of(syntax_, candidate) == "call") candidate = part(candidate, Field::object);
      }
      if (is_same_variable(part(as(candidate, Kind::subscript), Field::index), id))
        table = part(candidate, Field::object);
    }
    return makes_module ? table : nullptr;
  }

  // Up to webpack 4 the table is the argument of the function around the runtime.
  const Node* value_of(const Node& table) {
    const Binding* binding = script_.scopes.binding_of(table);
    if (binding == nullptr) return &table;
    if (!binding->is_parameter) return binding->value != nullptr ? &binding->value->bare() : nullptr;
    if (first_arguments_.empty()) {
      for (const Node& node : syntax_.nodes) {
        const Node* callee = node.kind == Kind::call ? part(&node, Field::function) : nullptr;
        if (is_function(callee)) first_arguments_[callee] = argument(&node, 0);
      }
    }
    return is_same_variable(parameter(binding->scope, 0), &table) ? first_arguments_[binding->scope] : nullptr;
  }

  uint64_t commas_between(uint32_t start, uint32_t end) const {
    uint64_t commas = std::ranges::count(syntax_.text_of({start, end}), ',');
    for (auto comment = std::ranges::lower_bound(syntax_.comments, start, {}, &Span::start);
         comment != syntax_.comments.end() && comment->start < end; ++comment)
      commas -= std::ranges::count(syntax_.text_of(*comment), ',');
    return commas;
  }

  // An object, an array with holes, or `Array(20).concat([...])`.
  void add_modules(const Node* table, WebpackParts& build) {
    uint64_t number = 0;
    if (const Node* callee = part(as(table, Kind::call), Field::function); property_of(syntax_, callee) == "concat") {
      number = parse_unsigned(word_of(syntax_, argument(part(callee, Field::object), 0)), 10).value_or(0);
      table = argument(table, 0);
    }
    if (table == nullptr || (table->kind != Kind::object && table->kind != Kind::array)) return;
    if (!tables_.insert(table).second) return;
    uint32_t position = table->start;
    for (const Node& entry : table->children()) {
      const bool is_listed = table->kind == Kind::array;
      if (is_listed) number += commas_between(std::exchange(position, entry.end), entry.start);
      const Node* function = is_listed ? &entry.bare() : value_in(entry);
      if (is_function(function))
        build.modules.push_back({is_listed ? std::to_string(number) : key_in(syntax_, entry), function});
    }
  }

  // The name in `self.name = self.name || []`, or in `isArray(self.name) ? self.name : self.name = []`.
  std::string registry_in(const Node* node) const {
    if (node != nullptr && node->kind == Kind::ternary) node = part(node, Field::alternative);
    if (node == nullptr || (node->kind != Kind::assignment && node->kind != Kind::augmented_assignment)) return {};
    const Node* list = part(node, Field::right);
    if (as(list, Kind::binary) != nullptr) list = part(list, Field::right);
    return as(list, Kind::array) != nullptr && list->count == 1 ? property_of(syntax_, part(node, Field::left)) : "";
  }

  // The runtime makes the list, and at once replaces its `push`.
  std::string registry_near(const Node& outer, const Node& require) const {
    constexpr size_t most_nodes = 20000, most_between = 60;
    const std::span<const Node> after(&require + require.count, &outer + outer.count);
    const Node* made = nullptr;
    for (const Node& node : after.first(std::min(after.size(), most_nodes))) {
      if (!registry_in(&node).empty()) made = &node;
      const bool is_near = made != nullptr && &node < made + made->count + most_between;
      if (is_near && node.kind == Kind::assignment && property_of(syntax_, part(&node, Field::left)) == "push")
        return registry_in(made);
    }
    return {};
  }

  void read_pushed_chunk(const Node& call) {
    const Node *callee = part(&call, Field::function), *chunk = as(argument(&call, 0), Kind::array);
    std::string registry = property_of(syntax_, callee) == "push" ? registry_in(part(callee, Field::object)) : "";
    // Up to webpack 3 the global is a function.
    if (registry.empty() && word_of(syntax_, callee).starts_with("webpackJsonp")) {
      registry = word_of(syntax_, callee);
      chunk = part(&call, Field::arguments);
    }
    if (registry.empty() || as(item(chunk, 0), Kind::array) == nullptr || item(chunk, 1) == nullptr) return;
    has_chunk_ids_ = true;
    chunk_.registry = std::move(registry);
    add_modules(item(chunk, 1), chunk_);
    if (is_function(item(chunk, 2))) chunk_.startups.push_back(item(chunk, 2));
  }

  void read_chunk_export(std::string_view name, const Node* value) {
    if (name.starts_with("__webpack_") && name.ends_with("__")) name.remove_suffix(2);
    name.remove_prefix(name.starts_with("__webpack_") ? name.rfind('_') + 1 : 0);
    has_chunk_ids_ |= name == "ids" && as(value, Kind::array) != nullptr;
    if (name == "modules") add_modules(value, chunk_);
    if (name == "runtime" && is_function(value)) chunk_.startups.push_back(value);
  }

  void read_chunk(const Node& node) {
    const Node* left = node.kind == Kind::assignment ? part(&node, Field::left) : nullptr;
    if (word_of(syntax_, part(left, Field::object)) == "exports") {
      read_chunk_export(property_of(syntax_, left), part(&node, Field::right));
    } else if (node.kind == Kind::declarator) {
      read_chunk_export(word_of(syntax_, part(&node, Field::name)), part(&node, Field::value));
    } else if (node.kind == Kind::call) {
      read_pushed_chunk(node);
    } else if (node.kind == Kind::expression_statement || node.kind == Kind::sequence ||
               node.kind == Kind::export_statement || node.field == Field::declaration || node.kind == Kind::error) {
      for (const Node& child : node.children()) read_chunk(child);
    }
  }

  const Script& script_;
  const Syntax& syntax_;
  WebpackParts chunk_;
  bool has_chunk_ids_ = false;
  std::set<const Node*> tables_;
  std::map<const Node*, const Node*> first_arguments_;  // of each function that is called where it stands
};

}  // namespace

WebpackParts find_webpack(const Script& script) { return WebpackFinder(script).find(); }

}  // namespace rea::javascript
