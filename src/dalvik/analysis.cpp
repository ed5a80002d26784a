#include "dalvik/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/tally.h"
#include "dalvik/constants.h"
#include "dalvik/links.h"
#include "dalvik/spelling.h"
#include "domain/crossings.h"

namespace rea::dalvik {
namespace {

// What the analyses of all methods share.
struct Context {
  const AppCode& app;
  Hierarchy& hierarchy;
  Links& links;
  std::map<std::string, std::string, std::less<>> components;
  std::unordered_map<const ClassNode*, MethodList> bodies;
};

// Any number of members and instructions may share one long value, so each reading counts towards the bound on work.
template <class Read>
std::invoke_result_t<Read> counted_read(Hierarchy& hierarchy, const Read& read) {
  constexpr size_t cost_of_fault = 1000;
  if (!hierarchy.spend(0)) return {};
  try {
    std::invoke_result_t<Read> values = read();
    for (const Constant& value : values) hierarchy.spend(value.text.size() / 16);
    return values;
  } catch (const Error&) {
    hierarchy.spend(cost_of_fault);
    throw;
  }
}

// None or one.
std::vector<Constant> first_values(const Context& context, Address field) {
  return counted_read(context.hierarchy, [&] {
    std::vector<Constant> values;
    if (auto value = initial_constant(context.app, field)) values.push_back(std::move(*value));
    return values;
  });
}

// Finds what one method refers to.
class MethodScanner {
 public:
  MethodScanner(Context& context, const MethodView& view, FunctionFacts& function)
      : context_(context),
        links_(context.links),
        dex_(view.dex),
        view_(view),
        function_(function),
        owner_(context.hierarchy.named(view.owner().type)) {}

  // Gives the first fault.
  std::optional<std::string> scan(std::span<const Annotation> annotations) && {
    const Code code = view_.code();
    std::optional<std::string> fault = code.fault;
    const auto attempt = [&](const auto& step) {
      auto found = fault_in(step);
      if (!found) return;
      function_.flows.push_back({from_, from_, FlowKind::undecodable});
      if (!fault) fault = std::move(found);
    };
    attempt([&] { add_declaration(annotations); });
    if (!view_.method.access.has(Access::is_static)) this_registers_.insert(code.registers - code.argument_registers);
    for (const Instruction& instruction : code.instructions) {
      from_ = code.address(instruction.offset);
      attempt([&] { add_instruction(code, instruction); });
    }
    if (code.fault) function_.flows.push_back({from_, from_, FlowKind::undecodable});
    std::ranges::stable_sort(function_.references, {}, &Reference::from);
    std::ranges::stable_sort(function_.flows, {}, &Flow::from);
    return fault;
  }

 private:
  void refer(std::optional<Address> to, ReferenceKind kind, Confidence confidence = Confidence::derived) {
    if (to) function_.references.push_back({from_, *to, kind, confidence});
  }

  void hand_over(const MethodList& methods) {
    for (const MethodNode* method : methods) refer(method->entry, ReferenceKind::callback, Confidence::inferred);
  }

  void add_declaration(std::span<const Annotation> annotations) {
    for (const Annotation& annotation : annotations) add_constant(annotation);
    if (view_.method.access.has(Access::is_abstract)) add_candidates(links_.method(dex_, view_.method.id));
  }

  void add_constant(const Constant& constant) {
    for (const uint32_t string : constant.strings) refer(links_.string(dex_, string), ReferenceKind::address);
    for (const MethodHandle handle : constant.handles) add_handle(handle);
  }

  void add_handle(MethodHandle handle) {
    if (handle.is_field) return refer(links_.field(dex_, handle.id).address, ReferenceKind::address);
    refer(links_.method(dex_, handle.id).address, ReferenceKind::callback);
  }

  // The first use of a class runs its static initialiser, after those of its superclasses.
  void initialize(const ClassNode& used) {
    if (used.is_foreign() || &used == &owner_ || !initialized_.insert(&used).second) return;
    const auto& own = context_.hierarchy.lineage(owner_);
    for (const ClassNode* node = &used; node != nullptr; node = node->superclass) {
      const bool has_run = std::ranges::count(own, node) != 0 && !node->is_foreign() &&
                           !node->definition->access.has(Access::is_interface);
      if (has_run || !context_.hierarchy.spend(1) || (node != &used && !initialized_.insert(node).second)) return;
      if (node->initializer != nullptr) refer(node->initializer->entry, ReferenceKind::call, Confidence::inferred);
    }
  }

