#include "dotnet/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "dotnet/code/body.h"
#include "dotnet/code/dispatch.h"
#include "dotnet/metadata/attributes.h"
#include "dotnet/metadata/declarations.h"
#include "dotnet/symbols.h"

namespace rea::dotnet {
namespace {

// At one call. An abstract method itself leads to all that implement it.
constexpr size_t most_candidates = 12;

template <class Row>
void sort_by_source(std::vector<Row>& rows) {
  if (!std::ranges::is_sorted(rows, {}, &Row::from)) std::ranges::stable_sort(rows, {}, &Row::from);
}

// What a call of one method may run besides it.
struct Overriders {
  std::vector<uint32_t> rows;
  bool may_have_others = false;
};

class Analyser {
 public:
  explicit Analyser(const Assembly& assembly)
      : assembly_(assembly),
        tables_(assembly.tables),
        symbols_(assembly, facts_),
        dispatch_(assembly, facts_.code_gaps),
        allowance_(assembly.file.bytes, "the method bodies and attributes"),
        initialisers_(tables_.count(Table::type_def) + 1),
        steppers_(initialisers_.size()),
        function_numbers_(tables_.count(Table::method) + 1) {}

  CodeFacts analyze() && {
    facts_.functions.reserve(function_numbers_.size());
    for (uint32_t row = 1; row <= tables_.count(Table::method); ++row) note_special(row);
    for (uint32_t row = 1; row <= tables_.count(Table::method); ++row) add_method(row);
    for (uint32_t row = 1; row <= tables_.count(Table::type_def); ++row) add_supertypes({Table::type_def, row});
    for (uint32_t row = 1; row <= tables_.count(Table::constant); ++row)
      attempt(facts_.string_gaps, [&] { add_constant(row); });
    for (uint32_t row = 1; row <= tables_.count(Table::custom_attribute); ++row)
      attempt(facts_.string_gaps, [&] { add_attribute(row); });
    for (FunctionFacts& function : facts_.functions) {
      sort_by_source(function.references);
      sort_by_source(function.flows);
    }
    add_strings();
    return std::move(facts_);
  }

 private:
  Address address_of(uint32_t method) const { return assembly_.address_of({Table::method, method}); }

  void note_special(uint32_t row) {
    const Token method{Table::method, row};
    const uint32_t owner = assembly_.owner_of(method).row;
    if (owner == 0 || assembly_.implementation(row) != Implementation::il) return;
    attempt(facts_.symbol_gaps, [&] {
      if (assembly_.name_of(method) == ".cctor") initialisers_[owner] = row;
      if (assembly_.name_of(method) == "MoveNext") steppers_[owner] = row;
      if (const Token accessed = accessed_by(assembly_, method)) accessors_.emplace(accessed, row);
    });
  }

  void add_method(uint32_t row) {
    const Implementation implementation = assembly_.implementation(row);
    if (implementation == Implementation::platform_invoke || implementation == Implementation::machine_code) return;
    method_ = {Table::method, row};
    function_numbers_[row] = facts_.functions.size();
    function_ = &facts_.functions.emplace_back(address_of(row));
    initialised_.clear();
    const bool is_read = guarded(function_->entry, [&] {
      if (implementation == Implementation::il) return add_body();
      if (implementation == Implementation::runtime) return add_flow(function_->entry, FlowKind::unresolved_call);
      add_candidates(function_->entry, overriders_of(method_), SIZE_MAX);
    });
    if (is_read) guarded(function_->entry, [&] { add_precise_initialiser(); });
  }

  bool guarded(Address at, const auto& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      add_fault({at, error.message()});
      return false;
    }
  }

  void add_fault(const Fault& fault) {
    add_flow(fault.address, FlowKind::undecodable);
    add_gap(facts_.code_gaps, fmt::format("the method at {}: {}", hex(function_->entry), fault.cause));
  }

  void add_flow(Address from, FlowKind kind, Address to = {}) { function_->flows.push_back({from, to, kind}); }

  void refer(Address from, Address to, ReferenceKind kind, Confidence confidence = Confidence::derived) {
    function_->references.push_back({from, to, kind, confidence});
  }

