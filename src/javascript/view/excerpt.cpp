#include "javascript/view/excerpt.h"

#include "base/error.h"
#include "javascript/page.h"

namespace rea::javascript {
namespace {

std::span<const FunctionOutline> starting_in(std::span<const FunctionOutline> functions, Address start, Address end) {
  return {std::ranges::lower_bound(functions, start, {}, &FunctionOutline::start),
          std::ranges::lower_bound(functions, std::max(start, end), {}, &FunctionOutline::start)};
}

// However its lines end.
bool is_larger(std::string_view text, size_t limit) {
  return text.size() > limit && (text.size() > 2 * limit || text.size() - std::ranges::count(text, '\r') > limit);
}

}  // namespace

OutlinedFunction::OutlinedFunction(const Sources& sources, const CodeIndex& index, Address entry)
    : file(sources.file_at(entry)) {
  const std::span<const FunctionOutline> all = Outline::of(index.provider_data()).functions;
  const auto found = starting_in(all, entry, entry + 1);
  if (file == nullptr || found.empty()) throw Error(ErrorCode::not_found, "no source function starts at " + hex(entry));
  outline = found.front();
  const bool is_top_level = outline.kind == Kind::program;
  whole = is_top_level ? AddressRange{file->base, file->top_level()} : AddressRange{entry, outline.end};
  inner = starting_in(all, is_top_level ? whole.start : entry + 1, whole.end);
}

Excerpt::Excerpt(const OutlinedFunction& function, size_t largest_body) : file_(*function.file) {
  const Kind kind = function.outline.kind;
  std::vector<Span> parts;
  if (kind == Kind::program && file_.role == FileRole::page) {
    for (const PageScript& element : scripts_in_page(file_.text)) {
      if (!element.source.empty()) continue;
      parts.push_back(
          copy_folded({file_.base + element.span.start, file_.base + element.span.end}, function.inner, largest_body));
      text_ += '\n';
    }
    span_.end = text_.size();
  } else {
    text_ = kind == Kind::program ? "" : kind == Kind::method ? "(class{" : "(";
    span_ = copy_folded(function.whole, function.inner, largest_body);
    text_ += kind == Kind::program ? "" : kind == Kind::method ? "})" : ")";
    parts.push_back({0, static_cast<uint32_t>(text_.size())});
  }
  syntax_ = parse(text_, parts, function.outline.dialect);
  scopes_ = find_scopes(syntax_);
  const Node* first = kind != Kind::program && scopes_.functions.size() > 1 ? scopes_.functions[1].node : nullptr;
  root_ = first != nullptr && first->start == span_.start && first->end == span_.end ? first : &syntax_.root();
  find_public_names();
}

void Excerpt::copy(Address start, Address end) {
  stretches_.push_back({static_cast<uint32_t>(text_.size()), start});
  text_ += file_.text.substr(start - file_.base, end - start);
}

Span Excerpt::copy_folded(AddressRange range, std::span<const FunctionOutline> inner, size_t largest_body) {
  const auto first = static_cast<uint32_t>(text_.size());
  for (inner = starting_in(inner, range.start, range.end); !inner.empty();) {
    const FunctionOutline& next = inner.front();
    const bool has_body = next.start < next.body && next.body < next.end && next.end <= range.end;
    const bool folds =
        has_body && is_larger(file_.text.substr(next.body - file_.base, next.end - next.body), largest_body);
    inner = folds ? starting_in(inner, next.end, range.end) : inner.subspan(1);
    if (!folds) continue;
    copy(std::exchange(range.start, next.end), next.body);
    folds_.emplace(text_.size(), next.start);
    text_ += "{}";
  }
  copy(range.start, range.end);
  return {first, static_cast<uint32_t>(text_.size())};
}

void Excerpt::find_public_names() {
  for (const Node& node : syntax_.nodes) {
    const bool exports = node.kind == Kind::export_statement && !node.has(Mark::is_default);
    if (exports) exports_.push_back(node);
    const bool evaluates = node.field == Field::function && node.link == Node::none && syntax_.text_of(node) == "eval";
    has_dynamic_scope_ |= evaluates || node.kind == Kind::with_statement;
  }
}

Address Excerpt::address_of(uint32_t offset) const {
  const auto after = std::ranges::upper_bound(stretches_, std::max(offset, span_.start), {}, &Stretch::offset);
  if (after == stretches_.begin()) return file_.base;
  const Stretch& stretch = *std::prev(after);
  return stretch.address + (std::max(offset, stretch.offset) - stretch.offset);
}

// The parameter of `a => b` starts where its function does, so it has the next address.
Address Excerpt::address_of(const Binding& binding) const {
  const bool starts_function = binding.is_parameter && binding.declaration->start == binding.scope->start;
  return address_of(binding.declaration->start) + (starts_function ? 1 : 0);
}

std::optional<Address> Excerpt::folded_at(const Node& node) const {
  const auto fold = node.kind == Kind::block ? folds_.find(node.start) : folds_.end();
  return fold != folds_.end() ? std::optional(fold->second) : std::nullopt;
}

bool Excerpt::is_known_by_name(const Binding& binding) const {
  const auto after = std::ranges::upper_bound(exports_, binding.declaration->start, {}, &Span::start);
  return has_dynamic_scope_ || (binding.scope->kind == Kind::program && after != exports_.begin() &&
                                binding.declaration->end <= std::prev(after)->end);
}

// Value flow adds references from the same place to whatever a variable may hold, which is no part of this code.
std::optional<Excerpt::Outer> Excerpt::outer_referent(const Node& identifier, const CodeIndex& index) const {
  const Address from = address_of(identifier.start);
  const CodeIndex::Function* user = index.function_containing(from);
  if (user == nullptr || root_->kind == Kind::program) return std::nullopt;
  std::optional<Outer> function;
  for (const CodeIndex::Edge& edge : std::ranges::equal_range(index.edges(*user), from, {}, &CodeIndex::Edge::from)) {
    if (edge.to < file_.base || edge.to >= file_.top_level()) continue;
    if (edge.kind == ReferenceKind::read || edge.kind == ReferenceKind::write) return Outer{edge.to, false};
    const bool may_name_it = edge.kind == ReferenceKind::address || edge.kind == ReferenceKind::call;
    if (!function && may_name_it && index.function_at(edge.to) != nullptr) function = {edge.to, true};
  }
  return function;
}

}  // namespace rea::javascript
