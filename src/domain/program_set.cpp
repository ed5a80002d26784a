#include "domain/program_set.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/tally.h"
#include "base/text.h"
#include "domain/bytecode_files.h"
#include "domain/script_files.h"

namespace rea {
namespace {

std::optional<Linkage> linkage_if_any(const Artifact& artifact, const MemberFacts& program) {
  try {
    return artifact.linkage(program);
  } catch (const Error& error) {
    if (!is_members_fault(error)) throw;
    return std::nullopt;
  }
}

}  // namespace

std::optional<Address> Importer::address_in(const CodeIndex& index) const {
  if (known_address) return known_address;
  for (const CodeIndex::Symbol& symbol : index.symbols()) {
    if (symbol.kind == SymbolKind::import && spelling(index, symbol) == name) return symbol.address;
  }
  return std::nullopt;
}

std::string_view spelling(const CodeIndex& index, const CodeIndex::Symbol& symbol) {
  return linked_name(index.text(symbol.name), index.text(symbol.mangled));
}

const ImportedName* import_in(const Linkage& linkage, const std::string& name) {
  const auto found = std::ranges::lower_bound(linkage.imports, name, {}, &ImportedName::name);
  return found != linkage.imports.end() && found->name == name ? &*found : nullptr;
}

ProgramSet::ProgramSet(const CodeModel& only) {
  models_[0] = std::shared_ptr<const CodeModel>(std::shared_ptr<const void>(), &only);
}

ProgramSet::ProgramSet(const Artifact& artifact) : artifact_(&artifact) {
  const Listing& listing = artifact.listing();
  for (const MemberFacts& member : listing.members) rows_.push_back(&member);
  for (const MemberFacts& app : listing.apps) rows_.push_back(&app);
  for (size_t number = 0; number < rows_.size(); ++number) {
    const MemberFacts& member = row(number);
    by_path_.emplace(member.member, number);
    const bool is_program = member.role == MemberRole::program && !member.app;
    if (is_program || member.link || member.kind == "mach-o-fat")
      by_base_name_.emplace(lowercase(base_name(member.member)), number);
    if (!is_program) continue;
    if (const size_t first = program_of(member); first != number) {
      copies_.emplace(first, number);
    } else {
      (holds_bytecode(member) ? bytecode_ : native_).push_back(number);
    }
  }
  if (!listing.scripts) return;
  scripts_ = rows_.size();
  rows_.push_back(&*listing.scripts);
}

size_t ProgramSet::program_of(const MemberFacts& member) {
  if (member.app) return by_path_.at(*member.app);
  return by_folder_and_digest_
      .try_emplace({as_archived(folder_of(member.member)), *member.sha256}, by_path_.at(member.member))
      .first->second;
}

std::shared_ptr<const CodeModel> ProgramSet::model(size_t program) {
  constexpr size_t most_kept = 256;
  if (const auto known = models_.find(program); known != models_.end()) return known->second;
  if (models_.size() == most_kept) models_.clear();
  return models_.emplace(program, artifact_->open(row(program), artifact_->jobs())).first->second;
}

std::vector<std::string> ProgramSet::copies_of(size_t program) const {
  std::vector<std::string> names;
  for (auto [copy, end] = copies_.equal_range(program); copy != end; ++copy) names.push_back(row(copy->second).member);
  return names;
}

std::vector<size_t> ProgramSet::programs_at(std::string_view member) {
  const auto file = by_path_.find(member);
  if (file == by_path_.end()) return {};
  if (row(file->second).role == MemberRole::program) return {program_of(row(file->second))};
  // The slices of a fat file follow it.
  std::vector<size_t> slices;
  for (size_t at = file->second + 1; at < rows_.size() && row(at).member.starts_with(member); ++at) {
    if (row(at).role == MemberRole::program && container_of(row(at).member) == member)
      slices.push_back(program_of(row(at)));
  }
  return slices;
}

std::vector<ProgramSet::NamedFile> ProgramSet::files_named(std::string_view name) {
  const std::string wanted = lowercase(name);
  std::vector<NamedFile> files;
  for (auto next = by_base_name_.lower_bound(wanted); next != by_base_name_.end() && next->first < wanted + '/';
       ++next) {
    if (next->first != wanted && !next->first.starts_with(wanted + '.')) continue;
    const MemberFacts* file = through_links(row(next->second), [&](std::string_view path) {
      const auto found = by_path_.find(path);
      return found != by_path_.end() ? rows_[found->second] : nullptr;
    });
    if (file == nullptr || (file->role != MemberRole::program && file->kind != "mach-o-fat")) continue;
    for (const size_t program : programs_at(file->member))
      files.push_back({program, row(next->second).member, next->first == wanted});
  }
  return files;
}

ptrdiff_t ProgramSet::nearness(std::string_view path, size_t program) const {
  return std::ranges::mismatch(path, row(program).member).in1 - path.begin();
}

const Linkage& ProgramSet::linkage(size_t program) {
  static const Linkage none;
  if (is_joint(row(program))) return none;
  if (!linkage_.contains(program)) linkage_[program] = linkage_if_any(*artifact_, row(program));
  const std::optional<Linkage>& known = linkage_.at(program);
  return known ? *known : none;
}

void ProgramSet::read_linkage(std::span<const size_t> programs) {
  std::vector<std::pair<size_t, std::optional<Linkage>*>> unread;
  for (const size_t program : programs) {
    if (!linkage_.contains(program) && !is_joint(row(program))) unread.emplace_back(program, &linkage_[program]);
  }
  Tally tally(artifact_->progress(), "reading imports", unread.size());
  parallel_for(unread.size(), artifact_->jobs(), [&](size_t number) {
    *unread[number].second = linkage_if_any(*artifact_, row(unread[number].first));
    tally.add();
  });
}

size_t ProgramSet::count_of_unread_linkage() const {
  return std::ranges::count_if(linkage_, [](const auto& read) { return !read.second; });
}

}  // namespace rea