  void add_instruction(const Code& code, const Instruction& instruction) {
    switch (instruction.operand) {
      case Operand::none:
        if (instruction.is_in(Op::move_object, Op::move_result - 1)) note_move(instruction);
        return;
      case Operand::literal:
        if (may_load_resource(instruction)) refer(links_.resource(instruction.value), ReferenceKind::address);
        return;
      case Operand::target:
        return add_payload(code, instruction);
      case Operand::string:
        return refer(links_.string(dex_, instruction.index()), ReferenceKind::address);
      case Operand::type:
        return add_type(instruction);
      case Operand::field:
        return add_field(instruction);
      case Operand::method:
        return add_call(instruction);
      case Operand::call_site:
        return add_call_site(instruction.index());
      case Operand::handle:
        return add_handle(dex_.method_handle(instruction.index()));
      case Operand::prototype:
        dex_.prototype(instruction.index());
    }
  }

  // Flow is ignored, which is enough for what is only inferred.
  void note_move(const Instruction& move) {
    if (this_registers_.contains(move.reg(1))) {
      this_registers_.insert(move.reg(0));
    } else {
      this_registers_.erase(move.reg(0));
    }
  }

  void add_payload(const Code& code, const Instruction& instruction) {
    if (const auto cases = code.switches.find(instruction.offset); cases != code.switches.end()) {
      for (const auto [key, target] : cases->second) {
        function_.flows.push_back({from_, code.address(target), FlowKind::switch_case});
        refer(links_.resource(key), ReferenceKind::address);
      }
    }
  }

  void add_type(const Instruction& instruction) {
    const auto [address, node] = links_.type(dex_, instruction.index());
    refer(address, ReferenceKind::address);
    // Such a class is named to make an Intent.
    if (instruction.opcode == Op::const_class && node != &owner_ && context_.components.contains(node->type))
      hand_over(event_methods(context_.hierarchy, *node));
    if (instruction.opcode != Op::new_instance) return;
    initialize(*node);
    const auto [bodies, is_new] = context_.bodies.try_emplace(node);
    if (is_new) bodies->second = bodies_of(context_.hierarchy, *node);
    hand_over(bodies->second);
  }

  void add_field(const Instruction& instruction) {
    const FieldNode& field = links_.field(dex_, instruction.index());
    const bool writes = instruction.is_in(Op::iput, Op::sget - 1) || instruction.opcode >= Op::sput;
    refer(field.address, writes ? ReferenceKind::write : ReferenceKind::read);
    if (instruction.opcode >= Op::sget) initialize(*field.owner);
    // A library reads the ids of its resources from the fields of R.
    if (instruction.opcode != Op::sget || context_.app.is_alone()) return;
    for (const Constant& value : first_values(context_, field.address))
      refer(links_.resource(value.int_value.value_or(0)), ReferenceKind::address);
  }

  void add_candidates(const MethodLink& link) {
    for (const Address candidate : link.candidates) refer(candidate, ReferenceKind::call, Confidence::inferred);
    if (link.has_others) function_.flows.push_back({from_, {}, FlowKind::unresolved_call});
  }

  void add_call(const Instruction& instruction) {
    const MethodLink& link = links_.method(dex_, instruction.index());
    const uint8_t opcode = instruction.listed_opcode();
    refer(link.address, ReferenceKind::call);
    if (opcode == Op::invoke_static) initialize(*link.owner);
    if (opcode == Op::invoke_virtual || opcode == Op::invoke_interface) add_candidates(link);
    if (link.is_reflective) function_.flows.push_back({from_, {}, FlowKind::unresolved_call});
    if (link.owner->is_foreign()) add_listeners(instruction, opcode == Op::invoke_static ? 0 : 1);
  }

