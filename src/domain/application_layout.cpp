#include "domain/application_layout.h"

#include "base/error.h"
#include "domain/names.h"
#include "domain/script_files.h"

namespace rea {
namespace {

bool is_foreign(const ModuleFacts& module) {
  return module.origin == ModuleOrigin::third_party || module.origin == ModuleOrigin::generated;
}

ApplicationFacts facts_of(const CodeModel& model) {
  const SourceCode* source = model.program().source_code();
  if (source == nullptr) {
    throw Error(ErrorCode::unsupported_target, "the target is not JavaScript",
                "Give a script, a page, or a folder or archive that has some. binary_overview says what this is.");
  }
  return source->application(model.index());
}

// The scripts and pages that something starts, by role.
std::vector<ProcessRow> roots_of(const ApplicationFacts& facts) {
  std::vector<ProcessRow> roots;
  std::set<std::pair<std::string, std::string>> seen;
  const auto add = [&](const std::string& role, std::string_view member) {
    if (member.empty() || !seen.emplace(role, member).second) return;
    const auto row = std::ranges::find(roots, role, &ProcessRow::role);
    (row != roots.end() ? *row : roots.emplace_back(role)).entries.emplace_back(member);
  };
  for (const DeclaredEntry& entry : facts.entries) add(entry.role, entry.member.value_or(""));
  for (const PlatformUse& use : facts.uses) {
    if (use.topic == Topic::window) add("preload", text_of(member(use.options, "preload")));
    if (use.topic == Topic::window) add("renderer", use.member.value_or(""));
    if (use.topic == Topic::worker) add("worker", use.member.value_or(""));
    if (use.topic == Topic::process) add("child", use.member.value_or(""));
  }
  return roots;
}

}  // namespace

ApplicationLayout::ApplicationLayout(const CodeModel& model) : model_(model), facts_(facts_of(model)) {
  group_modules();
  shorten_paths();
  find_processes();
}

void ApplicationLayout::group_modules() {
  std::map<std::pair<const Region*, std::string_view>, size_t> numbers;
  for (const ModuleFacts& stretch : facts_.modules) {
    const Region* file = model_.region_at(stretch.start);
    if (file == nullptr) continue;
    const auto [known, is_new] = numbers.try_emplace({file, stretch.name}, modules_.size());
    if (is_new) {
      modules_.push_back({&stretch, file});
      ++name_counts_[stretch.name];
    }
    Module& module = modules_[known->second];
    module.stretches.push_back({stretch.start, stretch.end});
    module.bytes += std::min(stretch.end, file->range.start + file->bytes.size()) - stretch.start;
    stretches_[stretch.start] = known->second;
    has_own_code_ |= !is_foreign(stretch);
  }
  const auto count = [&](Address address, uint64_t Module::* counter) {
    if (const Module* module = module_at(address)) ++(modules_[module - modules_.data()].*counter);
  };
  for (const CodeIndex::Function& function : model_.index().functions()) {
    if (!is_top_level(model_, function.entry)) count(function.entry, &Module::functions);
  }
  for (const PlatformUse& use : facts_.uses) count(use.at, &Module::uses);
}

void ApplicationLayout::shorten_paths() {
  // In order of their reversed paths, the files that end most like one are its neighbours.
  std::map<std::string, std::string_view> files;
  for (const Region& file : model_.program().regions()) {
    std::string key(file.name.rbegin(), file.name.rend());
    std::ranges::replace(key, '!', '/');
    files.emplace(key, short_paths_[file.name] = file.name);
  }
  for (auto file = files.begin(); file != files.end(); ++file) {
    const auto& [key, name] = *file;
    const auto shared_with = [&](auto other) { return std::ranges::mismatch(key, other->first).in1 - key.begin(); };
    const size_t shared = std::max(file != files.begin() ? shared_with(std::prev(file)) : 0,
                                   std::next(file) != files.end() ? shared_with(std::next(file)) : 0);
    short_paths_[name] = name.substr(name.size() - std::min(key.find('/', shared + 1), name.size()));
  }
}

void ApplicationLayout::find_processes() {
  std::map<std::string_view, const Region*> files;
  for (const Module& module : modules_) files[module.file->name] = module.file;
  std::map<const Region*, std::set<const Region*>> loads;
  for (const Dependency& dependency : facts_.dependencies) {
    const Module *from = module_at(dependency.at), *to = dependency.to ? module_at(*dependency.to) : nullptr;
    if (from != nullptr && to != nullptr) loads[from->file].insert(to->file);
  }
  const auto add = [&](ProcessRow row) {
    std::vector<const Region*> pending;
    for (const std::string& entry : row.entries) {
      if (files.contains(entry)) pending.push_back(files[entry]);
    }
    for (std::set<const Region*> seen; !pending.empty();) {
      const Region* file = pending.back();
      pending.pop_back();
      if (!seen.insert(file).second) continue;
      ++row.files;
      roles_[file].push_back(row.role);
      pending.insert(pending.end(), loads[file].begin(), loads[file].end());
    }
    if (!row.entries.empty()) processes_.push_back(std::move(row));
  };
  for (ProcessRow& row : roots_of(facts_)) add(std::move(row));
  // A page is an entry, even if nothing is seen to open it.
  ProcessRow pages{"page"};
  for (const auto& [name, file] : files) {
    if (has_page_name(name) && !roles_.contains(file) && !is_set_apart(file->range.start))
      pages.entries.emplace_back(name);
  }
  add(std::move(pages));
}

const ApplicationLayout::Module* ApplicationLayout::module_at(Address address) const {
  const auto after = stretches_.upper_bound(address);
  const Module* module = after != stretches_.begin() ? &modules_[std::prev(after)->second] : nullptr;
  return module != nullptr && address < module->stretches.back().end ? module : nullptr;
}

std::string ApplicationLayout::name_of(const Module& module) const {
  const std::string& name = module.facts->name;
  if (name.empty()) return module.file->name;
  return name_counts_.at(name) == 1 || name == module.file->name ? name : module.file->name + '#' + name;
}

bool ApplicationLayout::is_set_apart(Address address) const {
  const Module* module = module_at(address);
  return has_own_code_ && module != nullptr && is_foreign(*module->facts);
}

Observed<std::vector<std::string>> ApplicationLayout::roles_of(const Module& module) const {
  const auto found = roles_.find(module.file);
  if (found == roles_.end()) return std::nullopt;
  return found->second;
}

Position ApplicationLayout::short_position(Address address) const {
  Position position = position_of(model_, address);
  if (position.member) position.member = short_paths_.at(*position.member);
  return position;
}

std::string ApplicationLayout::position(Address address) const {
  const Position position = short_position(address);
  return position.original.value_or(position.text().empty() ? hex(address) : position.text());
}

Site ApplicationLayout::site(Address at, std::optional<Address> handler) const {
  constexpr uint64_t largest_at_a_glance = 600;
  const CodeIndex& index = model_.index();
  const CodeIndex::Function* function = index.function_containing(at);
  Site site{place_at(index, handler.value_or(function != nullptr ? function->entry : at)), position(at)};
  // A column of a long line adds nothing to the name of a short function.
  const bool is_found_by_name = handler || (function != nullptr && !is_top_level(model_, function->entry) &&
                                            index.size(*function) <= largest_at_a_glance);
  if (const Position whole = short_position(at); is_found_by_name && whole.member && whole.column && !whole.original)
    site.position = *whole.member;
  return site;
}

}  // namespace rea
