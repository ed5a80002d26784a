#include "providers/lldb/plan.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "domain/argument_count.h"
#include "domain/imports.h"
#include "domain/seen_calls.h"
#include "domain/static_places.h"
#include "native/decompile/decompiler.h"
#include "native/lift/lifter.h"
#include "process/host.h"
#include "providers/builtin/native_view.h"

namespace rea::lldb {
namespace {

using native::decompile::Abi;
using native::decompile::Signature;

constexpr size_t most_functions = 1000;
constexpr size_t most_breakpoints = 10'000;
constexpr size_t most_parameters = 16;
constexpr size_t guessed_parameters = 4;

void require_runnable(const Overview& overview) {
  const std::string host = process::host_identity().architecture;
  const bool is_for_host = overview.architecture == host || (overview.architecture == "x86" && host == "x86_64");
  if (may_be_traced(overview) && is_for_host) return;
  throw Error(
      ErrorCode::capability_unavailable,
      fmt::format("only an ELF program or library for this machine ({}) can be traced, and this is: {} {} for {}", host,
                  overview.format, overview.kind, overview.architecture),
      "emulate_function runs one function of machine code for another processor or system.");
}

// "ymm0.0" and "v0.0" are the low words of vectors.
std::string debugger_name(std::string name) {
  if (name.starts_with("ymm")) name[0] = 'x';
  return name.substr(0, name.find('.'));
}

ValueKind kind_of(const native::decompile::Parameter& parameter) {
  using native::c::TypeKind;
  const native::c::Type type = parameter.declared;
  if (parameter.is_float) return ValueKind::floating;
  if (type == nullptr)
    return parameter.is_text ? ValueKind::text : parameter.is_pointer ? ValueKind::pointer : ValueKind::word;
  if (!type->is(TypeKind::pointer)) return type->is_signed ? ValueKind::signed_integer : ValueKind::unsigned_integer;
  const bool is_text = type->target->is(TypeKind::integer) && type->target->size == 1 && type->target->is_signed;
  return is_text ? ValueKind::text : ValueKind::pointer;
}

// Finds arguments where the decompiler does, so that they are those of the pseudocode.
class Planner {
 public:
  explicit Planner(const CodeModel& model)
      : model_(model),
        index_(model.code()),
        view_(native_view(model.program())),
        abi_(native::decompile::abi_of(view_.image, native::lifter_for(view_.image)->registers())),
        declared_(native::read_declared_types(view_.image, view_.debug_files, &model.annotations(), &index_)),
        decompiler_(view_.image, index_, *declared_, {}) {}

  WatchedFunction watch(const StaticFunction& function, std::optional<size_t> argument_count) const {
    WatchedFunction watched{static_cast<const Place&>(function)};
    if (index_.function_at(function.address) != nullptr) watched.entries.push_back(function.address);
    if (function.is_import) add_calls_past_stub(watched);
    const Signature signature = signature_of(function);
    watched.is_declared = signature.prototype != nullptr;
    const auto given = declared_->variables_of(function.address);
    for (const auto& parameter : std::span(signature.parameters).subspan(signature.record_size ? 1 : 0)) {
      if (parameter.is_speculative || watched.parameters.size() == most_parameters) continue;
      const std::string key = fmt::format("a{}", watched.parameters.size() + 1);
      const std::string& name =
          given.contains(key) && !given.at(key).name.empty() ? given.at(key).name : parameter.name;
      watched.parameters.push_back(slot_of(parameter, name.empty() ? key : name));
    }
    if (argument_count) set_argument_count(watched.parameters, *argument_count);
    if (!signature.results.empty() && !signature.results[0].is_speculative) watched.result = result_of(signature);
    return watched;
  }

  std::vector<ImportedName> imports() const {
    std::vector<ImportedName> rows;
    for (const native::Import& import : view_.image.imports) {
      const auto* symbol = import.slots.empty() ? nullptr : import_at(index_, index_.destination(import.slots[0]));
      if (symbol == nullptr) continue;
      ImportedName& row = rows.emplace_back(ImportedName{{symbol->address, import.name}});
      std::ranges::copy_if(import.slots, std::back_inserter(row.slots), [&](Address slot) {
        const Region* region = model_.region_at(slot);
        return region != nullptr && region->name.starts_with(".got");
      });
    }
    return rows;
  }

 private:
  void add_calls_past_stub(WatchedFunction& import) const {
    for (const CodeIndex::Edge& edge : index_.edges_into(import.address)) {
      if (!edge.transfers_control() || index_.source_of(edge)->origin == FunctionOrigin::stub) continue;
      const auto body = model_.program().portable_body({.entry = edge.from, .ranges = {{edge.from, edge.from + 1}}});
      if (body.empty() || (body[0].target && index_.function_at(*body[0].target) != nullptr)) continue;
      (edge.kind == ReferenceKind::call ? import.calls : import.entries).push_back(edge.from);
    }
  }

