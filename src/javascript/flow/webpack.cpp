// The runtime of a webpack bundle is modelled, since its chunks reach it through code that only runs when they arrive.

#include "javascript/flow/solver.h"

namespace rea::javascript {

void Solver::add_builds(const WebpackParts& parts, uint32_t script) {
  has_webpack_[script] = has_webpack_[script] || !parts.modules.empty() || !parts.require_functions.empty();
  if (!parts.modules.empty() || !parts.require_functions.empty()) {
    const uint32_t number = builds_.size();
    builds_.push_back({&parts, script, {}});
    for (const Node* function : parts.require_functions) webpack_functions_[function] = {number, WebpackRole::require};
    for (const Node* function : parts.startups) webpack_functions_[function] = {number, WebpackRole::startup};
    for (const WebpackParts::Module& module : parts.modules)
      webpack_functions_[module.function] = {number, WebpackRole::module, atom(module.id)};
  }
  for (const WebpackParts& inner : parts.inner) add_builds(inner, script);
}

// A chunk is loaded by the runtimes that share its global and lie nearest to it. With none, chunks keep together.
void Solver::find_builds(std::span<const WebpackParts> webpack) {
  for (uint32_t script = 0; script < scripts_.size(); ++script) add_builds(webpack[script], script);
  std::map<std::string, std::vector<uint32_t>> runtimes;
  for (uint32_t number = 0; number < builds_.size(); ++number) {
    if (builds_[number].parts->require_functions.empty()) continue;
    runtimes[builds_[number].parts->registry].push_back(number);
    builds_[number].runtimes = {number};
  }
  for (uint32_t number = 0; number < builds_.size(); ++number) {
    Build& chunk = builds_[number];
    if (!chunk.runtimes.empty()) continue;
    std::vector<uint32_t>& candidates = runtimes[chunk.parts->registry];
    if (candidates.empty()) candidates = {number};
    const std::string folder = folder_of(*scripts_[chunk.script]->file);
    const auto nearness = [&](uint32_t runtime) {
      return std::ranges::mismatch(folder, folder_of(*scripts_[builds_[runtime].script]->file)).in1 - folder.begin();
    };
    const auto best = nearness(*std::ranges::max_element(candidates, {}, nearness));
    std::ranges::copy_if(candidates, std::back_inserter(chunk.runtimes),
                         [&](uint32_t one) { return nearness(one) == best; });
    join_realms(builds_[chunk.runtimes[0]].script, scripts_[chunk.script]->file, false);
  }
  // A runtime's own table comes before any chunk's.
  for (const bool are_chunks : {false, true}) {
    for (uint32_t number = 0; number < builds_.size(); ++number) {
      if (builds_[number].parts->require_functions.empty() == are_chunks) add_webpack_modules(number);
    }
  }
}

void Solver::add_webpack_modules(uint32_t build) {
  const Build& own = builds_[build];
  for (const WebpackParts::Module& found : own.parts->modules) {
    Module& module = add_module();
    module.start = module.entry = scripts_[own.script]->address_of(*found.function);
    webpack_modules_[{build, atom(found.id)}] = &module;
    for (const uint32_t runtime : own.runtimes) webpack_modules_.try_emplace({runtime, atom(found.id)}, &module);
  }
}

Value Solver::webpack_require(uint32_t build) {
  Value& known = builds_[build].require;
  if (known.is_known()) return known;
  known = make({.shape = Shape::webpack_require, .detail = build});
  for (const std::string_view helper : {"d", "t", "n", "cw", "r", "e", "o"})
    fix(known, atom(helper), inside(root({std::string(webpack_root)}), atom(helper)));
  fix(known, atom("p"), text(""));
  fix(known, atom("b"), text(path_of(*scripts_[builds_[build].script]->file)));
  return known;
}

Cell Solver::start_webpack_function(const Node& node, FrameId in, const WebpackFunction& role, Cell function) {
  const Cell require = constant(webpack_require(role.build));
  if (role.role == WebpackRole::require) return require;
  Call start{.node = &node, .frame = in, .callee = function, .how = Calling::silent};
  if (role.role == WebpackRole::startup) {
    add_call(start, std::array{require});
    return function;
  }
  const Module& module = *webpack_modules_.at({role.build, role.id});
  start.receiver = constant(module.own_exports);
  add_call(start, std::array{constant(module.object), start.receiver, require});
  // The runtime's own handling of its table would only blur this.
  return Cell::none;
}

void Solver::call_webpack(CallId id, uint32_t build) {
  call(id).is_built_in = true;
  loads.push_back({call(id).node, call(id).frame});
  watch(argument(call(id), 0), [this, id, build](Value name) {
    const Call& own = call(id);
    if (!atom_of(name)) return;
    auto found = webpack_modules_.find({build, *atom_of(name)});
    if (found == webpack_modules_.end()) found = webpack_modules_.find({builds_[build].runtimes[0], *atom_of(name)});
    const Module* module = found != webpack_modules_.end() ? found->second : nullptr;
    loads.push_back({own.node, own.frame, atom_of(name), nullptr, module, own.how == Calling::callback});
    if (module != nullptr) flow(module->exports, own.result);
  });
}

// d(exports, "a", getter), d(exports, {a: getter}) or d(exports, ["a", getter, "b", 0, value]).
void Solver::define_webpack_exports(CallId id) {
  const Call& own = call(id);
  const Cell exports = argument(own, 0), table = argument(own, 1);
  const auto got = [this, id](Cell getter) { return call_getter(*call(id).node, call(id).frame, getter, Cell::none); };
  const Node* arguments = own.node->child(Field::arguments);
  const Node* list = arguments != nullptr ? arguments->child(Kind::array) : nullptr;
  if (own.arguments > 2) return write_computed(exports, table, got(argument(own, 2)));
  if (list == nullptr)
    return for_each_entry(table, [this, exports, got](Atom key, Cell getter) { write(exports, key, got(getter)); });
  std::vector<const Node*> items;
  for (const Node& item : list->children()) items.push_back(&item);
  for (size_t place = 0; place + 1 < items.size(); place += 2) {
    const std::optional<Atom> name = key_of(items[place], own.frame);
    const bool is_value = items[place + 1]->kind == Kind::number;
    place += is_value ? 1 : 0;
    const Cell given = read_if_any(table, atom(std::to_string(place + 1)));
    if (name) write(exports, *name, is_value ? given : got(given));
  }
}

bool Solver::model_webpack(CallId id, std::string_view path) {
  if (!path.starts_with(webpack_root)) return false;
  const Call& own = call(id);
  const std::string_view helper = path.substr(path.rfind('.') + 1);
  const auto give_function = [&](Cell result) {
    const Value getter = make({.shape = Shape::getter, .self = result});
    flow(result, declare(getter, atom("a")));
    add(own.result, getter);
  };
  if (helper == "d") define_webpack_exports(id);
  if (helper == "n") give_function(either(read_if_any(argument(own, 0), atom("default")), argument(own, 0)));
  if (helper == "cw") {
    const Module& module = add_module();
    const Cell exports = constant(module.own_exports);
    call_instead(id, argument(own, 0), exports, std::array{constant(module.object), exports}, Calling::direct,
                 Cell::none);
    give_function(module.exports);
  }
  for (const Value require : helper == "t" ? values(own.receiver) : Values()) {
    if (object(require) == nullptr || object(require)->shape != Shape::webpack_require) continue;
    call_webpack(id, object(require)->detail);
    write(own.result, atom("default"), own.result);
  }
  return true;
}

}  // namespace rea::javascript
