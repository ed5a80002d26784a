#include "native/registrations/addon.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "native/arch/decoder.h"
#include "native/registrations/constructors.h"
#include "native/registrations/node_host.h"

namespace rea::native::registrations {
namespace {

// Work is counted in instructions and words of memory.
constexpr uint64_t most_work_on_one_constructor = 500'000;
constexpr uint64_t most_work_on_constructors = 3'000'000;
constexpr uint64_t most_work_on_exports = 6'000'000;
constexpr uint64_t most_work_on_one_trampoline = 20'000;
constexpr uint64_t most_work_in_all = 12'000'000;

enum class Role : uint8_t { none, initializer, v8_initializer, registers_module, makes_functions, sets_properties };

Role role_of(const CodeIndex& index, const CodeIndex::Symbol& symbol) {
  const std::string_view name = index.text(symbol.name);
  if (symbol.exported && name.starts_with("napi_register_module_v")) return Role::initializer;
  if (symbol.exported && name.starts_with("node_register_module_v")) return Role::v8_initializer;
  if (symbol.kind != SymbolKind::import) return Role::none;
  if (name == "napi_module_register" || name == "node_module_register") return Role::registers_module;
  const std::string method = v8_name(index.text(symbol.mangled));
  if (name == "napi_create_function" || name == "napi_define_properties" || name == "napi_define_class" ||
      method == "FunctionTemplate::New" || method == "Function::New")
    return Role::makes_functions;
  const bool sets = name == "napi_set_named_property" || name == "napi_set_property" || method == "Object::Set" ||
                    method == "Template::Set";
  return sets ? Role::sets_properties : Role::none;
}

std::string listed(const std::set<Address>& addresses) {
  constexpr size_t most_shown = 3;
  return listed_briefly(addresses, most_shown, [](Address address) { return hex(address); });
}

// What the paths through an initializer have in common, and what only some of them have.
struct Paths {
  struct Seen {
    size_t times = 0;
    Confidence confidence = Confidence::derived;
  };

  size_t count = 0;  // of those that export anything
  std::map<std::pair<std::string, Address>, Seen> functions;
  std::set<Address> unnamed, unknown;  // the sites of functions that lack a name or an address
};

class AddonReader {
 public:
  explicit AddonReader(Machine& machine)
      : machine_(machine), index_(machine.index), memory_(machine.memory), host_(machine) {}

  RegisteredFunctions read() && {
    read_symbols();
    run_constructors();
    if (host_.initializers.empty()) return {.gaps = {"the function that sets up the add-on's exports was not found"}};
    // Node calls only one, and the one that a constructor registers comes before any that is exported.
    const WalkReport report = initialize(*host_.initializers.begin());
    add_functions();
    add_gaps(report);
    return std::move(found_);
  }

 private:
  void read_symbols() {
    for (const CodeIndex::Symbol& symbol : index_.symbols()) {
      const Role role = role_of(index_, symbol);
      if (role == Role::initializer || role == Role::v8_initializer)
        exported_.insert({symbol.address, role == Role::v8_initializer});
      if (role < Role::registers_module) continue;
      machine_.lead_to(symbol.address);
      for (const CodeIndex::Edge& edge : index_.edges_into(symbol.address)) {
        const CodeIndex::Function* user = index_.source_of(edge);
        if (user == nullptr || user->origin == FunctionOrigin::stub) continue;
        if (role == Role::registers_module) registrars_.insert(user->entry);
        if (role == Role::makes_functions && edge.transfers_control()) sites_.insert(edge.from);
      }
    }
  }

  // They fill tables that the initializer reads, and may be what tells Node of it.
  void run_constructors() {
    const auto run = [&](Address function) {
      WalkPlan plan{.function = function, .most_work = most_work_on_one_constructor};
      plan.at_end = [&](const Path& path) {
        if (path.end == PathEnd::returned && !path.passed_over_code) unfinished_constructors_.erase(function);
        return path.end == PathEnd::returned;
      };
      walk(machine_, host_, plan);
    };
    for (const Address function : constructors_of(machine_.image, index_)) {
      unfinished_constructors_.insert(function);
      if (machine_.work() < most_work_on_constructors) run(function);
    }
    for (const Address function : registrars_) {
      if (host_.initializers.empty() && machine_.work() < 2 * most_work_on_constructors) run(function);
    }
    if (host_.initializers.empty()) host_.initializers = exported_;
  }

