#include "native/decompile/calls/interfaces.h"

#include <algorithm>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/ssa/demand.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

// The words on the stack at which a value that is read as a float begins, and its width.
std::map<Location, Width> floats_on_stack(const Draft& draft) {
  std::map<Location, Width> found;
  for (Value node : live_nodes(draft.graph)) {
    if (!takes_floats(node->op)) continue;
    for (Value source : sources_of({node->in.data(), node->is(Op::fround) ? 1 : node->in.size()})) {
      Value word = source;
      while (word->is(Op::insert) || word->is(Op::zext) || (word->is(Op::extract) && word->immediate == 0))
        word = word->in[0];
      if (word->is(Op::entry) && is_on_stack(word->immediate)) found[word->immediate] = source->width;
    }
  }
  return found;
}

// Marks the parameters and the result that the function itself, or a library, shows to be pointers.
void mark_pointers(const Subject& subject, const Draft& draft, Signature& signature) {
  std::unordered_map<Value, bool> pointers;  // and whether each is text
  for (const Block* block : draft.graph.blocks) {
    for (Value effect : block->effects) {
      if (effect->is(Op::load) || effect->is(Op::store)) pointers.try_emplace(split_offset(effect->in[0]).base);
      const Callee callee = effect->is(Op::call) ? draft.callee_of(subject, effect) : Callee();
      const auto library = callee.import != nullptr ? known_signature(subject, callee) : std::nullopt;
      if (!library) continue;
      const auto note = [&](Value value, c::Type type) {
        if (value != nullptr && type->is(c::TypeKind::pointer))
          pointers[value] |= c::same(type->target, c::integer_type(1, true));
      };
      for (const Parameter& parameter : library->parameters)
        note(operand_at(draft, effect, parameter.location), parameter.declared);
      note(effect, library->prototype->type->target);
    }
  }
  const auto mark = [&](Parameter& parameter, bool is_text) {
    parameter.is_pointer |= parameter.width == subject.abi.word && !parameter.is_float;
    parameter.is_text |= parameter.is_pointer && is_text;
  };
  for (const auto& [value, is_text] : pointers) {
    const auto parameter = std::ranges::find(signature.parameters, value->immediate, &Parameter::location);
    if (value->is(Op::entry) && parameter != signature.parameters.end()) mark(*parameter, is_text);
  }
  std::vector<Value> returned;
  for (Value exit : draft.return_nodes()) returned.push_back(exit->in[0]);
  for (Value source : signature.results.size() == 1 ? sources_of(returned) : std::vector<Value>()) {
    const auto known = pointers.find(source->is(Op::result) && !pointers.contains(source) ? source->in[0] : source);
    if (source->is(Op::address))
      mark(signature.results[0], subject.index.string_containing({source->immediate}) != nullptr);
    if (known != pointers.end() && !source->is_constant()) mark(signature.results[0], known->second);
  }
}

c::Convention convention_of(const Abi& abi, const Signature& signature, uint64_t popped) {
  const auto in_registers =
      std::ranges::count_if(signature.parameters, [](const Parameter& p) { return !is_on_stack(p.location); });
  if (!abi.callee_may_pop || signature.is_variadic || popped != signature.stack_words(abi) * abi.word_size())
    return c::Convention::standard;
  for (int place = 0; place < in_registers; ++place) {
    if (place >= 2 || signature.parameters[place].location != abi.fastcall_arguments[place])
      return c::Convention::standard;
  }
  if (in_registers == 0) return popped == 0 ? c::Convention::standard : c::Convention::stdcall;
  return in_registers == 1 ? c::Convention::thiscall : c::Convention::fastcall;
}

// A parameter takes an analyst's type for it if it would still be passed in the same place.
void retype_parameters(const Subject& subject, FunctionRow function, Signature& signature) {
  const auto given = subject.declared.variables_of(function->entry);
  size_t shown = 0;
  for (Parameter& parameter : std::span(signature.parameters).subspan(signature.record_size ? 1 : 0)) {
    const auto note = parameter.is_speculative ? given.end() : given.find("a" + std::to_string(++shown));
    const c::Type type = note != given.end() ? note->second.type : nullptr;
    if (type == nullptr || !type->is_scalar()) continue;
    const Parameter typed{
        parameter.location, static_cast<Width>(8 * type->size), type->is(c::TypeKind::floating), false, type,
        parameter.name};
    const bool stays =
        is_on_stack(parameter.location)
            ? typed.words(subject.abi) == parameter.words(subject.abi) &&
                  (typed.is_float == parameter.is_float || subject.abi.float_arguments.empty())
            : typed.words(subject.abi) == parameter.words(subject.abi) && typed.width <= 64 &&
                  (typed.is_float == parameter.is_float ||
                   (!subject.abi.is_float(typed.location) && subject.abi.passes_as_integer(typed.width))) &&
                  !(subject.abi.float_passing == FloatPassing::leading && subject.abi.is_float(typed.location) &&
                    typed.width != parameter.width);
    if (stays) parameter = typed;
    signature.is_analysts |= stays;
  }
}

// A compiler may pass arguments as it likes to a function whose callers it all sees.
bool agrees(const Abi& abi, const Signature& declared, const Signature& inferred,
            const std::map<Location, uint64_t>& used) {
  const auto is_declared = [&](const auto& use) { return declared.parameter_at(abi, use.first) != nullptr; };
  const bool moves_result = !declared.results.empty() && !inferred.results.empty() && abi.returns_floats_extended &&
                            inferred.results[0].is_float &&
                            inferred.results[0].location != declared.results[0].location;
  return declared.is_variadic == inferred.is_variadic && !moves_result && std::ranges::all_of(used, is_declared);
}

}  // namespace

