#include "javascript/facts/definitions.h"

#include <fmt/core.h>

#include "base/text.h"
#include "javascript/facts/naming.h"
#include "javascript/words.h"

namespace rea::javascript {
namespace {

class DefinitionReader {
 public:
  DefinitionReader(const Script& script, const SourceMap* map, const Findings& findings)
      : script_(script),
        syntax_(script.syntax),
        findings_(findings),
        namer_(script, map),
        has_symbol_(script.scopes.bindings.size()) {}

  Definitions read() && {
    made_.facts.functions.reserve(script_.scopes.functions.size());
    visit(syntax_.root());
    declare(syntax_.errors, "a syntax error left {} unparsed");
    declare(syntax_.too_deep, fmt::format("code nested over {} deep left {{}} unread", Syntax::deepest));
    declare(evaluated_, "eval is given {} of code as text, which is not analysed");
    for (FunctionFacts& function : made_.facts.functions) finish(function);
    std::ranges::stable_sort(made_.outline, {}, &FunctionOutline::start);
    return std::move(made_);
  }

 private:
  FunctionFacts& current() { return made_.facts.functions[current_]; }
  void refer(const Node& node, Address to, ReferenceKind kind) {
    current().references.push_back({script_.address_of(node), to, kind});
  }

  void end_range(uint32_t end) {
    if (end > range_start_) current().ranges.push_back({script_.file->base + range_start_, script_.file->base + end});
  }

  void visit_function(const Node& node) {
    const bool is_file = node.kind == Kind::program;
    const Address entry = script_.entry_of(node);
    const Node* body = node.child(Field::body);
    if (!is_file) end_range(node.start);
    // One that a variable stands for goes only where that does.
    const Node* name = is_file || path_[path_.size() - 2]->kind != Kind::declarator
                           ? nullptr
                           : path_[path_.size() - 2]->child(Field::name);
    const bool is_declared = node.kind == Kind::function_declaration ||
                             (name != nullptr && function_of(script_.scopes.binding_of(*name)) == &node);
    if (!is_file && !is_declared) refer(node, entry, ReferenceKind::address);
    // A file's own entry is its last address.
    made_.outline.push_back({entry, body != nullptr ? script_.address_of(*body) : script_.address_of(node),
                             script_.file->base + node.end, node.kind, syntax_.dialect, script_.is_minified});
    if (is_file) {
      const std::string name = script_.file->name.empty() ? "top_level" : script_.file->name;
      made_.facts.symbols.push_back(
          {.address = entry, .name = name, .kind = SymbolKind::function, .source = NameSource::usage});
    } else {
      const auto usage = std::ranges::equal_range(findings_.names, entry, {}, &UsageName::function);
      std::ranges::move(namer_.names_of(path_, usage), std::back_inserter(made_.facts.symbols));
    }
    const size_t outer = std::exchange(current_, made_.facts.functions.size());
    const uint32_t outer_scope = std::exchange(scope_, node.link);
    made_.facts.functions.push_back({.entry = entry, .origin = FunctionOrigin::source});
    range_start_ = node.start;
    for (const Node& part : node.children()) {
      if (part.field != Field::name || part.kind == Kind::computed_key) visit(part);
    }
    end_range(node.end + (is_file ? 1 : 0));
    range_start_ = node.end;
    current_ = outer;
    scope_ = outer_scope;
  }

  // The parameter of `x => ...` starts where its function does.
  Address address_of(const Binding& binding) const {
    const bool starts_function = binding.is_parameter && binding.declaration->start == binding.scope->start;
    return script_.address_of(*binding.declaration) + (starts_function ? 1 : 0);
  }

  void visit_variable(const Node& node) {
    const Binding* binding = script_.scopes.binding_of(node);
    if (binding == nullptr || node.has(Mark::declares)) return;
    if (const Node* function = function_of(binding))
      return refer(node, script_.address_of(*function),
                   &node == callee_ ? ReferenceKind::call : ReferenceKind::address);
    const bool is_top_level = binding->scope->kind == Kind::program;
    if (binding->function == scope_ && !is_top_level) return;
    refer(node, address_of(*binding), node.has(Mark::assigns) ? ReferenceKind::write : ReferenceKind::read);
    if (has_symbol_[node.link]) return;
    has_symbol_[node.link] = true;
    made_.facts.symbols.emplace_back(namer_.name_of_variable(*binding->declaration)).address = address_of(*binding);
  }

