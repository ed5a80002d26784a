#include "javascript/facts/calls.h"

#include "javascript/facts/platform.h"

namespace rea::javascript {
namespace {

// With more, a call is better called unresolved than said to lead to them all.
constexpr size_t most_callees = 4;

class CallReader {
 public:
  CallReader(Solver& solver, OutsideSymbols& outside)
      : solver_(solver), outside_(outside), platform_(solver), attribution_(solver) {}

  Findings read(size_t scripts) && {
    std::vector<std::pair<CallId, FrameId>> entries(solver_.entries.begin(), solver_.entries.end());
    std::ranges::stable_sort(entries, {}, &std::pair<CallId, FrameId>::first);
    for (uint32_t number = 0; number < solver_.calls.size(); ++number) {
      const auto id = static_cast<CallId>(number);
      if (solver_.call(id).how != Calling::silent && attribution_.is_live(solver_.call(id).frame))
        add_call(solver_.call(id), std::ranges::equal_range(entries, id, {}, &std::pair<CallId, FrameId>::first));
    }
    for (const Handler& handler : solver_.handlers) add_callbacks(handler.frame, *handler.node, handler.function);
    add_loads();
    add_constructions();
    platform_.add_effects(attribution_, outside_);
    const std::vector<Effect> effects = attribution_.settle();
    platform_.add_findings(attribution_, effects, outside_, findings_);
    add_references(effects);
    for (uint32_t script = 0; script < scripts; ++script) add_exports(solver_.module_of(script));
    std::ranges::stable_sort(findings_.names, {}, &UsageName::function);
    return std::move(findings_);
  }

 private:
  Address import_of(const External& api) {
    Address& known = imports_[&api];
    if (known != Address()) return known;
    SymbolFacts symbol{.name = api.path, .kind = SymbolKind::import, .source = NameSource::import_table};
    if (api.addon != nullptr) std::tie(symbol.library, symbol.mangled) = std::pair(api.addon->name, api.addon_export());
    return known = outside_.add(std::move(symbol));
  }

  void add_callbacks(FrameId frame, const Node& node, Cell functions) {
    if (!attribution_.is_live(frame) || platform_.registers_listener(node)) return;
    const std::vector<Value> found = solver_.functions_in(functions);
    for (const Value function : found.size() <= most_callees ? found : std::vector<Value>()) {
      const Effect effect{.frame = frame,
                          .reference = {attribution_.site_in(frame, node), solver_.entry_of(function),
                                        ReferenceKind::callback, Confidence::inferred}};
      const FrameId shared = solver_.object(function)->shared;
      shared != FrameId::none ? attribution_.add_entry(effect, shared) : attribution_.add(effect);
    }
  }

  void add_call(const Call& call, std::span<const std::pair<CallId, FrameId>> entries) {
    const Address site = attribution_.site_in(call.frame, *call.node);
    const Cells::Values callees = call.is_built_in ? Cells::Values() : solver_.values(call.callee);
    std::vector<const External*> apis;
    std::set<Address> functions;
    // A built-in method is followed for the receivers that are known.
    const bool is_method = call.is_built_in && call.how != Calling::construction;
    bool is_whole = !call.is_built_in ||
                    std::ranges::count(solver_.values(is_method ? call.receiver : call.callee), Value{Sort::many}) == 0;
    bool is_seen = call.is_built_in;
    for (const Value callee : callees) {
      const Object* own = solver_.object(callee);
      if (const External* api = solver_.external(callee)) apis.push_back(api);
      is_whole &= callee.is_known();
      is_seen |= own != nullptr && own->is_callable();
    }
    for (const auto& [id, target] : entries) functions.insert(attribution_.entry_of(target));
    const size_t count = functions.size() + apis.size();
    // A class with no constructor has nothing to call.
    const bool may_have_none = call.indirection != 0 || call.how == Calling::callback;
    const bool is_followed = count <= most_callees && is_whole && (is_seen || count != 0 || may_have_none);
    (is_followed ? findings_.followed_calls : doubtful_).push_back(site);
    if (count > most_callees) return;

    const bool is_sure = count == 1 && is_whole && std::ranges::none_of(apis, &External::is_guess);
    Effect effect{.frame = call.frame,
                  .reference = {site,
                                {},
                                call.how == Calling::callback ? ReferenceKind::callback : ReferenceKind::call,
                                is_sure ? Confidence::derived : Confidence::inferred}};
    const bool has_rivals = std::ranges::any_of(entries, [&](const auto& entry) {
      return solver_.frame(entry.second).function != solver_.frame(entries.front().second).function;
    });
    for (const auto& [id, target] : entries) attribution_.add_entry(effect, target, has_rivals);
    bool is_plumbing = false;
    for (const External* api : apis) {
      is_plumbing |= api->path.starts_with(webpack_root) || api->path.starts_with("Object.");
      effect.reference.to = api->path.starts_with(webpack_root) ? Address() : import_of(*api);
      if (effect.reference.to != Address()) attribution_.add(effect);
    }
    for (size_t place = 0; place < call.arguments && call.how != Calling::callback; ++place) {
      if (!is_seen && !is_plumbing) add_callbacks(call.frame, *call.node, solver_.argument(call, place));
      add_constant(call, site, solver_.argument(call, place));
    }
  }