Signature Interfaces::infer(FunctionRow function) const {
  const Abi& abi = subject_.abi;
  if (const std::optional<Signature> given = analysts_signature(subject_, {function}))
    return abi.callee_may_pop ? in_private_registers(abi, *given, usage(function).bits) : *given;
  const Usage& used = usage(function);
  const std::shared_ptr<const Draft> draft = drafts_.of(function);
  Signature signature{.results = results_.of(function), .is_variadic = used.is_variadic};
  const bool floats_may_overflow =
      !abi.pairs_registers() &&
      (abi.float_arguments.empty() || abi.arguments_share_places || used.bits.contains(abi.float_arguments.back()));
  const bool uses_stack = !used.bits.empty() && is_on_stack(used.bits.rbegin()->first);
  const std::map<Location, Width> floats =
      uses_stack && floats_may_overflow ? floats_on_stack(*draft) : std::map<Location, Width>();
  const auto add = [&](Parameter parameter) {
    if (signature.parameter_at(abi, parameter.location) == nullptr)
      signature.parameters.push_back(std::move(parameter));
  };
  for (const auto& [location, bits] : used.bits) {
    Parameter parameter{location, std::max<Width>(width_holding(bits), abi.is_float(location) ? 32 : 8),
                        abi.is_float(location)};
    const auto read =
        draft->frame.argument_reads.find((location - first_stack_word) * static_cast<int64_t>(abi.word_size()));
    if (read != draft->frame.argument_reads.end() && read->second > abi.word && !abi.pairs_registers())
      parameter.width = read->second;
    if (const auto as_float = floats.find(location); as_float != floats.end())
      parameter.width = std::max(parameter.width, as_float->second);
    parameter.is_float |=
        parameter.width == 80 || (floats.contains(location) && floats.at(location) == parameter.width);
    add(used.shapes.parameter_at(abi, location).value_or(parameter));
  }
  for (const Location location : used.passed_on) add({location, abi.word, false, true});
  if (!signature.results.empty() && signature.results[0].is_speculative &&
      abi.is_standard_argument(signature.results[0].location))
    add({signature.results[0].location, signature.results[0].is_float ? Width{64} : abi.word,
         signature.results[0].is_float, true});

  const uint64_t popped = outlines_.popped_by({function}).value_or(0);
  const size_t words =
      std::max<size_t>(draft->frame.named_words.value_or(0), std::min<size_t>(popped / abi.word_size(), 64));
  for (size_t word = 0; word < words; ++word) add({static_cast<Location>(first_stack_word + word), abi.word});
  // Any register that a variadic function does not name, a real va_list would give before the stack.
  for (const Location location : used.is_variadic ? abi.integer_arguments : std::vector<Location>()) {
    if (!draft->frame.unnamed_registers[location] && !abi.passes_unnamed_on_stack)
      add({location, abi.word, false, location != abi.integer_arguments[0]});
  }
  // Where the second register of fastcall is used, the first has an argument too.
  if (!abi.fastcall_arguments.empty() && used.bits.contains(abi.fastcall_arguments[1]) &&
      has_unknown_callers(subject_, function))
    add({abi.fastcall_arguments[0], abi.word});
  arrange_parameters(abi, signature);
  signature.convention = convention_of(abi, signature, popped);
  mark_pointers(subject_, *draft, signature);
  find_returned_record(function, signature);

  const std::optional<Signature> declared = known_signature(subject_, {function});
  const bool has_same_names =
      declared && (!declared->is_variadic || declared->parameters.size() == signature.parameters.size());
  return has_same_names && agrees(abi, *declared, signature, used.bits) ? *declared : signature;
}

const Signature& Interfaces::of(FunctionRow function) const {
  return signatures_.get(function, [&] {
    Signature signature = infer(function);
    retype_parameters(subject_, function, signature);
    return signature;
  });
}

std::shared_ptr<Draft> Interfaces::final_draft(FunctionRow function) const {
  of(function);
  std::shared_ptr<const Draft> first = drafts_.of(function);
  const bool is_enough = std::ranges::all_of(first->call_nodes(), [&](Value call) {
    const CallSite& site = first->calls[call->immediate];
    const std::optional<Signature> signature = of(first->callee_of(subject_, call));
    const auto is_wanted = [&](Location location) { return signature->may_take(subject_.abi, location); };
    if (subject_.abi.adjoins_arguments && signature && signature->is_variadic && signature->prototype == nullptr)
      return false;
    return !signature || (signature->stack_words(subject_.abi) <=
                              static_cast<size_t>(std::ranges::count_if(site.locations, is_on_stack)) &&
                          std::ranges::all_of(site.doubtful_addresses, is_wanted));
  });
  // A callee may ask for this once the draft is gone.
  evident_in(function);
  first.reset();
  std::shared_ptr<Draft> draft = drafts_.take(function);
  if (is_enough) return draft != nullptr ? std::move(draft) : make_draft(subject_, outlines_, function);
  return make_draft(subject_, outlines_, function, [&](Callee callee) { return of(callee); });
}

std::optional<Signature> Interfaces::of(Callee callee) const {
  if (callee.function != nullptr) return of(callee.function);
  return known_signature(subject_, callee);
}

}  // namespace rea::native::decompile
