#include "javascript/view/listing.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "domain/names.h"
#include "javascript/view/layout.h"
#include "javascript/view/pieces.h"
#include "javascript/view/variable_names.h"

namespace rea::javascript {
namespace {

// In bytes. An inner function with a larger body is folded, and in a large function nearly all are.
constexpr size_t largest_minified_body = 300, largest_written_body = 600, largest_body_of_many = 40;
constexpr size_t most_inner_functions_shown = 200;
constexpr size_t longest_literal = 2000, kept_of_literal = 200;
// In nodes, of an array or an object that holds nothing but literals.
constexpr size_t largest_table = 1000, kept_of_table = 100;

constexpr size_t longest_written_line = 400;
constexpr size_t most_lines = 100'000;

// On one line, in escapes that JavaScript reads as the same characters.
std::string as_code(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    const bool is_escape = text.size() > 1 && text[0] == '\\';
    const std::string_view rest = text.substr(is_escape ? 1 : 0);
    const size_t ending = ending_size(rest);
    const CodePoint point = first_code_point(rest);
    const std::string_view letter = rest.substr(0, std::max<size_t>({ending, point.length, 1}));
    text = rest.substr(letter.size());
    if (is_escape && ending != 0) continue;
    if (point.length != 0 && ((point.value >= ' ' && point.value <= '~') || !is_invisible(point.value))) {
      code.append(is_escape ? "\\" : "").append(letter);
    } else {
      code += point.value > 0xffff ? fmt::format("\\u{{{:x}}}", static_cast<uint32_t>(point.value))
                                   : escaped(letter[0] == '\r' ? "\n" : letter);
    }
  }
  return code;
}

class Replacer {
 public:
  Replacer(const Excerpt& excerpt, const CodeIndex& index, const VariableNames& names)
      : excerpt_(excerpt), syntax_(excerpt.syntax()), index_(index) {
    for (const Node& node : syntax_.nodes) {
      if (const auto name = names.changed.find(&node); name != names.changed.end()) add(node, name->second);
      if (const auto entry = excerpt.folded_at(node)) fold(node, *entry);
      if (is_leaf(node) && node.size() > longest_literal) cut_literal(node);
      if ((node.kind == Kind::array || node.kind == Kind::object) && node.count > largest_table) cut_table(node);
    }
    for (const Span& comment : syntax_.comments) {
      const std::string_view text = syntax_.text_of(comment);
      if (text.substr(0, text.find('\n')).size() > longest_literal)
        add(comment, shortened(text, kept_of_literal) + (text.starts_with("/*") ? " */" : ""));
    }
    std::ranges::stable_sort(all_, {}, &Span::start);
    uint32_t end = 0;
    std::erase_if(all_, [&](const Span& next) { return next.start < end || (end = next.end, false); });
  }

  std::span<const Replacement> replacements() const { return all_; }
  bool has_cut() const { return has_cut_; }

 private:
  void add(Span span, std::string text) { all_.push_back({span, std::move(text)}); }

  void fold(const Node& body, Address entry) {
    const auto symbols = index_.symbols_at(entry);
    std::string name = symbols.empty() ? "" : shortened(index_.text(symbols.front().name), kept_of_literal) + '@';
    std::ranges::replace(name, '*', '_');
    add(body, fmt::format("{{ /* … {}{} */ }}", name, hex(entry)));
  }

  void cut_literal(const Node& node) {
    const std::string_view text = syntax_.text_of(node);
    std::string_view kept = text.substr(0, std::min(kept_of_literal, text.find_first_of("\r\n")));
    while (!kept.empty() && (text[kept.size()] & 0xc0) == 0x80) kept.remove_suffix(1);
    // Half an escape would take in what follows.
    while (kept.substr(kept.size() - std::min<size_t>(kept.size(), 9)).contains('\\')) kept.remove_suffix(1);
    const std::string_view closing = node.kind == Kind::string || node.kind == Kind::regex ? text.substr(0, 1) : "";
    add(node,
        fmt::format("{}…{} /* {} bytes at {} */", kept, closing, text.size(), hex(excerpt_.address_of(node.start))));
    has_cut_ = true;
  }

  void cut_table(const Node& node) {
    const auto is_code = [](const Node& part) { return part.is_variable() || part.is_function(); };
    const auto items = node.children();
    const auto first = std::ranges::find_if(items, [&](const Node& item) { return &item > &node + kept_of_table; });
    if (first == items.end() || std::ranges::any_of(node.descendants(), is_code)) return;
    Span rest = *first;
    size_t count = 0;
    for (auto item = first; item != items.end(); ++item, ++count) rest.end = (*item).end;
    add(rest, fmt::format("/* … {} more at {} */", count, hex(excerpt_.address_of(rest.start))));
    has_cut_ = true;
  }