  // As in button.setOnClickListener(this).
  void add_listeners(const Instruction& call, size_t first_argument) {
    const auto is_this = [&](size_t number) { return this_registers_.contains(call.reg(number)); };
    if (call.register_count <= first_argument ||
        std::ranges::none_of(std::views::iota(first_argument, size_t{call.register_count}), is_this))
      return;
    size_t number = first_argument;
    for (const std::string_view type : dex_.prototype(dex_.method(call.index()).prototype).parameters) {
      if (number < call.register_count && is_this(number))
        hand_over(listener_methods(context_.hierarchy, owner_, type));
      number += is_wide(type) ? 2 : 1;
    }
  }

  void add_call_site(uint32_t index) {
    if (!context_.hierarchy.spend(1)) return function_.flows.push_back({from_, {}, FlowKind::unresolved_call});
    const CallSite site = read_call_site(dex_, index);
    context_.hierarchy.spend(site.arguments.text.size() / 16);
    if (!site.bootstrap.is_field) {
      const MethodLink& bootstrap = links_.method(dex_, site.bootstrap.id);
      refer(bootstrap.address, ReferenceKind::call);
      if (!bootstrap.owner->is_foreign()) function_.flows.push_back({from_, {}, FlowKind::unresolved_call});
    }
    add_constant(site.arguments);
  }

  Context& context_;
  Links& links_;
  const Dex& dex_;
  const MethodView& view_;
  FunctionFacts& function_;
  const ClassNode& owner_;
  Address from_ = function_.entry;
  std::unordered_set<uint32_t> this_registers_;
  std::unordered_set<const ClassNode*> initialized_;
};

// Methods may differ in their result alone, which is then added to the name: next():Object. Where the others are a
// compiler's bridges, the one that was written keeps the plain name.
void tell_apart(const Dex& dex, std::span<SymbolFacts> symbols) {
  std::unordered_map<std::string_view, std::vector<SymbolFacts*>> by_name(symbols.size());
  for (SymbolFacts& symbol : symbols) {
    if (symbol.source == NameSource::symbol_table) by_name[symbol.name].push_back(&symbol);
  }
  const auto method_of = [&](const SymbolFacts* symbol) { return dex.definitions().method_at(symbol->address); };
  const auto is_written = [&](const SymbolFacts* symbol) { return !method_of(symbol)->access.has(Access::is_bridge); };
  for (const auto& [name, alike] : by_name) {
    if (alike.size() == 1) continue;
    const bool has_one_written = std::ranges::count_if(alike, is_written) == 1;
    for (SymbolFacts* symbol : alike) {
      if (has_one_written && is_written(symbol)) continue;
      symbol->name += ':' + short_type_name(dex.prototype(dex.method(method_of(symbol)->id).prototype).result);
    }
  }
}

class Analysis {
 public:
  explicit Analysis(const AppCode& app) : app_(app), hierarchy_(app), links_(app, hierarchy_, facts_) {}

  CodeFacts run(const Progress& progress) && {
    size_t count = 0;
    for (const Dex& dex : app_.dexes()) count += dex.definitions().methods.size();
    Tally tally(progress, "reading methods", count);
    for (const Dex& dex : app_.dexes()) {
      for (const std::string& gap : dex.definitions().gaps) add_gap(dex, gap);
      for (const DefinedClass& definition : dex.definitions().classes) add_class(dex, definition);
      const size_t first_method = facts_.symbols.size();
      for (const DefinedMethod& method : dex.definitions().methods) add_method({dex, method});
      tell_apart(dex, std::span(facts_.symbols).subspan(first_method));
      tally.add(dex.definitions().methods.size());
    }
    links_.finish();
    std::ranges::move(hierarchy_.gaps(), std::back_inserter(facts_.code_gaps));
    return std::move(facts_);
  }

 private:
  // What is not read may have had a name, code and strings.
  void add_gap(const Dex& dex, std::string_view sentence) {
    for (auto* gaps : {&facts_.code_gaps, &facts_.symbol_gaps, &facts_.string_gaps})
      gaps->push_back(dex.about(sentence));
  }

  void attempt(const Dex& dex, std::string_view part, Address address, const auto& step) {
    if (const auto fault = fault_in(step)) add_gap(dex, fmt::format("{} at {}: {}", part, hex(address), *fault));
  }

  void hold_strings(const Dex& dex, Address holder, const auto& constants) {
    for (const Constant& constant : constants) {
      for (const uint32_t index : constant.strings) hold(holder, links_.string(dex, index));
    }
  }

