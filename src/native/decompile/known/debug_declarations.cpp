#include "native/decompile/known/debug_declarations.h"

#include <algorithm>

namespace rea::native {
namespace {

// Variables of different scopes may share a place. If they also have one size the first is kept, and else neither.
std::vector<DeclaredLocal> without_overlaps(std::vector<DeclaredLocal> locals) {
  const auto end_of = [](const DeclaredLocal& local) { return local.offset + static_cast<int64_t>(local.type->size); };
  const auto extent = [&](const DeclaredLocal& local) { return std::pair(local.offset, end_of(local)); };
  std::ranges::stable_sort(locals, {}, extent);
  locals.erase(std::ranges::unique(locals, {}, extent).begin(), locals.end());
  std::vector<DeclaredLocal> kept;
  int64_t reach = INT64_MIN;
  for (size_t index = 0; index < locals.size(); ++index) {
    const DeclaredLocal& local = locals[index];
    if (reach <= local.offset && (index + 1 == locals.size() || end_of(local) <= locals[index + 1].offset))
      kept.push_back(local);
    reach = std::max(reach, end_of(local));
  }
  return kept;
}

}  // namespace

void DebugDeclarations::open() {
  if (info_) return;
  info_.emplace();
  Gaps ignored;
  if (image_.reader) attempt(ignored, [&] { info_ = find_debug_info(image_, files_, ignored); });
  for (const auto& source : info_->sources) importers_.emplace_back(*source, platform_, library_);
}

const DebugDeclarations::Function& DebugDeclarations::function_at(Address entry) {
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = functions_.try_emplace(entry);
  if (!is_new) return known->second;
  open();
  Gaps ignored;
  for (size_t source = 0; source < importers_.size(); ++source) {
    std::optional<DebugFunction> function;
    attempt(ignored, [&] { function = info_->sources[source]->function_at(entry); });
    if (function) return known->second = import(std::move(*function), entry, importers_[source]);
  }
  return known->second;
}

DebugDeclarations::Function DebugDeclarations::import(DebugFunction function, Address entry, TypeImporter& importer) {
  Function result;
  for (DebugVariable& local : function.locals) {
    if (const c::Type type = importer.variable_type(local.type); type != nullptr && !local.name.empty())
      result.locals.push_back({std::move(local.name), type, local.offset});
  }
  result.locals = without_overlaps(std::move(result.locals));

  if (function.may_be_copy && plain_symbol_at(entry) == nullptr) return result;
  // GCC's DWARF does not say a convention, but a 32-bit Windows symbol does: _name@8 or @name@8.
  if (image_.format == Format::pe && image_.architecture == Architecture::x86) {
    const std::string* symbol = plain_symbol_at(entry);
    if (symbol != nullptr && symbol->contains('@') && !symbol->starts_with('?'))
      function.signature.convention = symbol->starts_with('@') ? DebugConvention::fastcall : DebugConvention::stdcall;
  }
  result.prototype.type = importer.function_type(function.signature);
  return result;
}

// As the file spells it. A copy has only names such as `parse.isra.0`.
const std::string* DebugDeclarations::plain_symbol_at(Address address) {
  if (!plain_symbols_) {
    Names names;
    attempt(names.gaps, [&] {
      image_.reader->add_symbols(image_, names);
      if (info_->separate_file) info_->separate_file->add_symbols(image_, names);
    });
    plain_symbols_.emplace();
    for (SymbolFacts& symbol : names.symbols) {
      if (symbol.name.contains('.')) continue;
      std::string& kept = (*plain_symbols_)[symbol.address];
      if (!kept.contains('@')) kept = std::move(symbol.mangled.empty() ? symbol.name : symbol.mangled);
    }
  }
  const auto found = plain_symbols_->find(address);
  return found == plain_symbols_->end() ? nullptr : &found->second;
}

std::optional<DeclaredGlobal> DebugDeclarations::global_containing(Address address) {
  const std::scoped_lock lock(mutex_);
  if (!globals_) {
    open();
    globals_.emplace();
    Gaps ignored;
    for (size_t source = 0; source < importers_.size(); ++source) {
      std::vector<DebugVariable> variables;
      attempt(ignored, [&] { info_->sources[source]->add_globals(variables); });
      for (const DebugVariable& variable : variables)
        globals_->emplace(Address{static_cast<uint64_t>(variable.offset)}, Global{source, variable.type});
    }
  }
  const auto after = globals_->upper_bound(address);
  if (after == globals_->begin()) return std::nullopt;
  const auto& [start, global] = *std::prev(after);
  const c::Type type = importers_[global.source].variable_type(global.type);
  if (type == nullptr || address - start >= type->size) return std::nullopt;
  return DeclaredGlobal{start, type};
}

c::Type DebugDeclarations::type_named(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (!named_types_) {
    open();
    named_types_.emplace();
    Gaps ignored;
    for (size_t source = 0; source < importers_.size(); ++source) {
      std::vector<TypeFacts> types;
      attempt(ignored, [&] { info_->sources[source]->add_types(types); });
      for (TypeFacts& type : types) named_types_->emplace(std::move(type.name), Global{source, type.id});
    }
  }
  const auto found = named_types_->find(name);
  return found == named_types_->end() ? nullptr : importers_[found->second.source].variable_type(found->second.type);
}

}  // namespace rea::native
