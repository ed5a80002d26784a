#include "domain/linked_programs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/reflect.h"
#include "base/tally.h"
#include "domain/names.h"
#include "domain/script_files.h"

namespace rea {
namespace {

using Symbol = CodeIndex::Symbol;

constexpr size_t most_candidates = 10;

std::string_view spelling(const CodeIndex& index, const Symbol& symbol) {
  return linked_name(index.text(symbol.name), index.text(symbol.mangled));
}

std::optional<std::string> import_at(const CodeIndex& index, Address address) {
  const auto symbols = index.symbols_at(address);
  const auto found = std::ranges::find(symbols, SymbolKind::import, &Symbol::kind);
  return found != symbols.end() ? std::optional(std::string(spelling(index, *found))) : std::nullopt;
}

const ImportedName* import_in(const Linkage& linkage, const std::string& name) {
  const auto found = std::ranges::lower_bound(linkage.imports, name, {}, &ImportedName::name);
  return found != linkage.imports.end() && found->name == name ? &*found : nullptr;
}

std::string_view folder_of(std::string_view member) {
  return member.substr(0, member.size() - base_name(member).size());
}

std::optional<Linkage> linkage_if_any(const Artifact& artifact, const MemberFacts& program) {
  try {
    return artifact.linkage(program);
  } catch (const Error& error) {
    if (!is_members_fault(error)) throw;
    return std::nullopt;
  }
}

}  // namespace

std::optional<Address> LinkedPrograms::Importer::address_in(const CodeIndex& index) const {
  if (known_address) return known_address;
  for (const Symbol& symbol : index.symbols()) {
    if (symbol.kind == SymbolKind::import && spelling(index, symbol) == name) return symbol.address;
  }
  return std::nullopt;
}

LinkedPrograms::LinkedPrograms(const CodeModel& only) {
  models_[0] = std::shared_ptr<const CodeModel>(std::shared_ptr<const void>(), &only);
}

LinkedPrograms::LinkedPrograms(const Artifact& artifact) : artifact_(&artifact) {
  const std::vector<MemberFacts>& rows = artifact.listing().members;
  if (artifact.listing().scripts) scripts_ = rows.size();
  for (size_t number = 0; number < rows.size(); ++number) {
    const MemberFacts& member = rows[number];
    const bool is_program = member.role == MemberRole::program;
    by_path_.emplace(member.member, number);
    if (is_program && first_copy_of(number) == number) programs_.push_back(number);
    if (is_program && first_copy_of(number) != number) copies_.emplace(first_copy_of(number), number);
    if (is_program || member.link || member.kind == "mach-o-fat")
      by_base_name_.emplace(lowercase(base_name(member.member)), number);
  }
}

size_t LinkedPrograms::first_copy_of(size_t program) {
  return by_folder_and_digest_.try_emplace({as_archived(folder_of(row(program).member)), *row(program).sha256}, program)
      .first->second;
}

const MemberFacts& LinkedPrograms::row(size_t program) const {
  return program == scripts_ ? *artifact_->listing().scripts : artifact_->listing().members[program];
}

Position LinkedPrograms::position_of(Node node) {
  if (artifact_ != nullptr && node.program != scripts_) return {row(node.program).member};
  return rea::position_of(*model(node.program), node.address);
}

std::shared_ptr<const CodeModel> LinkedPrograms::model(size_t program) {
  constexpr size_t most_kept = 128;
  if (const auto known = models_.find(program); known != models_.end()) return known->second;
  if (models_.size() == most_kept) models_.clear();
  return models_.emplace(program, artifact_->open(row(program), artifact_->jobs())).first->second;
}

const Linkage& LinkedPrograms::linkage(size_t program) {
  static const Linkage none;
  if (program == scripts_) return none;
  if (!linkage_.contains(program)) linkage_[program] = linkage_if_any(*artifact_, row(program));
  const std::optional<Linkage>& known = linkage_.at(program);
  return known ? *known : none;
}

void LinkedPrograms::read_all_linkage() {
  std::vector<std::pair<size_t, std::optional<Linkage>*>> missing;
  for (const size_t program : programs_) {
    if (!linkage_.contains(program)) missing.emplace_back(program, &linkage_[program]);
  }
  Tally tally(artifact_->progress(), "reading imports", missing.size());
  parallel_for(missing.size(), artifact_->jobs(), [&](size_t number) {
    *missing[number].second = linkage_if_any(*artifact_, row(missing[number].first));
    tally.add();
  });
}

// Of those with that name and the importer's processor, the one that lies nearest to it.
std::optional<size_t> LinkedPrograms::library_named(std::string_view name, size_t importer) {
  const std::vector<MemberFacts>& rows = artifact_->listing().members;
  const std::string wanted = lowercase(base_name(name));
  std::optional<std::pair<std::pair<bool, ptrdiff_t>, size_t>> best;
  // A package may lack the link from libx.so.1 to libx.so.1.2.
  for (auto next = by_base_name_.lower_bound(wanted); next != by_base_name_.end() && next->first < wanted + '/';
       ++next) {
    if (next->first != wanted && !next->first.starts_with(wanted + '.')) continue;
    const std::string& path = rows[next->second].member;
    const MemberFacts* file = through_links(rows[next->second], [&](std::string_view wanted_path) {
      const auto found = by_path_.find(wanted_path);
      return found != by_path_.end() ? &rows[found->second] : nullptr;
    });
    if (file == nullptr) continue;
    const std::pair rank(next->first == wanted, std::ranges::mismatch(path, row(importer).member).in1 - path.begin());
    // The slices of a fat file follow it.
    for (size_t at = file - rows.data(); at < rows.size() && rows[at].member.starts_with(file->member); ++at) {
      const bool fits = rows[at].role == MemberRole::program && rows[at].architecture == row(importer).architecture;
      if (fits && (!best || rank > best->first)) best = {rank, first_copy_of(at)};
      if (file->kind != "mach-o-fat") break;
    }
  }
  return best ? std::optional(best->second) : std::nullopt;
}

// Breadth first, as a loader looks for a name.
const std::vector<size_t>& LinkedPrograms::needed_by(size_t program) {
  const auto [known, is_new] = needed_.try_emplace(program, std::vector{program});
  std::vector<size_t>& order = known->second;
  for (size_t next = 0; is_new && next < order.size(); ++next) {
    for (const std::string& name : linkage(order[next]).needs) {
      const std::optional<size_t> library = library_named(name, order[next]);
      if (!library) missing_.insert(name);
      if (library && std::ranges::count(order, *library) == 0) order.push_back(*library);
    }
  }
  return order;
}

std::optional<std::pair<size_t, Confidence>> LinkedPrograms::supplier_of(size_t importer, const std::string& name) {
  const auto supplies = [&](size_t program) {
    return program != importer && row(program).architecture == row(importer).architecture &&
           std::ranges::binary_search(linkage(program).exports, name);
  };
  const ImportedName* import = import_in(linkage(importer), name);
  // Only ELF lets any library supply any name.
  if (import != nullptr && !import->library.empty() && row(importer).kind != "elf") {
    const std::optional<size_t> library = library_named(import->library, importer);
    const std::vector<size_t> chain = library ? needed_by(*library) : std::vector<size_t>();
    const auto found = std::ranges::find_if(chain, supplies);
    return found != chain.end() ? std::optional(std::pair(*found, Confidence::derived)) : std::nullopt;
  }
  for (const size_t program : needed_by(importer)) {
    if (supplies(program)) return std::pair(program, Confidence::derived);
  }
  // A plug-in takes names from whatever program loads it, and that program's libraries.
  for (const size_t host : named_) {
    for (const size_t program : needed_by(host)) {
      if (supplies(program)) return std::pair(program, Confidence::inferred);
    }
  }
  return std::nullopt;
}

std::vector<LinkedPrograms::Binding> LinkedPrograms::exports_named(size_t library, std::string name,
                                                                   Confidence confidence) {
  constexpr int most_forwards = 8;
  for (int forwards = 0; forwards < most_forwards; ++forwards) {
    const auto own = model(library);
    std::vector<Binding> found;
    std::string_view forward;  // a DLL's "OTHER.name"
    for (const Symbol& symbol : own->index().symbols()) {
      if (!symbol.exported || spelling(own->index(), symbol) != name) continue;
      found.push_back({{library, symbol.address}, confidence});
      forward = own->index().text(symbol.library);
    }
    if (found.size() > 1) std::ranges::for_each(found, [](Binding& one) { one.confidence = Confidence::inferred; });
    if (forward.empty()) return found;
    const size_t dot = forward.rfind('.');
    const std::optional<size_t> next = library_named(forward.substr(0, dot), library);
    if (!next) break;
    library = *next;
    name = forward.substr(dot + 1);
  }
  return {};
}

const RegisteredFunctions& LinkedPrograms::registered_by(size_t program) {
  const auto [known, is_new] = registered_.try_emplace(program);
  try {
    if (is_new) known->second = registered_functions(*model(program));
  } catch (const Error& error) {
    if (!is_members_fault(error)) throw;
    known->second.gaps = {error.message()};
  }
  return known->second;
}

std::vector<LinkedPrograms::Binding> LinkedPrograms::registered_as(std::string_view member, std::string_view name) {
  const auto file = by_path_.find(member);
  if (file == by_path_.end()) return {};
  const std::vector<MemberFacts>& rows = artifact_->listing().members;
  std::vector<Binding> found;
  std::string cause;
  // The slices of a fat file follow it.
  for (size_t at = file->second; at == file->second || (at < rows.size() && container_of(rows[at].member) == member);
       ++at) {
    if (rows[at].role != MemberRole::program) continue;
    const size_t library = first_copy_of(at);
    const RegisteredFunctions& registered = registered_by(library);
    for (const RegisteredFunction& function : registered.functions) {
      if (function.name == name) found.push_back({{library, function.function}, function.confidence});
    }
    if (!registered.gaps.empty()) cause = ": " + registered.gaps.front();
  }
  if (found.empty()) unregistered_.insert(fmt::format("no function of {} was found for {}{}", member, name, cause));
  return found;
}

std::vector<LinkedPrograms::Binding> LinkedPrograms::definitions_of(Node node) {
  if (artifact_ == nullptr) return {{node}};
  const std::optional<std::string> name = import_at(model(node.program)->index(), node.address);
  if (!name) return {{node}};
  const auto [known, is_new] = definitions_.try_emplace(node);
  if (is_new && node.program == scripts_) {
    const auto own = model(node.program);
    const Symbol& import = *std::ranges::find(own->index().symbols_at(node.address), SymbolKind::import, &Symbol::kind);
    known->second = registered_as(own->index().text(import.library), own->index().text(import.mangled));
  } else if (const auto supplier = is_new ? supplier_of(node.program, *name) : std::nullopt) {
    known->second = exports_named(supplier->first, *name, supplier->second);
  }
  if (known->second.empty()) known->second = {{node}};
  return known->second;
}

std::vector<std::string> LinkedPrograms::copies_of(size_t program) const {
  std::vector<std::string> names;
  for (auto [copy, end] = copies_.equal_range(program); copy != end; ++copy) names.push_back(row(copy->second).member);
  return names;
}

void LinkedPrograms::declare_binding(Grounds& grounds) const {
  if (!unregistered_.empty())
    grounds.coverage.add_gap(*unregistered_.begin() + (unregistered_.size() > 1 ? "; nor for others" : ""));
  if (needed_.empty() && named_.front() == scripts_) return;
  grounds.limitations.emplace_back(
      "imports are bound as each file declares; what is loaded at run time is not followed");
  if (const auto count = std::ranges::count_if(linkage_, [](const auto& read) { return !read.second; }))
    grounds.coverage.add_gap("the imports and exports of " + counted(count, "program") + " could not be read");
  std::vector<std::string> names(missing_.begin(), missing_.end());
  names.resize(std::min(names.size(), most_candidates));
  if (!names.empty())
    grounds.limitations.push_back("no member was found for " + joined(names, ", ") +
                                  (names.size() < missing_.size() ? " and others" : ""));
}

std::vector<LinkedPrograms::Importer> LinkedPrograms::importers_by_registration(Node node) {
  std::vector<Importer> importers;
  if (!scripts_ ||
      std::ranges::count(registered_by(node.program).functions, node.address, &RegisteredFunction::function) == 0)
    return importers;
  const auto scripts = model(*scripts_);
  for (const Symbol& symbol : scripts->index().symbols()) {
    if (symbol.kind != SymbolKind::import || symbol.library.count == 0) continue;
    for (const auto& [defined, confidence] : definitions_of({*scripts_, symbol.address})) {
      if (defined == node)
        importers.push_back({*scripts_, name_of(scripts->index(), symbol), confidence, symbol.address});
    }
  }
  return importers;
}

std::vector<LinkedPrograms::Importer> LinkedPrograms::importers_of(Node node) {
  if (artifact_ == nullptr || node.program == scripts_) return {};
  std::vector<Importer> importers = importers_by_registration(node);
  const auto own = model(node.program);
  for (const Symbol& symbol : own->index().symbols_at(node.address)) {
    if (!symbol.exported && symbol.kind != SymbolKind::import) continue;
    read_all_linkage();
    const std::string name(spelling(own->index(), symbol));
    for (const size_t program : programs_) {
      if (program == node.program || import_in(linkage(program), name) == nullptr) continue;
      const auto supplier = supplier_of(program, name);
      if (symbol.kind == SymbolKind::import ? !supplier : supplier && supplier->first == node.program)
        importers.push_back({program, name,
                             symbol.name_is_shared ? Confidence::inferred
                             : supplier            ? supplier->second
                                                   : Confidence::derived});
    }
  }
  return importers;
}

bool LinkedPrograms::are_same(Node one, Node other) {
  if (one.program == other.program || one.program == scripts_ || other.program == scripts_) return one == other;
  const std::optional<std::string> name = import_at(model(other.program)->index(), other.address);
  return name && name == import_at(model(one.program)->index(), one.address);
}

// It stops once there are more than could be shown.
std::vector<size_t> LinkedPrograms::that_know(std::span<const size_t> programs, const std::string& name,
                                              bool with_imports) {
  const TextSieve sieve(without_parameters(name));
  const size_t most = with_imports ? 1 : most_candidates;
  std::vector<size_t> found;
  while (!programs.empty() && found.size() < most) {
    std::vector<uint8_t> knows(std::min<size_t>(programs.size(), artifact_->jobs()));
    parallel_for(knows.size(), artifact_->jobs(), [&](size_t number) {
      try {
        if (programs_.size() > 1 && !sieve.may_hold(*artifact_, row(programs[number]))) return;
        const auto candidate =
            programs[number] == scripts_ ? model(*scripts_) : artifact_->open(row(programs[number]), 1);
        const Address address = candidate->index().destination(resolve(*candidate, name));
        knows[number] = with_imports || !is_import(candidate->index(), address) ? 1 : 0;
      } catch (const Error& error) {
        if (error.code() == ErrorCode::ambiguous) knows[number] = 1;
        if (knows[number] == 0 && error.code() != ErrorCode::not_found && !is_members_fault(error)) throw;
      }
    });
    for (size_t number = 0; number < knows.size(); ++number) {
      if (knows[number] != 0 && found.size() < most) found.push_back(programs[number]);
    }
    programs = programs.subspan(knows.size());
  }
  return found;
}

// A name is a native program's before it is the scripts'. But a runtime that ships with them takes minutes to analyse
// and has nearly every word in it, so a large program is asked first only for its exports.
bool LinkedPrograms::belongs_to_scripts(const std::string& name, std::optional<size_t> near) {
  constexpr uint64_t largest_asked_first = 32 << 20;
  if (programs_.empty()) return true;
  const size_t mark = name.rfind("@0x");
  if (const auto address = parse_address(mark == std::string::npos ? name : name.substr(mark + 1))) {
    if (*address < first_script_address) return false;
    // With several native programs, an address alone names none of them.
    const std::optional<size_t> rival = near || programs_.size() != 1 ? near : programs_[0];
    if (rival && rival != scripts_ && model(*rival)->region_at(*address) != nullptr) return false;
    const auto scripts = model(*scripts_);
    return scripts->region_at(*address) != nullptr || !scripts->index().symbols_at(*address).empty();
  }
  const auto scripts_know = [&] { return !that_know(std::array{*scripts_}, name, true).empty(); };
  if (near == scripts_ && scripts_know()) return true;
  read_all_linkage();
  std::vector<size_t> small;
  for (const size_t program : programs_) {
    if (std::ranges::binary_search(linkage(program).exports, name)) return false;
    if (row(program).size.value_or(0) <= largest_asked_first) small.push_back(program);
  }
  if (!that_know(small, name, true).empty()) return false;
  // Add-ons only serve the scripts, whose near names are then the better guess.
  const auto is_addon = [&](size_t program) { return row(program).member.ends_with(".node"); };
  return (small.size() == programs_.size() && std::ranges::all_of(programs_, is_addon)) || scripts_know();
}

size_t LinkedPrograms::program_for(const std::string& name, std::optional<size_t> near) {
  if (scripts_ && belongs_to_scripts(name, near)) return *scripts_;
  if (near == scripts_) near.reset();
  const bool is_address = parse_address(name).has_value();
  // As a reply prints it: system@0x4b6d8.
  const std::string bare = name.substr(0, name.rfind("@0x"));
  if (programs_.size() == 1 && artifact_->listing().coverage().gaps.empty()) return programs_[0];
  if (near && is_address) return *near;
  std::vector<size_t> found = near ? that_know(needed_by(*near), bare, true) : std::vector<size_t>();
  if (is_address) found = programs_;
  if (found.empty()) {
    read_all_linkage();
    std::ranges::copy_if(programs_, std::back_inserter(found),
                         [&](size_t program) { return std::ranges::binary_search(linkage(program).exports, bare); });
  }
  const auto importer = std::ranges::find_if(
      programs_, [&](size_t program) { return found.empty() && import_in(linkage(program), bare); });
  if (importer != programs_.end() && bare == name) return *importer;
  if (found.empty()) found = that_know(programs_, bare, false);
  if (found.empty()) found = that_know(programs_, bare, true);
  if (found.size() == 1) return found[0];
  if (found.empty()) {
    const std::vector<std::string> gaps = artifact_->listing().coverage().gaps;
    throw Error(ErrorCode::not_found,
                fmt::format("nothing is named {} in its {}{}", in_quotes(name), counted(programs_.size(), "program"),
                            gaps.empty() ? "" : "; but " + gaps.front()),
                "Find it with search, and give MEMBER#FUNCTION.");
  }
  std::vector<std::string> candidates;
  for (const size_t program : std::span(found).first(std::min(found.size(), most_candidates)))
    candidates.push_back(row(program).member + '#' + name);
  throw Error(ErrorCode::ambiguous, fmt::format("{} could be in several programs", in_quotes(name)),
              "Give MEMBER#FUNCTION, such as one of the candidates.")
      .with("candidates", to_json(candidates));
}

std::pair<size_t, std::string> LinkedPrograms::find(std::string_view text, std::optional<size_t> near) {
  if (artifact_ == nullptr) return {0, std::string(text)};
  const auto parts = split_member(text);
  if (names_a_script(artifact_->listing(), parts ? parts->first : text) &&
      (parts || has_script_name(split_position(text).first)))
    return {named_.emplace_back(*scripts_), std::string(text)};
  if (!parts) return {named_.emplace_back(program_for(std::string(text), near)), std::string(text)};
  const MemberFacts& named = program_named(artifact_->listing(), parts->first);
  return {named_.emplace_back(first_copy_of(&named - artifact_->listing().members.data())), parts->second};
}

}  // namespace rea