  // A call uses the string that a constant stands for. A parameter's is its caller's affair.
  void add_constant(const Call& call, Address site, Cell argument) {
    const Frame& frame = solver_.frame(call.frame);
    const bool is_parameter = argument >= frame.first_parameter && argument < frame.parameter(frame.parameters);
    const Cells::Values values = solver_.values(argument);
    const std::optional<Address> literal =
        values.size() == 1 && !is_parameter ? solver_.literal_of(values[0]) : std::nullopt;
    const Address start = solver_.script_of(call.frame).address_of(*call.node);
    if (literal && frame.caller == CallId::none && !AddressRange{start, start + call.node->size()}.contains(*literal))
      attribution_.add({.frame = call.frame, .reference = {site, *literal, ReferenceKind::address}});
  }

  // The initialisers of fields are no function, so their calls are listed where the class is made, and not at `new`.
  bool initialises_fields(Value class_value, int depth = 0) {
    constexpr int most_ancestors = 32;
    const Object* own = solver_.object(class_value);
    if (own == nullptr || own->shape != Shape::class_value) return false;
    const auto [known, is_new] = has_calls_in_fields_.try_emplace(own->node, depth == most_ancestors);
    const Node* body = own->node->child(Field::body);
    if (!is_new || known->second || body == nullptr) return known->second;
    for (const Node& field : body->children()) {
      if (field.kind != Kind::field_definition || field.has(Mark::is_static)) continue;
      for (const Node* part = &field; part < &field + field.count; part += part->is_function() ? part->count : 1)
        known->second |= part->kind == Kind::call || part->kind == Kind::construction;
    }
    for (const Value parent : solver_.values(own->prototype)) known->second |= initialises_fields(parent, depth + 1);
    return known->second;
  }

  void add_constructions() {
    for (const Call& call : solver_.calls) {
      if (call.how == Calling::construction &&
          std::ranges::any_of(solver_.values(call.callee), [&](Value one) { return initialises_fields(one); }))
        doubtful_.push_back(attribution_.site_in(call.frame, *call.node));
    }
  }

  void add_loads() {
    std::map<std::pair<Address, std::optional<Atom>>, const Load*> distinct;
    for (const Load& load : solver_.loads) {
      if (!attribution_.is_live(load.frame)) continue;
      const Address site = attribution_.site_in(load.frame, *load.node);
      distinct.try_emplace({site, load.specifier}, &load);
      if (load.module != nullptr) attribution_.add({.frame = load.frame, .reference = {site, *load.module->entry}});
    }
    for (auto next = distinct.begin(); next != distinct.end(); ++next) {
      const auto& [site, specifier] = next->first;
      if (!specifier && std::next(next) != distinct.end() && std::next(next)->first.first == site) continue;
      const Load& load = *next->second;
      Dependency& row = findings_.dependencies.emplace_back(Dependency{.at = site, .is_lazy = load.is_lazy});
      if (specifier) row.specifier = solver_.spelling(*specifier);
      if (load.module != nullptr || load.file != nullptr)
        row.to = load.module != nullptr ? *load.module->start : load.file->base;
      if (!specifier) doubtful_.push_back(site);
    }
  }

  void add_references(std::span<const Effect> effects) {
    for (const Effect& effect : effects) {
      if (effect.use == Effect::no_use) findings_.references.push_back(effect.reference);
    }
    std::ranges::stable_sort(findings_.references, {}, &Reference::from);
    std::ranges::copy(attribution_.sites_left_to_callers(), std::back_inserter(doubtful_));
    std::ranges::sort(doubtful_);
    std::erase_if(findings_.followed_calls, [&](Address site) { return std::ranges::binary_search(doubtful_, site); });
    std::ranges::sort(findings_.followed_calls);
  }

  void add_exports(const Module& module) {
    Heap::Entries exports = solver_.entries_of(module.exports);
    exports.emplace_back("default", module.exports);
    for (const auto& [name, value] : exports) {
      const std::vector<Value> functions = solver_.functions_in(value);
      if (functions.size() == 1)
        findings_.names.push_back({.function = solver_.entry_of(functions[0]), .name = name, .is_export = true});
    }
  }

  Solver& solver_;
  OutsideSymbols& outside_;
  Platform platform_;
  Attribution attribution_;
  Findings findings_;
  std::vector<Address> doubtful_;
  std::map<const Node*, bool> has_calls_in_fields_;
  boost::unordered_flat_map<const External*, Address> imports_;
};

}  // namespace

Findings read_findings(Solver& solver, size_t scripts, OutsideSymbols& outside) {
  return CallReader(solver, outside).read(scripts);
}

}  // namespace rea::javascript