  void add_body() {
    allowance_.spend(1);
    const Body body = read_body(assembly_, method_.row);
    allowance_.spend(body.size);
    if (body.code.size() != 0) function_->ranges.push_back(body.code);
    for (const Fault& fault : body.faults) add_fault(fault);
    const Instruction* constraint = nullptr;
    for (const Instruction& next : body.instructions) {
      if (next.opcode->has_token()) guarded(next.range.start, [&] { add_token(next, constraint); });
      if (!next.opcode->name.ends_with('.')) constraint = nullptr;
      if (next.is("constrained")) constraint = &next;
      if (!next.is("switch")) continue;
      for (const Address target : next.targets) add_flow(next.range.start, FlowKind::switch_case, target);
    }
    for (const Clause& clause : body.clauses) {
      if (clause.caught) guarded(clause.address, [&] { add_type(clause.handler.start, clause.caught); });
    }
  }

  void add_token(const Instruction& next, const Instruction* constraint) {
    const Address at = next.range.start;
    if (next.is("calli")) return add_flow(at, FlowKind::unresolved_call);
    if (next.has_type()) return add_type(at, next.token());
    if (next.is("ldstr")) {
      if (const auto string = note_string(literal(assembly_, next.token()), Encoding::utf16))
        refer(at, *string, ReferenceKind::address);
      return;
    }
    const Token member = symbols_.bound(next.token());
    next.opcode->operand == Operand::method ? add_call(next, member, constraint) : add_access(next, member);
    add_types_of_member(next, member);
  }

  void add_access(const Instruction& next, Token member) {
    const Address at = next.range.start;
    const std::string_view stem = next.opcode->stem;
    refer(at, assembly_.address_of(member),
          stem.starts_with("st")  ? ReferenceKind::write
          : stem.ends_with("fld") ? ReferenceKind::read
                                  : ReferenceKind::address);
    if (stem.contains("sfld")) add_initialiser(at, assembly_.owner_of(member));
  }

  void collect_types(const Type& type, std::set<Address>& addresses) const {
    if (type.is_named()) addresses.insert(assembly_.address_of(type.token));
    for (const Type& part : type.parts) collect_types(part, addresses);
  }

  // Refers to each type that a type is made of, or to the type arguments of a member.
  void add_type(Address at, Token token) {
    auto known = types_in_.find(token.value());
    if (known == types_in_.end()) {
      std::set<Address> addresses;
      if (token.is(Table::member_ref) || token.is(Table::method_spec)) {
        const TypeArguments arguments = read_member(assembly_, token).arguments;
        for (const Type& type : arguments.of_type) collect_types(type, addresses);
        for (const Type& type : arguments.of_method) collect_types(type, addresses);
      } else {
        collect_types(read_type(tables_, token), addresses);
      }
      known = types_in_.emplace(token.value(), std::move(addresses)).first;
    }
    allowance_.spend(4 * known->second.size());
    for (const Address type : known->second) refer(at, type, ReferenceKind::address);
  }

  void add_types_of_member(const Instruction& next, Token member) {
    if (next.is("newobj")) {
      const Token made =
          member.is(Table::member_ref) ? tables_.token(column::member_parent, member.row) : assembly_.owner_of(member);
      if (const Token type = made && !made.is(Table::module_ref) ? read_type(tables_, made).token : Token())
        refer(next.range.start, assembly_.address_of(type), ReferenceKind::address);
    }
    if (next.token().is(Table::member_ref) || next.token().is(Table::method_spec))
      add_type(next.range.start, next.token());
  }

  void add_call(const Instruction& next, Token callee, const Instruction* constraint) {
    const Address at = next.range.start;
    const bool is_handed_over = next.is("ldftn") || next.is("ldvirtftn");
    const ReferenceKind kind = is_handed_over   ? ReferenceKind::callback
                               : next.is("jmp") ? ReferenceKind::jump
                                                : ReferenceKind::call;
    refer(at, assembly_.address_of(callee), kind, is_handed_over ? Confidence::inferred : Confidence::derived);
    if (next.is("newobj") || next.token().is(Table::method_spec)) add_state_machine(next, callee);
    if (!next.is("callvirt") && !next.is("ldvirtftn") && constraint == nullptr) return;

    const Overriders& overriders = overriders_of(callee);
    const Type receiver = constraint != nullptr ? read_type(tables_, constraint->token()) : Type();
    if (constraint == nullptr || receiver.is(Element::type_parameter) || receiver.is(Element::method_parameter) ||
        (receiver.token.is(Table::type_def) && (assembly_.flags_of(receiver.token) & flag::sealed_type) == 0))
      return add_candidates(at, overriders, most_candidates, kind);
    allowance_.spend(overriders.rows.size() / 16);
    for (const uint32_t row : overriders.rows) {
      if (assembly_.owner_of({Table::method, row}) == receiver.token)
        refer(at, address_of(row), kind, Confidence::inferred);
    }
  }