  Signature signature_of(const StaticFunction& function) const {
    if (!function.is_import) {
      try {
        return decompiler_.signature(*index_.function_at(function.address));
      } catch (const Error&) {
        return guessed_signature();
      }
    }
    const CodeIndex::Symbol& import = *import_at(index_, function.address);
    const auto* prototype =
        declared_->library_function(index_.text(import.mangled.count != 0 ? import.mangled : import.name));
    const auto known = prototype != nullptr ? native::decompile::declared_signature(abi_, *prototype) : std::nullopt;
    return known ? *known : guessed_signature();
  }

  Signature guessed_signature() const {
    Signature signature{.results = {{abi_.integer_results[0], abi_.word}}};
    for (size_t number = 0; number < guessed_parameters; ++number)
      signature.parameters.push_back(word_parameter(number));
    return signature;
  }

  native::decompile::Parameter word_parameter(size_t number) const {
    const size_t registers = abi_.integer_arguments.size();
    if (number < registers) return {abi_.integer_arguments[number], abi_.word};
    return {static_cast<native::decompile::Location>(native::decompile::first_stack_word + number - registers),
            abi_.word};
  }

  // Those past the known ones are words, as most unnamed arguments are.
  void set_argument_count(std::vector<Slot>& slots, size_t count) const {
    size_t words = 0;
    for (const Slot& slot : slots) {
      if (slot.kind != ValueKind::floating || slot.registers.empty())
        words += (slot.size + abi_.word_size() - 1) / abi_.word_size();
    }
    while (slots.size() < count)
      slots.push_back(slot_of(word_parameter(words++), fmt::format("a{}", slots.size() + 1)));
    slots.resize(count);
  }

  Slot slot_of(const native::decompile::Parameter& parameter, std::string name) const {
    Slot slot{std::move(name), kind_of(parameter), (parameter.width + 7U) / 8U};
    if (native::decompile::is_on_stack(parameter.location)) {
      slot.stack_offset = (parameter.location - native::decompile::first_stack_word) * abi_.word_size();
      return slot;
    }
    slot.registers.push_back(debugger_name(abi_.registers[parameter.location].name));
    if (parameter.location == abi_.extended_result) slot.size = 10;
    return slot;
  }

  // One of two words is in a pair of registers.
  Slot result_of(const Signature& signature) const {
    Slot slot = slot_of(signature.results[0], "result");
    const auto* high = signature.result_at(abi_, abi_.integer_results[1]);
    if (signature.results[0].location == abi_.integer_results[0] && high != nullptr && !high->is_speculative &&
        (signature.prototype != nullptr || !high->is_unused)) {
      slot.registers.push_back(abi_.registers[abi_.integer_results[1]].name);
      slot.size = 2 * abi_.word_size();
    }
    return slot;
  }

  const CodeModel& model_;
  const CodeIndex& index_;
  NativeView view_;
  Abi abi_;
  std::unique_ptr<native::DeclaredTypes> declared_;
  native::Decompiler decompiler_;
};

void add_sites(const CodeIndex& index, const CodeIndex::Function* function, std::set<Address>& sites) {
  if (function == nullptr || function->origin == FunctionOrigin::stub) return;
  for (const Flow& flow : index.flows(*function)) {
    if (is_unresolved(flow)) sites.insert(flow.from);
  }
}

void require_few(size_t count, size_t most, std::string_view what) {
  if (count > most)
    throw Error(ErrorCode::resource_constraint, fmt::format("{} {} are over the limit of {}", count, what, most),
                "Name fewer functions, and leave all_indirect out.");
}

}  // namespace

Plan make_plan(const CodeModel& model, const std::vector<std::string>& names, bool all_indirect) {
  const Overview overview = model.program().overview();
  require_runnable(overview);
  require_few(names.size(), most_functions, "functions");
  Plan plan{overview.architecture, overview.kind == "shared library", model.program().file().size(),
            overview.image_base};
  for (const Region& region : model.program().regions()) plan.image_end = std::max(plan.image_end, region.range.end);
  if (names.empty() && !all_indirect) return plan;

  const CodeIndex& index = model.code();
  const Planner planner(model);
  std::set<Address> sites, named;
  size_t breakpoints = 0;
  std::vector<std::string> bare_names;
  std::vector<std::optional<size_t>> argument_counts;
  for (std::string_view name : names) {
    argument_counts.push_back(take_argument_count(name));
    bare_names.emplace_back(name);
  }
  for (size_t number = 0; const StaticFunction& function : find_functions(model, bare_names).functions) {
    const std::optional<size_t> argument_count = argument_counts[number++];
    if (!named.insert(function.address).second) continue;
    const WatchedFunction& watched = plan.functions.emplace_back(planner.watch(function, argument_count));
    breakpoints += watched.entries.size() + watched.calls.size();
    add_sites(index, index.function_at(function.address), sites);
  }
  for (const CodeIndex::Function& function : index.functions().first(all_indirect ? index.functions().size() : 0))
    add_sites(index, &function, sites);
  require_few(breakpoints + sites.size(), most_breakpoints, "breakpoints");
  plan.sites.assign(sites.begin(), sites.end());
  if (!sites.empty()) plan.imports = planner.imports();
  return plan;
}

}  // namespace rea::lldb