  void hold(Address holder, std::optional<Address> held) {
    if (held) facts_.pointers.push_back({holder, *held, ReferenceKind::pointer, Confidence::observed});
  }

  void add_data(AddressRange row, std::string name, std::string mangled) {
    facts_.symbols.push_back({row.start, row.size(), std::move(name), std::move(mangled), {}, SymbolKind::data});
  }

  void add_class(const Dex& dex, const DefinedClass& definition) {
    add_data(definition.row, type_name(definition.type), decoded(definition.type));
    attempt(dex, "the class", definition.row.start, [&] {
      std::vector<uint32_t> supertypes = dex.type_list(definition.interfaces);
      if (definition.superclass != no_index) supertypes.insert(supertypes.begin(), definition.superclass);
      for (const uint32_t type : supertypes) {
        if (hierarchy_.spend(1)) hold(definition.row.start, links_.type(dex, type).address);
      }
      hold_strings(dex, definition.row.start,
                   counted_read(hierarchy_, [&] { return class_annotations(dex, definition); }));
    });
    for (const Member& field : definition.declared.fields) {
      const AddressRange row = dex.row_range(DexFile::fields, field.id);
      attempt(dex, "the field", row.start, [&] {
        const FieldId id = dex.field(field.id);
        add_data(row, name_of(id), descriptor_of(id));
        hold_strings(dex, row.start, first_values(context_, row.start));
        hold_strings(dex, row.start,
                     counted_read(hierarchy_, [&] { return field_annotations(dex, definition, field.id); }));
      });
    }
  }

  bool is_exported(const MethodView& view, std::span<const Annotation> annotations) const {
    const bool is_open = app_.is_alone() || context_.components.contains(view.owner().type);
    return (is_open && view.method.access.has(Access::is_public | Access::is_protected)) ||
           framework_methods_.contains(view.method.entry) ||
           std::ranges::any_of(annotations,
                               [](const Annotation& one) { return one.is_seen_at_run_time || one.text == "@Keep"; });
  }

  void add_method(const MethodView& view) {
    const DefinedMethod& method = view.method;
    const bool is_native = method.access.has(Access::is_native);
    std::vector<Annotation> annotations;
    attempt(view.dex, "the annotations of the method", method.entry, [&] {
      annotations = counted_read(hierarchy_, [&] { return method_annotations(view.dex, view.owner(), method.id); });
    });
    std::string name = hex(method.entry);
    attempt(view.dex, "the name of the method", method.entry, [&] {
      const MethodId id = view.id();
      name = view.dex.name_of(id);
      facts_.symbols.push_back({.address = method.entry,
                                .name = name,
                                .mangled = view.dex.descriptor_of(id),
                                .library = std::string(is_native ? jni_library : ""),
                                .kind = is_native ? SymbolKind::import : SymbolKind::function,
                                .exported = !is_native && is_exported(view, annotations)});
    });
    if (is_native) return;

    FunctionFacts function{.entry = method.entry};
    if (!method.instructions.contains(method.entry))
      function.ranges.push_back(view.dex.row_range(DexFile::methods, method.id));
    if (method.instructions.size() != 0) function.ranges.push_back(method.instructions);
    std::ranges::sort(function.ranges);
    if (const auto fault = MethodScanner(context_, view, function).scan(annotations)) {
      for (auto* gaps : {&facts_.code_gaps, &facts_.string_gaps})
        gaps->push_back(fmt::format("{} is not read in full: {}", name, *fault));
    }
    facts_.functions.push_back(std::move(function));
  }

  const AppCode& app_;
  CodeFacts facts_;
  Hierarchy hierarchy_;
  Links links_;
  Context context_{app_, hierarchy_, links_, component_types(app_)};
  const std::unordered_set<Address> framework_methods_ = framework_methods(hierarchy_);
};

}  // namespace

CodeFacts analyze(const AppCode& app, const Progress& progress) { return Analysis(app).run(progress); }

std::map<std::string, std::string, std::less<>> component_types(const AppCode& app) {
  std::map<std::string, std::string, std::less<>> types;
  for (auto [name, kind] : app.app().components()) {
    std::ranges::replace(name, '.', '/');
    types.emplace('L' + name + ';', std::move(kind));
  }
  return types;
}

}  // namespace rea::dalvik