  const Overriders& overriders_of(Token callee) {
    if (const auto known = overriders_.find(callee.value()); known != overriders_.end()) return known->second;
    Overriders found;
    if (callee.is(Table::member_ref) ||
        (assembly_.flags_of(callee) & (flag::is_virtual | flag::is_final)) == flag::is_virtual) {
      const Member declared = read_member(assembly_, callee);
      found.rows = dispatch_.overriders(declared, symbols_.exact_name(callee));
      // Another assembly may derive from a type of this one. A delegate may hold anything.
      found.may_have_others =
          declared.name == "Invoke" ||
          (callee.is(Table::method) && (assembly_.flags_of(declared.owner.token) & flag::sealed_type) == 0);
    }
    return overriders_[callee.value()] = std::move(found);
  }

  void add_candidates(Address at, const Overriders& overriders, size_t most, ReferenceKind kind = ReferenceKind::call) {
    for (const uint32_t row : std::span(overriders.rows).first(std::min(most, overriders.rows.size())))
      refer(at, address_of(row), kind, Confidence::inferred);
    if (overriders.may_have_others || overriders.rows.size() > most) add_flow(at, FlowKind::unresolved_call);
  }

  // An iterator returns a new object of a generated class. An async method hands its own to a builder's Start.
  void add_state_machine(const Instruction& next, Token callee) {
    Token machine = assembly_.owner_of(callee);
    if (!next.is("newobj")) {
      const std::string_view name = assembly_.name_of(callee);
      if (name != "Start" && name != "MoveNext") return;
      const Member start = read_member(assembly_, next.token());
      if (start.arguments.of_method.empty() || !start.owner.is_named() ||
          !assembly_.name_of(start.owner.token).contains("MethodBuilder"))
        return;
      machine = start.arguments.of_method.front().token;
    } else if (!machine || !is_generated(machine)) {
      return;
    }
    if (!machine.is(Table::type_def) || steppers_[machine.row] == 0 || machine == assembly_.owner_of(method_)) return;
    const bool is_lazy = next.is("newobj");
    refer(next.range.start, address_of(steppers_[machine.row]), is_lazy ? ReferenceKind::callback : ReferenceKind::call,
          is_lazy ? Confidence::inferred : Confidence::derived);
  }

  // An obfuscator may take the name or the attribute, and seldom takes both.
  bool is_generated(Token type) {
    if (steppers_[type.row] == 0) return false;
    const auto [known, is_new] = generated_.try_emplace(type.row, assembly_.name_of(type).starts_with('<'));
    if (is_new && !known->second)
      known->second = std::ranges::count(attributes_of(assembly_, type), "CompilerGenerated", &Attribute::name) != 0;
    return known->second;
  }

  // It runs before the first use of a static field, if it has not yet.
  void add_initialiser(Address at, Token type) {
    const uint32_t initialiser = type.is(Table::type_def) ? initialisers_[type.row] : 0;
    if (initialiser != 0 && initialiser != method_.row && initialised_.insert(type.row).second)
      refer(at, address_of(initialiser), ReferenceKind::callback, Confidence::inferred);
  }

  // Without beforefieldinit, it also runs before any static method or constructor.
  void add_precise_initialiser() {
    const Token type = assembly_.owner_of(method_);
    if (!type || initialisers_[type.row] == 0 || (assembly_.flags_of(type) & flag::before_field_init) != 0) return;
    if ((assembly_.flags_of(method_) & flag::is_static) != 0 || assembly_.name_of(method_) == ".ctor")
      add_initialiser(function_->entry, type);
  }

  void add_supertypes(Token type) {
    attempt(facts_.symbol_gaps, [&] {
      for (const Type& super : supertypes_of(assembly_, type)) {
        if (super.is_named()) point(type, assembly_.address_of(super.token));
      }
    });
  }