  WalkReport initialize(NodeHost::Initializer initializer) {
    Objects& objects = host_.objects;
    const ObjectId exports = objects.add();
    const ObjectId module = objects.add();
    objects.set(module, "exports", exports);
    WalkPlan plan{initializer.function, {host_.environment, host_.value(exports)}, most_work_on_exports};
    if (initializer.takes_locals)
      plan.arguments = {host_.local(exports), host_.local(module), host_.local(objects.add())};
    plan.at_end = [&](const Path& path) {
      const bool has_returned = path.end == PathEnd::returned;
      if (!has_returned && whole_.count != 0) return false;
      const auto given = initializer.takes_locals ? objects.get(module, "exports") : host_.object(path.result);
      record(has_returned ? given.value_or(exports) : exports,
             !has_returned ? broken_ : (path.passed_over_code ? partial_ : whole_));
      has_returned_ = has_returned_ || has_returned;
      return false;
    };
    return walk(machine_, host_, plan);
  }

  void record(ObjectId exports, Paths& paths) {
    const Objects& objects = host_.objects;
    const auto named = objects.functions_under(exports);
    std::map<std::pair<std::string, Address>, Confidence> here;
    for (const auto& [path, id, is_exported] : named) {
      const Object function = objects[id];
      if (function.pointer.number() == 0) continue;  // a template may have no callback
      const auto targets = targets_of(function);
      if (targets.empty()) paths.unknown.insert(function.site);
      for (const auto& [target, confidence] : targets)
        here[{valid_utf8(path), target}] = is_exported ? confidence : Confidence::inferred;
    }
    for (const auto& [key, confidence] : here) {
      Paths::Seen& seen = paths.functions[key];
      seen = {seen.times + 1, std::max(seen.confidence, confidence)};
    }
    if (!here.empty()) ++paths.count;
    for (const ObjectId id : objects.functions_besides(named)) paths.unnamed.insert(objects[id].site);
  }

  std::optional<Address> code_at(Partial pointer) const {
    if (!pointer.number()) return std::nullopt;
    const Address address = index_.destination(untagged(machine_.image, {pointer.bits}));
    return machine_.image.is_executable(address) ? std::optional(address) : std::nullopt;
  }

  std::optional<Address> function_at(Partial pointer) const {
    const auto address = code_at(pointer);
    return address && index_.function_at(*address) != nullptr ? address : std::nullopt;
  }

  std::vector<std::pair<Address, Confidence>> targets_of(const Object& function) {
    const auto callback = code_at(function.pointer);
    if (!callback) return {};
    // NAN has one callback for all, and keeps each function in an External in a field of the data.
    std::vector<std::pair<Address, Confidence>> held;
    for (const Property& field :
         function.v8_data ? host_.objects.properties_of(*function.v8_data) : std::vector<Property>()) {
      const auto target = function_at(host_.objects[field.value].pointer);
      if (target && field.kind == Property::Kind::internal && !host_.objects[field.value].is_function)
        held.emplace_back(*target, Confidence::inferred);
    }
    if (!held.empty()) return held;
    return {behind_trampoline(*callback, function.data)};
  }

  // node-addon-api has one callback for each type of function, which calls the one in its data.
  std::pair<Address, Confidence> behind_trampoline(Address callback, Partial data) {
    constexpr uint64_t most_words = 8;
    WalkPlan plan{callback, {host_.environment, host_.environment}, most_work_on_one_trampoline};
    if (const auto function = function_at(data)) plan.stops.insert(*function);
    const uint64_t words = memory_.size_of(data).value_or(0) / memory_.word_size();
    for (uint64_t word = 0; word < words && words <= most_words; ++word) {
      if (const auto function = function_at(memory_.word(data + (word * memory_.word_size()))))
        plan.stops.insert(*function);
    }
    if (plan.stops.empty()) return {callback, Confidence::derived};
    const auto [known, is_new] = trampolines_.try_emplace({callback, data.bits, plan.stops});
    if (is_new && machine_.work() < most_work_in_all) {
      const auto memory = memory_.mark();
      const auto objects = host_.mark();
      plan.at_end = [&, &called = known->second](const Path& path) {
        if (path.end == PathEnd::stopped) called = path.address;
        return called.has_value();
      };
      host_.callback_data = data;
      walk(machine_, host_, plan);
      memory_.rewind(memory);
      host_.rewind(objects);
    }
    if (!known->second) closed_trampolines_.insert(callback);
    return {known->second.value_or(callback), Confidence::derived};
  }

