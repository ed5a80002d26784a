#include "domain/code_model.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "domain/annotated_text.h"

namespace rea {
namespace {

// A damaged file can have a fault in each of thousands of entries.
void add_gaps(Coverage& coverage, const std::vector<std::string>& gaps) {
  constexpr size_t most = 8;
  constexpr size_t longest = 300;
  for (size_t number = 0; number < std::min(gaps.size(), most); ++number) {
    coverage.add_gap(shortened(gaps[number], longest));
  }
  if (gaps.size() > most) coverage.add_gap(counted(gaps.size() - most, "more part") + " could not be read");
}

void add_code_regions(Coverage& coverage, const Program& program) {
  constexpr size_t most_named = 6;
  constexpr size_t longest_name = 40;
  if (program.source_code() != nullptr) return coverage.add_scope({"scripts"});
  std::vector<Scope> scope;
  for (const Region& region : program.regions()) {
    if (region.bytes.empty() || !region.executable) continue;
    scope.push_back({shortened(region.name, longest_name), region.range.start, region.range.end});
  }
  if (scope.size() > most_named) scope = {{"code sections", scope.front().start, scope.back().end}};
  if (scope.empty()) scope = {{"layout"}};
  for (Scope& examined : scope) coverage.add_scope(std::move(examined));
}

}  // namespace

bool is_unresolved(const Flow& flow) {
  return flow.kind == FlowKind::unresolved_call || flow.kind == FlowKind::unresolved_jump;
}

bool is_resolved_by(std::span<const Reference> calls, const Flow& flow) {
  return is_unresolved(flow) && std::ranges::binary_search(calls, flow.from, {}, &Reference::from);
}

CodeModel::CodeModel(std::shared_ptr<const Program> program, Annotations annotations, MakeIndex make_index,
                     unsigned jobs, Progress progress)
    : program_(program->under(annotations)),
      annotations_(std::move(annotations)),
      make_index_(std::move(make_index)),
      jobs_(jobs),
      progress_(std::move(progress)) {
  if (program_ == nullptr) program_ = std::move(program);
}

std::unique_ptr<CodeModel> CodeModel::with(Annotations annotations) const {
  return std::make_unique<CodeModel>(program_, std::move(annotations), make_index_, jobs_, progress_);
}

const TypeScope& CodeModel::types() const {
  const std::lock_guard lock(opening_types_);
  if (!types_) types_ = program_->open_types(annotations_);
  if (!types_)
    throw Error(ErrorCode::capability_unavailable, "this provider reads no C types", "Choose another provider.");
  return *types_;
}

std::vector<SymbolFacts> CodeModel::analyst_names(const CodeIndex& index) const {
  std::vector<SymbolFacts> names;
  for (const auto& [address, note] : annotations_.notes) {
    if (!note.name) continue;
    const bool is_function = index.function_at(address) != nullptr;
    const auto others = index.symbols_at(address);
    uint64_t size = others.empty() ? 0 : others.front().size;
    try {
      if (note.type) size = types().summary(*note.type).size;
    } catch (const Error&) {
      size = 0;  // a bundle may bring a type that cannot be read here
    }
    names.push_back({.address = address,
                     .size = size,
                     .name = *note.name,
                     .kind = is_function ? SymbolKind::function : SymbolKind::data,
                     .source = NameSource::analyst});
  }
  return names;
}

const CodeIndex& CodeModel::index() const {
  const std::lock_guard lock(indexing_);
  if (!index_) {
    const CodeIndex found = make_index_(*program_, annotations_);
    index_ = found.with_names(analyst_names(found));
  }
  return *index_;
}

const CodeIndex& CodeModel::code() const {
  if (const auto reason = program_->code_unavailable()) {
    throw Error(ErrorCode::capability_unavailable, *reason,
                "binary_overview, read_data and search for strings, symbols or bytes still work on this file.");
  }
  return index();
}

const PseudocodeSource* CodeModel::decompiler() const {
  const std::lock_guard lock(opening_decompiler_);
  if (!decompiler_)
    decompiler_ = with_comments(program_->open_decompiler(code(), annotations_, {}), code(), annotations_);
  return decompiler_.get();
}

const PseudocodeSource& CodeModel::required_decompiler() const {
  if (const PseudocodeSource* source = decompiler()) return *source;
  throw Error(ErrorCode::capability_unavailable,
              "this provider has no decompiler for " + program_->overview().architecture,
              "Choose another provider, or read the assembly with analyze_function.");
}

std::vector<Reference> CodeModel::resolved_calls(const CodeIndex::Function& function) const {
  const auto flows = index().flows(function);
  if (function.origin == FunctionOrigin::stub || std::ranges::none_of(flows, is_unresolved) ||
      decompiler() == nullptr || !decompiler()->resolves_calls())
    return {};
  const std::lock_guard lock(resolving_);
  if (const auto known = resolved_calls_.find(function.entry); known != resolved_calls_.end()) return known->second;
  std::vector<Reference> calls;
  for (const Reference& call : decompiler()->pseudocode(function, jobs_).resolved_calls) {
    for (const Flow& flow : std::ranges::equal_range(flows, call.from, {}, &Flow::from)) {
      const ReferenceKind kind = flow.kind == FlowKind::unresolved_call ? ReferenceKind::call : ReferenceKind::jump;
      if (is_unresolved(flow)) calls.push_back({call.from, index().destination(call.to), kind, call.confidence});
    }
  }
  const auto ends = [](const Reference& call) { return std::pair(call.from, call.to); };
  sort_unique(calls, ends);
  return resolved_calls_[function.entry] = std::move(calls);
}

bool CodeModel::is_quick_to_index() const {
  constexpr uint64_t most_code = 4 << 20;
  uint64_t size = 0;
  for (const Region& region : program_->regions()) size += region.executable ? region.bytes.size() : 0;
  return size <= most_code;
}

const Region* CodeModel::region_at(Address address) const {
  const std::vector<Region>& regions = program_->regions();
  const auto after = std::ranges::upper_bound(regions, address, {}, [](const Region& row) { return row.range.start; });
  return after != regions.begin() && after[-1].range.contains(address) ? &after[-1] : nullptr;
}

Coverage CodeModel::load_coverage() const {
  Coverage coverage;
  add_gaps(coverage, program_->load_gaps());
  return coverage;
}

Coverage CodeModel::symbol_coverage() const {
  Coverage coverage = load_coverage();
  coverage.add_scope({"symbols"});
  add_gaps(coverage, index().gaps(CodeIndex::Part::symbols));
  return coverage;
}

Coverage CodeModel::string_coverage() const {
  Coverage coverage = load_coverage();
  coverage.add_scope({"strings"});
  add_gaps(coverage, index().gaps(CodeIndex::Part::strings));
  return coverage;
}

Coverage CodeModel::code_coverage() const {
  Coverage coverage = load_coverage();
  if (const auto reason = program_->code_unavailable()) {
    coverage.add_gap(*reason);
    return coverage;
  }
  add_code_regions(coverage, *program_);
  add_gaps(coverage, index().gaps(CodeIndex::Part::code));
  const CodeIndex::Totals& totals = index().totals();
  if (totals.unclaimed_bytes != 0)
    coverage.add_gap(counted(totals.unclaimed_bytes, "executable byte") + " in no function");
  if (totals.undecodable != 0)
    coverage.add_gap("flow could not be followed at " + counted(totals.undecodable, "place"));
  return coverage;
}

}  // namespace rea