  // What is said of a method, its parameter or its property is the method's own reference, made from its row.
  void point(Token from, Address to) {
    if (from.is(Table::type_def) || from.is(Table::field))
      return facts_.pointers.push_back({assembly_.address_of(from), to, ReferenceKind::pointer});
    const auto from_method = [&](uint32_t row) {
      allowance_.spend(16);
      const Address declaration = assembly_.address_of(tables_.row({Table::method, row}));
      if (const auto number = function_numbers_[row])
        facts_.functions[*number].references.push_back({declaration, to, ReferenceKind::address});
    };
    if (from.is(Table::method)) return from_method(from.row);
    if (from.is(Table::param)) return from_method(method_with_parameter(from.row));
    for (auto [accessor, end] = accessors_.equal_range(from); accessor != end; ++accessor)
      from_method(accessor->second);
  }

  uint32_t method_with_parameter(uint32_t parameter) const {
    uint32_t row = 0;
    for (uint32_t step = std::bit_floor(tables_.count(Table::method)); step != 0; step /= 2) {
      if (tables_.has({Table::method, row + step}) && tables_.number(column::method_params, row + step) <= parameter)
        row += step;
    }
    return row;
  }

  void add_constant(uint32_t row) {
    if (static_cast<Element>(tables_.number(column::constant_type, row)) != Element::string) return;
    if (const auto string = note_string(tables_.blob(column::constant_value, row), Encoding::utf16))
      point(tables_.token(column::constant_owner, row), *string);
  }

  void add_attribute(uint32_t row) {
    constexpr size_t without_arguments = 4;
    const size_t size = tables_.blob(column::attribute_value, row).size();
    if (size <= without_arguments) return;
    allowance_.spend(size);
    for (const Bytes text : read_attribute(assembly_, row).strings) {
      if (const auto string = note_string(text, Encoding::utf8))
        point(tables_.token(column::attribute_owner, row), *string);
    }
  }

  std::optional<Address> note_string(Bytes text, Encoding encoding) {
    if (text.empty()) return std::nullopt;
    return strings_.try_emplace(assembly_.address_of(text), text, encoding).first->first;
  }

  // Those that no instruction loads are listed too, as far as the heap can be walked.
  void add_strings() {
    attempt(facts_.string_gaps, [&] {
      for (ByteReader heap(tables_.user_strings(), "the #US heap"); !heap.at_end();) {
        const Bytes text = heap.take(read_compressed(heap));
        const Address start = assembly_.address_of(text);
        const auto next = strings_.lower_bound(start);
        if (next == strings_.end() || next->first >= start + text.size())
          note_string(text.first(text.size() & ~size_t{1}), Encoding::utf16);
      }
    });
    Address end;
    for (const auto& [start, string] : strings_) {
      const auto [text, encoding] = string;
      if (start < end) {
        add_gap(facts_.string_gaps, fmt::format("the string at {} lies inside another, and is not listed", hex(start)));
        continue;
      }
      end = start + text.size();
      facts_.strings.push_back(
          {{start, end}, encoding, encoding == Encoding::utf16 ? utf8_from_utf16(text) : valid_utf8(as_text(text))});
    }
  }

  const Assembly& assembly_;
  const Tables& tables_;
  CodeFacts facts_;
  Symbols symbols_;
  Dispatch dispatch_;
  native::Allowance allowance_;
  std::vector<uint32_t> initialisers_, steppers_;          // each type's .cctor and MoveNext
  std::vector<std::optional<uint32_t>> function_numbers_;  // by the method's row
  std::multimap<Token, uint32_t> accessors_;               // by property or event
  std::unordered_map<uint32_t, Overriders> overriders_;
  std::unordered_map<uint32_t, bool> generated_;
  std::unordered_map<uint32_t, std::set<Address>> types_in_;  // by token
  std::map<Address, std::pair<Bytes, Encoding>> strings_;

  // Of the method at hand.
  Token method_;
  FunctionFacts* function_ = nullptr;
  std::set<uint32_t> initialised_;
};

}  // namespace

CodeFacts analyze(const Assembly& assembly) { return Analyser(assembly).analyze(); }

}  // namespace rea::dotnet