  const Paths& best_paths() const { return whole_.count != 0 ? whole_ : (partial_.count != 0 ? partial_ : broken_); }

  void add_functions() {
    const Paths& best = best_paths();
    for (const auto& [key, seen] : best.functions) {
      const bool is_certain = &best == &whole_ && seen.times == best.count;
      found_.functions.push_back({key.first, key.second, is_certain ? seen.confidence : Confidence::inferred});
    }
    for (const auto& [key, seen] : partial_.functions) {
      if (!best.functions.contains(key)) found_.functions.push_back({key.first, key.second, Confidence::inferred});
    }
  }

  // Less those at which node-addon-api wraps an error, which it does under this key wherever a call may fail.
  std::set<Address> unreached_sites() const {
    constexpr std::string_view error_key = "4bda9e7e-4913-4dbc-95de-891cbf66598e-errorVal";
    std::map<const CodeIndex::Function*, std::vector<Address>> by_function;
    for (const Address site : sites_) {
      if (!machine_.reached.contains(site.value)) by_function[index_.function_containing(site)].push_back(site);
    }
    const auto is_key = [&](const CodeIndex::Edge& edge) {
      const CodeIndex::String* string = index_.string_containing(edge.to);
      return string != nullptr && index_.text(string->text).ends_with(error_key);
    };
    std::set<Address> unreached;
    for (const auto& [function, sites] : by_function) {
      if (function == nullptr || std::cmp_less(std::ranges::count_if(index_.edges(*function), is_key), sites.size()))
        unreached.insert(sites.begin(), sites.end());
    }
    return unreached;
  }

  void add_gaps(const WalkReport& report) {
    const auto add = [&](std::string_view sentence, const std::set<Address>& addresses) {
      if (!addresses.empty()) found_.gaps.push_back(fmt::format("{} {}", sentence, listed(addresses)));
    };
    for (const Paths* paths : {&whole_, &partial_, &broken_}) {
      if (paths != &best_paths() && (best_paths().count != 0 || (paths == &broken_ && has_returned_))) continue;
      unnamed_.insert(paths->unnamed.begin(), paths->unnamed.end());
      unknown_.insert(paths->unknown.begin(), paths->unknown.end());
    }
    add("no export name is known for a function made at", unnamed_);
    add("the callback is not known of a function made at", unknown_);
    add("a table of properties could not be read at", host_.unread_tables);
    add("functions may also be made, later or on a path that was not followed, at", unreached_sites());
    add("the set-up of the exports calls what is not known at", report.blind_transfers);
    add("what a shared callback calls was not found, so it stands for its exports:", closed_trampolines_);
    add("exports may depend on a constructor that was not followed to its end:", unfinished_constructors_);
    if (whole_.count == 0 && partial_.count != 0)
      found_.gaps.emplace_back("exports may depend on code in their set-up that could not be followed");
    if (report.ran_out) {
      found_.gaps.emplace_back("the limit on work was reached before every way to set up the exports was followed");
    } else if (!has_returned_) {
      found_.gaps.emplace_back("the set-up of the exports could not be followed to its end");
    }
    if (found_.functions.empty() && found_.gaps.empty())
      found_.gaps.emplace_back("the add-on was not seen to export any function; another library may do it");
  }

  Machine& machine_;
  const CodeIndex& index_;
  Memory& memory_;
  NodeHost host_;
  std::set<NodeHost::Initializer> exported_;
  std::set<Address> registrars_, unfinished_constructors_, sites_, closed_trampolines_, unnamed_, unknown_;
  std::map<std::tuple<Address, uint64_t, std::set<Address>>, std::optional<Address>> trampolines_;
  // Those that returned, those that did so but passed over code, and those that did not.
  Paths whole_, partial_, broken_;
  bool has_returned_ = false;
  RegisteredFunctions found_;
};

}  // namespace

RegisteredFunctions read_addon(Machine& machine) { return AddonReader(machine).read(); }

}  // namespace rea::native::registrations
