#include "domain/positions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "domain/bytecode_files.h"
#include "domain/imports.h"
#include "domain/members.h"
#include "domain/source_code.h"

namespace rea {

std::string Position::text() const {
  std::string text = member.value_or("");
  for (const std::optional<uint64_t>& number : {line, column}) {
    if (number) text += fmt::format("{}{}", text.empty() ? "" : ":", *number);
  }
  return text;
}

bool is_bytecode(const CodeModel& model) { return !is_source(model) && own_shapes(model.program()) != nullptr; }

bool is_application(const CodeModel& model) {
  const std::vector<Region>& files = model.program().regions();
  return is_source(model) && (files.empty() || files.front().range.start >= first_script_address);
}

bool is_variable(const CodeModel& model, Address address) {
  return is_source(model) && model.index().function_at(address) == nullptr &&
         std::ranges::count(model.index().symbols_at(address), SymbolKind::data, &CodeIndex::Symbol::kind) != 0;
}

bool is_top_level(const CodeModel& model, Address address) {
  const Region* file = is_source(model) ? model.region_at(address) : nullptr;
  return file != nullptr && address == file->range.start + file->bytes.size();
}

Position position_of(const CodeModel& model, Address address, bool with_any_column) {
  constexpr uint64_t widest_plain_line = 120;
  if (const Region* file = is_app(model.program()) ? model.region_at(address) : nullptr) {
    const bool is_foreign = import_at(model.index(), address) != nullptr && !native_call_at(model.index(), address);
    return is_foreign ? Position() : Position{file->name};
  }
  if (!is_source(model)) return {};
  if (is_top_level(model, address))
    return is_application(model) ? Position{model.region_at(address)->name} : Position();
  std::optional<SourcePosition> found = model.program().source_code()->position_of(address);
  if (!found) return {};
  Position position{.line = found->line, .original = std::move(found->original)};
  if (!found->member.empty()) position.member = std::move(found->member);
  if (with_any_column || found->column > widest_plain_line) position.column = found->column;
  return position;
}

std::optional<std::string> channel_at(const CodeIndex& index, Address site, Address receiver) {
  using Edge = CodeIndex::Edge;
  const CodeIndex::Function* sender = index.function_containing(site);
  if (sender == nullptr) return std::nullopt;
  const std::vector<Edge> mentions = index.edges_into(receiver);
  // A wrapper sends on many channels. The receiver's own is read where the receiver is next mentioned.
  const auto distance_to_mention = [&](Address channel) {
    uint64_t least = UINT64_MAX;
    for (const Edge& listen : index.edges_into(channel)) {
      for (const Edge& mention : listen.kind == ReferenceKind::read ? std::span(mentions) : std::span<const Edge>()) {
        if (mention.kind != ReferenceKind::message && mention.from >= listen.from)
          least = std::min(least, mention.from - listen.from);
      }
    }
    return least;
  };
  std::map<uint64_t, std::vector<std::string>> names;
  for (const Edge& edge : std::ranges::equal_range(index.edges(*sender), site, {}, &Edge::from)) {
    const auto symbols = index.symbols_at(edge.to);
    const auto label = std::ranges::find(symbols, SymbolKind::label, &CodeIndex::Symbol::kind);
    if (edge.kind == ReferenceKind::write && label != symbols.end())
      names[distance_to_mention(edge.to)].emplace_back(index.text(label->name));
  }
  return names.empty() ? std::nullopt : std::optional(joined(names.begin()->second, " or "));
}

}  // namespace rea