  const Excerpt& excerpt_;
  const Syntax& syntax_;
  const CodeIndex& index_;
  std::vector<Replacement> all_;
  bool has_cut_ = false;
};

// A file may be too short to be known as minified, or be so only in part.
bool looks_minified(std::span<const LaidLine> lines) {
  constexpr size_t shortest_squeezed = 60, most_marks = 20;
  size_t size = 0, squeezed = 0;
  for (const LaidLine& line : lines) {
    const std::string_view text = trimmed(line.text);
    const size_t marks = std::ranges::count(text, ',') + std::ranges::count(text, ';');
    if (text.size() > longest_written_line && marks > most_marks) return true;
    size += text.size();
    if (text.size() > shortest_squeezed && (text.contains("){") || text.contains("=>{")) && !text.contains("; "))
      squeezed += text.size();
  }
  return squeezed > size / 2;
}

std::vector<LaidLine> laid_out(const Excerpt& excerpt, bool is_minified, std::span<const Replacement> replacements) {
  if (is_minified) return reformatted(excerpt, replacements);
  std::vector<LaidLine> lines = as_written(excerpt, replacements);
  return looks_minified(lines) ? reformatted(excerpt, replacements) : lines;
}

// The target's own comments must not pass for those that rea adds.
std::string shown_text(std::string_view line) {
  std::string text = as_code(line);
  if (!trimmed(text).starts_with("//")) return text;
  const std::string_view comment = trimmed(trimmed(text).substr(2));
  const bool is_like_ours = std::ranges::any_of(std::array{"analyst:", "limitation:", "note:"},
                                                [&](const char* label) { return comment.starts_with(label); });
  if (is_like_ours) text.insert(text.find("//") + 2, " (in the source)");
  return text;
}

class Listing final : public PseudocodeSource {
 public:
  Listing(const Files& files, const CodeIndex& index, const Annotations& annotations)
      : files_(files), index_(index), annotations_(annotations) {}

  bool resolves_calls() const override { return false; }

  Pseudocode pseudocode(const CodeIndex::Function& function, unsigned /*jobs*/) const override {
    const OutlinedFunction outlined(files_.sources(), index_, written_entry(index_, function));
    const Excerpt excerpt(outlined, largest_body(outlined));
    VariableNames names = name_variables(excerpt, files_, index_, annotations_);
    const Replacer replacer(excerpt, index_, names);
    Pseudocode code{.variables = std::move(names.own), .unapplied = std::move(names.unapplied)};
    if (names.has_analysts) code.assumptions.emplace_back("an analyst named some of the variables");
    if (replacer.has_cut()) code.limitations.emplace_back("long literals are cut; read_data gives them by address");
    for (const LaidLine& line : laid_out(excerpt, outlined.outline.is_minified, replacer.replacements())) {
      const Address address = excerpt.address_of(line.offset);
      if (code.lines.size() == most_lines) {
        code.limitations.push_back(
            fmt::format("it is cut at {} lines; read_data gives the rest, from {}", most_lines, hex(address)));
        break;
      }
      code.lines.push_back(
          {shown_text(line.text), trimmed(line.text).empty() ? std::vector<Address>() : std::vector{address}});
    }
    add_sites(function, outlined.whole, code.lines);
    return code;
  }

  std::string compilable(const CodeIndex::Function* /*function*/, unsigned /*jobs*/,
                         const Progress& /*progress*/) const override {
    throw Error(ErrorCode::capability_unavailable, "JavaScript is shown as source, and not made into C",
                "Leave out --compilable.");
  }

 private:
  static size_t largest_body(const OutlinedFunction& function) {
    size_t shown = 0;
    for (Address end; const FunctionOutline& inner : function.inner) {
      if (inner.start < end) continue;
      end = inner.end;
      ++shown;
    }
    if (shown > most_inner_functions_shown) return largest_body_of_many;
    return function.outline.is_minified ? largest_minified_body : largest_written_body;
  }

  // A line has the address at which it starts, and those of its calls and of an analyst's comments.
  void add_sites(const CodeIndex::Function& function, AddressRange whole, std::vector<SourceLine>& lines) const {
    std::set<Address> sites;
    for (const CodeIndex::Edge& edge : index_.edges(function)) {
      if (edge.transfers_control()) sites.insert(edge.from);
    }
    for (const auto& [address, note] : annotations_.notes) {
      if (note.comment && whole.contains(address)) sites.insert(address);
    }
    for (SourceLine& line : lines | std::views::reverse) {
      if (line.addresses.empty()) continue;
      const auto first = sites.lower_bound(line.addresses.front());
      std::copy_if(first, sites.end(), std::back_inserter(line.addresses),
                   [start = line.addresses.front()](Address site) { return site != start; });
      sites.erase(first, sites.end());
    }
    const Note* note = annotations_.at(function.entry);
    if (!whole.contains(function.entry) && note != nullptr && note->comment && !lines.empty())
      lines.front().addresses.push_back(function.entry);
  }

  const Files& files_;
  const CodeIndex& index_;
  const Annotations& annotations_;
};

}  // namespace

std::unique_ptr<PseudocodeSource> open_listing(const Files& files, const CodeIndex& index,
                                               const Annotations& annotations) {
  return std::make_unique<Listing>(files, index, annotations);
}

}  // namespace rea::javascript
