#include "domain/crossing_binder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "domain/bytecode_files.h"
#include "domain/crossings.h"
#include "domain/imports.h"
#include "domain/jni_names.h"
#include "domain/names.h"

namespace rea {
namespace {

// Beside the assembly, or in runtimes/RID/native of a folder that holds it.
bool is_probed(std::string_view library, std::string_view assembly) {
  const std::string_view folder = folder_of(library);
  const size_t runtimes = folder.rfind("runtimes/");
  return folder == folder_of(assembly) || (runtimes != std::string_view::npos && folder.ends_with("/native/") &&
                                           assembly.starts_with(folder.substr(0, runtimes)));
}

std::string cause_in(const RegisteredFunctions& registered) {
  return registered.gaps.empty() ? "" : ": " + registered.gaps.front();
}

}  // namespace

std::string_view library_stem(std::string_view member) {
  std::string_view name = base_name(member);
  if (name.starts_with("lib")) name.remove_prefix(3);
  return name.substr(0, name.find('.'));
}

int platform_rank(const Member& program) { return program.architecture.value_or("").contains("64") ? 0 : 1; }

const CrossingBinder::SymbolTable& CrossingBinder::symbols_of(size_t program) {
  const auto [known, is_new] = symbols_.try_emplace(program);
  SymbolTable& table = known->second;
  try {
    if (is_new) table.model = programs_.model(program);
    for (const Symbol& symbol : is_new ? table.model->index().symbols() : std::span<const Symbol>()) {
      const CodeIndex& index = table.model->index();
      table.by_name.emplace(index.text(symbol.mangled.count != 0 ? symbol.mangled : symbol.name), &symbol);
    }
  } catch (const Error& error) {
    if (!is_members_fault(error)) throw;
    table.model.reset();
    failures_.insert(programs_.row(program).member + ": " + error.message());
  }
  return table;
}

const RegisteredFunctions& CrossingBinder::registered_by(size_t program) {
  const auto [known, is_new] = registered_.try_emplace(program);
  try {
    if (is_new) known->second = registered_functions(*programs_.model(program));
  } catch (const Error& error) {
    if (!is_members_fault(error)) throw;
    known->second.gaps = {error.message()};
  }
  return known->second;
}

std::vector<Definition> CrossingBinder::in_member(std::string_view member, const std::string& name) {
  std::vector<Definition> found;
  std::optional<std::string> cause;
  for (const size_t library : programs_.programs_at(member)) {
    cause = cause_in(registered_by(library));
    for (const RegisteredFunction& function : registered_by(library).functions) {
      if (function.name == name) found.push_back({{library, function.function}, function.confidence});
    }
    if (!programs_.is_bytecode(library)) continue;
    for (auto [next, end] = symbols_of(library).by_name.equal_range(name); next != end; ++next) {
      if (next->second->exported) found.push_back({{library, next->second->address}});
    }
  }
  if (found.empty() && !member.empty() && (cause || member.ends_with(".node")))
    failures_.insert(fmt::format("no function of {} was found for {}{}", member, name, cause.value_or("")));
  return found;
}

// The nearest, but one under ref/ has only declarations.
std::optional<size_t> CrossingBinder::assembly_named(std::string_view name, size_t importer) {
  std::optional<std::pair<std::pair<bool, ptrdiff_t>, size_t>> best;
  for (const std::string_view ending : {".dll", ".exe"}) {
    for (const auto& [program, path, is_exact] : programs_.files_named(std::string(name).append(ending))) {
      const std::pair rank(!path.starts_with("ref/") && !path.contains("/ref/") && !path.contains("!ref/"),
                           (2 * programs_.nearness(folder_of(path), importer)) +
                               (folder_of(path) == folder_of(programs_.row(importer).member) ? 1 : 0));
      if (is_exact && programs_.row(program).is_assembly && (!best || rank > best->first)) best = {rank, program};
    }
  }
  return best ? std::optional(best->second) : std::nullopt;
}

std::vector<Definition> CrossingBinder::in_assembly(size_t importer, const CodeIndex& index, const Symbol& import) {
  constexpr int most_forwards = 8;
  const std::string_view name = index.text(import.mangled);
  std::string assembly(index.text(import.library));
  for (int forwards = 0; forwards < most_forwards; ++forwards) {
    const std::optional<size_t> program = assembly_named(assembly, importer);
    if (!program) programs_.missing.insert(assembly);
    if (!program || symbols_of(*program).model == nullptr) return {};
    const SymbolTable& table = symbols_of(*program);
    std::vector<Definition> found;
    for (auto [next, end] = table.by_name.equal_range(name); next != end; ++next) {
      if (next->second->kind != SymbolKind::import) found.push_back({{*program, next->second->address}});
    }
    if (found.size() == 1 && native_call_at(table.model->index(), found[0].node.address) &&
        !definitions_of(found[0].node).empty())
      return definitions_of(found[0].node);
    if (!found.empty()) return found;
    const auto* directory = dynamic_cast<const AssemblyDirectory*>(&table.model->program());
    const std::optional<std::string> next = directory != nullptr ? directory->forwarded_to(name) : std::nullopt;
    if (!next) break;
    assembly = *next;
  }
  return {};
}

// The libraries that the runtime would find, on any platform. Failing those, the nearest of that name.
std::vector<std::pair<size_t, Confidence>> CrossingBinder::probe(size_t importer, std::string_view module) {
  const std::string_view name = module.substr(module.find_last_of("/\\") + 1);
  std::map<std::pair<bool, ptrdiff_t>, std::set<size_t>> ranked;
  for (const std::string_view prefix : {"", "lib"}) {
    for (const std::string_view ending : {"", ".so", ".dylib", ".dll"}) {
      for (const auto& [program, path, is_exact] : programs_.files_named(fmt::format("{}{}{}", prefix, name, ending))) {
        if (programs_.is_bytecode(program) || (!is_exact && !path.contains(".so."))) continue;
        const bool is_found = is_exact && is_probed(path, programs_.row(importer).member);
        ranked[{is_found, is_found ? 0 : programs_.nearness(folder_of(path), importer)}].insert(program);
      }
    }
  }
  if (ranked.empty()) programs_.missing.emplace(module);
  std::vector<std::pair<size_t, Confidence>> libraries;
  for (const size_t program : ranked.empty() ? std::set<size_t>() : ranked.rbegin()->second)
    libraries.emplace_back(program, ranked.rbegin()->first.first ? Confidence::derived : Confidence::inferred);
  return libraries;
}

std::vector<Definition> CrossingBinder::by_platform_invoke(size_t importer, std::string_view module,
                                                           const std::string& entry) {
  std::vector<Definition> found;
  const auto libraries = probe(importer, module);
  for (const auto& [library, confidence] : libraries) {
    const bool is_windows = programs_.row(library).kind == "pe";
    const size_t before = found.size();
    // dlsym also looks in what the library needs.
    for (const size_t program : is_windows ? std::vector{library} : native_.needed_by(library)) {
      if (found.size() == before && programs_.exports(program, entry))
        std::ranges::copy(native_.exports_named(program, entry, confidence), std::back_inserter(found));
    }
    // Windows has a function for each character set, and a stdcall name may say how much its arguments take.
    const bool tries_others = is_windows && found.size() == before;
    for (const std::string& name : tries_others ? programs_.linkage(library).exports : std::span<const std::string>()) {
      if (name == entry + 'A' || name == entry + 'W' || name.starts_with('_' + entry + '@'))
        std::ranges::copy(native_.exports_named(library, name, Confidence::inferred), std::back_inserter(found));
    }
  }
  if (found.empty() && !libraries.empty())
    failures_.insert(fmt::format("{} does not export {}", programs_.row(libraries[0].first).member, entry));
  return found;
}

// Those in the packages that its files are in.
const std::vector<size_t>& CrossingBinder::libraries_of(size_t app) {
  const auto [known, is_new] = libraries_.try_emplace(app);
  if (!is_new) return known->second;
  std::set<std::string_view> roots;
  for (const MemberFacts& file : programs_.artifact()->listing().members) {
    if (&file == &programs_.row(app) || file.app == programs_.row(app).member) roots.insert(package_root(file.member));
  }
  std::ranges::copy_if(programs_.native(), std::back_inserter(known->second), [&](size_t library) {
    const std::string_view path = programs_.row(library).member;
    return std::ranges::any_of(roots, [&](std::string_view root) {
      return path.starts_with(root) && !path.substr(root.size()).contains('!');
    });
  });
  programs_.read_linkage(known->second);
  return known->second;
}

std::vector<Definition> CrossingBinder::in_jni_library(size_t library, const std::string& method) {
  // A small library is followed whatever it holds, since it may build its names as it runs.
  constexpr uint64_t largest_unsieved = 1 << 20;
  const std::vector<std::string>& exports = programs_.linkage(library).exports;
  if (std::ranges::none_of(exports, is_jni_export)) return {};
  const std::string_view unscoped = std::string_view(method).substr(method.find("->") + 2);
  const bool may_register =
      registered_.contains(library) || *programs_.row(library).size <= largest_unsieved ||
      as_text(programs_.artifact()->read(programs_.row(library)).bytes).contains(unscoped.substr(unscoped.find('(')));
  std::vector<Definition> found;
  const auto add_registered = [&](std::string_view name) {
    for (const RegisteredFunction& row :
         may_register&& found.empty() ? registered_by(library).functions : std::span<const RegisteredFunction>()) {
      if (row.name == name)
        found.push_back({{library, row.function}, name == method ? row.confidence : Confidence::inferred});
    }
  };
  add_registered(method);
  for (const std::string& name : jni_export_names(method)) {
    if (found.empty() && programs_.exports(library, name))
      found = native_.exports_named(library, name, Confidence::derived);
  }
  add_registered(unscoped);
  return found;
}

std::vector<Definition> CrossingBinder::by_jni(size_t app, const std::string& method) {
  if (jni_export_names(method).empty()) return {};
  std::vector<Definition> found;
  std::string cause;
  for (const size_t library : libraries_of(app)) {
    std::ranges::copy(in_jni_library(library, method), std::back_inserter(found));
    if (cause.empty() && registered_.contains(library)) cause = cause_in(registered_by(library));
  }
  if (found.empty()) failures_.insert(fmt::format("no native function was found for {}{}", method, cause));
  return found;
}

std::vector<Definition> CrossingBinder::follow(size_t importer, const CodeIndex& index, const Symbol& import) {
  const std::string_view library = index.text(import.library);
  const std::string name(index.text(import.mangled));
  const MemberFacts& row = programs_.row(importer);
  if (importer == programs_.scripts()) return in_member(library, name);
  if (row.kind == "dex" && library == jni_library) return by_jni(importer, name);
  if (!row.is_assembly || library.empty()) return {};
  if (library.starts_with(platform_invoke_prefix))
    return by_platform_invoke(importer, library.substr(platform_invoke_prefix.size()), name);
  // Beside IL there may be machine code, with imports of its own.
  if (lowercase(library).ends_with(".dll"))
    return by_platform_invoke(importer, library, std::string(spelling(index, import)));
  return in_assembly(importer, index, import);
}

const std::vector<Definition>& CrossingBinder::definitions_of(Node import) {
  const auto [known, is_new] = definitions_.try_emplace(import);
  if (!is_new) return known->second;
  const auto model = programs_.model(import.program);
  known->second = follow(import.program, model->index(), *import_at(model->index(), import.address));
  std::ranges::sort(known->second, {}, [&](const Definition& one) {
    return std::pair(platform_rank(programs_.row(one.node.program)), one.node);
  });
  return known->second;
}

// Through any others, since one of them may only forward its types.
std::vector<size_t> CrossingBinder::dependents_of(size_t assembly) {
  programs_.read_linkage(programs_.bytecode());
  std::multimap<std::string, size_t> needing;
  for (const size_t program : programs_.bytecode()) {
    for (const std::string& name : programs_.linkage(program).needs) needing.emplace(lowercase(name), program);
  }
  std::set<size_t> found;
  for (std::vector pending{assembly}; !pending.empty();) {
    const std::string_view file = base_name(programs_.row(pending.back()).member);
    pending.pop_back();
    for (auto [next, end] = needing.equal_range(lowercase(file.substr(0, file.rfind('.')))); next != end; ++next) {
      if (next->second != assembly && found.insert(next->second).second) pending.push_back(next->second);
    }
  }
  return {found.begin(), found.end()};
}

const std::vector<size_t>& CrossingBinder::possible_importers_of(size_t program) {
  const auto [known, is_new] = possible_importers_.try_emplace(program);
  std::vector<size_t>& found = known->second;
  const MemberFacts& row = programs_.row(program);
  if (is_new && row.is_assembly) found = dependents_of(program);
  if (!is_new || row.is_assembly || row.kind == "dex") return found;
  if (programs_.scripts() && (row.kind == "wasm" || !registered_by(program).functions.empty()))
    found.push_back(*programs_.scripts());
  const TextSieve sieve(library_stem(row.member));
  for (const size_t other : row.kind == "wasm" ? std::span<const size_t>() : programs_.bytecode()) {
    const MemberFacts& user = programs_.row(other);
    if (user.is_assembly ? sieve.may_hold(programs_.artifact()->read(user).bytes)
                         : user.kind == "dex" && std::ranges::any_of(programs_.linkage(program).exports, is_jni_export))
      found.push_back(other);
  }
  return found;
}

void CrossingBinder::add_if_bound(Node import, Node node, std::vector<Importer>& importers) {
  for (const auto& [defined, confidence] : definitions_of(import)) {
    if (defined == node)
      importers.push_back({import.program, place_at(programs_.model(import.program)->index(), import.address).name,
                           confidence, import.address});
  }
}

// `member` is of an assembly, and is `node` or leads to it.
void CrossingBinder::add_importers_in_assemblies(Node member, Node node, std::vector<Importer>& importers) {
  const auto model = programs_.model(member.program);
  const CodeIndex& index = model->index();
  for (const Symbol& symbol : index.symbols_at(member.address)) {
    if (symbol.mangled.count == 0 || is_native_call(index.text(symbol.library))) continue;
    // Sieving spares the analysis of most for one question, but would cost more than that in a long walk.
    const TextSieve sieve(sieves_left_ != 0 ? without_parameters(index.text(symbol.name)) : "");
    if (sieves_left_ != 0) --sieves_left_;
    const std::string_view name = index.text(symbol.mangled);
    // What no member defines is the same to all that import it.
    const bool is_foreign = symbol.kind == SymbolKind::import;
    for (const size_t program : is_foreign ? programs_.bytecode() : possible_importers_of(member.program)) {
      if (program == member.program || !programs_.row(program).is_assembly) continue;
      if (!symbols_.contains(program) && !sieve.may_hold(*programs_.artifact(), programs_.row(program))) continue;
      for (auto [next, end] = symbols_of(program).by_name.equal_range(name); next != end; ++next) {
        const Node import{program, next->second->address};
        if (next->second->kind != SymbolKind::import) continue;
        if (is_foreign && definitions_of(import).empty())
          importers.push_back({program, std::string(name), Confidence::derived, import.address});
        add_if_bound(import, node, importers);
      }
    }
  }
}

std::vector<Importer> CrossingBinder::importers_of(Node node) {
  std::vector<Importer> importers;
  if (programs_.row(node.program).is_assembly) {
    add_importers_in_assemblies(node, node, importers);
    return importers;
  }
  if (!programs_.scripts() && programs_.bytecode().empty()) return {};
  const auto model = programs_.model(node.program);
  if (std::ranges::none_of(model->index().symbols_at(node.address), &Symbol::exported) &&
      std::ranges::count(registered_by(node.program).functions, node.address, &RegisteredFunction::function) == 0)
    return {};
  for (const size_t program : possible_importers_of(node.program)) {
    const auto [known, is_new] = foreign_imports_.try_emplace(program);
    const auto importer = is_new ? symbols_of(program).model : nullptr;
    for (const Symbol& symbol : importer != nullptr ? importer->index().symbols() : std::span<const Symbol>()) {
      const std::string_view library = importer->index().text(symbol.library);
      if (symbol.kind != SymbolKind::import ||
          (program == programs_.scripts() ? library.empty() : !is_native_call(library)))
        continue;
      for (const Definition& defined : definitions_of({program, symbol.address}))
        known->second.emplace(defined.node, symbol.address);
    }
    for (auto [next, end] = known->second.equal_range(node); next != end; ++next) {
      add_if_bound({program, next->second}, node, importers);
      if (programs_.row(program).is_assembly) add_importers_in_assemblies({program, next->second}, node, importers);
    }
  }
  return importers;
}

}  // namespace rea