  void visit_text(const Node& node) {
    const bool is_markup = path_[path_.size() - 2]->kind == Kind::jsx_element;
    std::string text = node.kind == Kind::regex ? std::string(syntax_.text_of(node))
                       : is_markup              ? single_spaced(syntax_.text_of(node))
                                                : syntax_.value_of(node);
    if (text.empty()) return;
    const Address start = script_.address_of(node);
    made_.facts.strings.push_back({{start, start + node.size()}, Encoding::ascii, std::move(text)});
    refer(node, start, ReferenceKind::address);
  }

  void visit_call(const Node& node) {
    const Node& site = site_of(node);
    callee_ = &site;
    const bool is_plain = function_of(script_.scopes.binding_of(site)) != nullptr;
    const bool evaluates = site.kind == Kind::identifier && site.link == Node::none &&
                           (is_one_of(syntax_.text_of(site), "eval Function") ||
                            (is_one_of(syntax_.text_of(site), "setTimeout setInterval") && node.count > 3 &&
                             (&node)[3].kind == Kind::string));
    const Node* arguments = node.child(Field::arguments);
    constexpr uint32_t shortest_code = 40;
    if (evaluates && arguments != nullptr && arguments->count == 2 && arguments->size() > shortest_code)
      evaluated_.push_back(*arguments);
    if (evaluates || (!is_plain && !std::ranges::binary_search(findings_.followed_calls, script_.address_of(site))))
      current().flows.push_back({.from = script_.address_of(site), .kind = FlowKind::unresolved_call});
  }

  void visit(const Node& node) {
    path_.push_back(&node);
    if (node.kind == Kind::call || node.kind == Kind::construction) visit_call(node);
    if (node.is_variable()) visit_variable(node);
    if (node.kind == Kind::string || node.kind == Kind::fragment || node.kind == Kind::regex) visit_text(node);
    if (node.is_function() || path_.size() == 1) {
      visit_function(node);
    } else if (node.kind != Kind::jsx_closing) {
      for (const Node& part : node.children()) visit(part);
    }
    path_.pop_back();
  }

  void declare(std::span<const Span> spans, const std::string& sentence) {
    if (spans.empty()) return;
    uint64_t size = 0;
    for (const Span& span : spans) size += span.size();
    const size_t line = std::ranges::count(syntax_.text.substr(0, spans[0].start), '\n') + 1;
    made_.facts.code_gaps.push_back(
        fmt::format("{}{}{}, {} line {}", script_.file->name, script_.file->name.empty() ? "" : ": ",
                    fmt::format(fmt::runtime(sentence), counted(size, "byte")),
                    spans.size() == 1 ? "at" : fmt::format("in {} places from", spans.size()), line));
  }

  void finish(FunctionFacts& function) const {
    const auto offset_of = [](const Span& span) { return span.start; };
    for (const AddressRange& range : function.ranges) {
      std::copy(std::ranges::lower_bound(findings_.references, range.start, {}, &Reference::from),
                std::ranges::lower_bound(findings_.references, range.end, {}, &Reference::from),
                std::back_inserter(function.references));
      for (const std::vector<Span>* spans : {&syntax_.errors, &syntax_.too_deep}) {
        for (auto span = std::ranges::lower_bound(*spans, range.start - script_.file->base, {}, offset_of);
             span != spans->end() && script_.file->base + span->start < range.end; ++span)
          function.flows.push_back({.from = script_.file->base + span->start, .kind = FlowKind::undecodable});
      }
    }
    const auto key_of = [](const Reference& one) { return std::tuple(one.from, one.to, one.kind); };
    std::ranges::stable_sort(function.references, {}, key_of);
    function.references.erase(std::ranges::unique(function.references, {}, key_of).begin(), function.references.end());
    function.references.shrink_to_fit();
    std::ranges::sort(function.flows, {}, &Flow::from);
  }

  const Script& script_;
  const Syntax& syntax_;
  const Findings& findings_;
  const Namer namer_;
  Definitions made_;
  std::vector<const Node*> path_;
  std::vector<bool> has_symbol_;
  std::vector<Span> evaluated_;
  const Node* callee_ = nullptr;
  size_t current_ = 0;
  uint32_t scope_ = 0, range_start_ = 0;
};

}  // namespace

Definitions read_definitions(const Script& script, const SourceMap* map, const Findings& findings) {
  return DefinitionReader(script, map, findings).read();
}

}  // namespace rea::javascript
