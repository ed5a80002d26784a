#include <fmt/core.h>

#include "report/cards.h"
#include "report/sites.h"

namespace rea::report {
namespace {

constexpr size_t most_lines = 10'000;
constexpr std::string_view note_mark = "  ; ";

// The record's own, or else that of the second reading.
std::span<const Json> facet(const Exhibit& dossier, std::string_view name) {
  const Json& own = member(dossier.evidence.data(), name);
  return rows_of(own.is_null() && dossier.fuller ? member(dossier.fuller->data(), name) : own);
}

std::string_view text(const Json& row) { return text_of(member(row, "text")); }

bool reads_otherwise(const Exhibit& dossier, std::string_view name) {
  return dossier.fuller &&
         !std::ranges::equal(facet(dossier, name), rows_of(member(dossier.fuller->data(), name)), {}, text, text);
}

std::vector<CodeLine> pseudocode_of(const Exhibit& dossier) {
  std::span<const Json> rows = facet(dossier, "pseudocode");
  const std::vector<bool> quoted = dossier.marks.quoted(rows);
  // Addresses are borrowed only for the very same lines.
  if (dossier.fuller && !reads_otherwise(dossier, "pseudocode"))
    rows = rows_of(member(dossier.fuller->data(), "pseudocode"));
  std::vector<CodeLine> lines;
  for (const Json& row : rows) {
    CodeLine line{std::string(text(row)), {}, quoted[lines.size()]};
    for (const Json& address : rows_of(member(row, "addresses"))) {
      if (const auto parsed = parse_address(text_of(address))) line.addresses.push_back(*parsed);
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<CodeLine> assembly_of(const Exhibit& dossier) {
  const std::span<const Json> rows = facet(dossier, "assembly");
  const std::vector<bool> quoted = dossier.marks.quoted(rows);
  std::vector<CodeLine> lines;
  for (const Json& row : rows) {
    const std::string_view note = text_of(member(row, "note"));
    lines.push_back({fmt::format("{}{}{}", text_of(member(row, "text")), note.empty() ? "" : note_mark, note),
                     {address_in(row).value_or(Address())},
                     quoted[lines.size()]});
  }
  return lines;
}

// An instruction that only fetches a string or an address is behind no line. Its line is the nearest that names it.
void mark_use(const CodeLine& instruction, std::vector<CodeLine>& lines) {
  constexpr size_t telling_length = 24;
  const size_t note = instruction.text.find(note_mark);
  if (note == std::string::npos) return;
  const std::string named = instruction.text.substr(note + note_mark.size(), telling_length);
  std::pair<uint64_t, CodeLine*> nearest{UINT64_MAX, nullptr};
  for (CodeLine& line : lines) {
    for (const Address address : line.text.contains(named) ? std::span(line.addresses) : std::span<Address>()) {
      const Address at = instruction.addresses.front();
      nearest = std::min(nearest, std::pair(std::max(address, at) - std::min(address, at), &line));
    }
  }
  if (nearest.second != nullptr) nearest.second->is_marked = true;
}

// A mark on a line reaches its instructions, and a mark on an instruction reaches its line, but neither goes further.
void share_marks(Listing& listing, const Exhibit& dossier) {
  std::set<Address> instructions = dossier.marks.addresses, behind_lines, claimed;
  for (const std::string_view name : {"callees", "references"}) {
    const std::span<const Json> rows = facet(dossier, name);
    const std::vector<bool> quoted = dossier.marks.quoted(rows);
    for (size_t index = 0; index < rows.size(); ++index) {
      if (quoted[index]) instructions.insert(address_in(rows[index], "at").value_or(Address()));
    }
  }
  for (const CodeLine& line : listing.assembly) {
    if (line.is_marked) instructions.insert(line.addresses.front());
  }
  for (CodeLine& line : listing.pseudocode) {
    claimed.insert(line.addresses.begin(), line.addresses.end());
    if (line.is_marked) behind_lines.insert(line.addresses.begin(), line.addresses.end());
    line.is_marked |= std::ranges::any_of(line.addresses, [&](Address at) { return instructions.contains(at); });
  }
  for (CodeLine& line : listing.assembly) {
    const Address address = line.addresses.front();
    if (instructions.contains(address) && !claimed.contains(address)) mark_use(line, listing.pseudocode);
    line.is_marked = instructions.contains(address) || behind_lines.contains(address);
  }
}

// A call may have a second successor too, where an exception lands.
bool ends_in_branch(const Graph::Node& block) {
  const auto calls = [](std::string_view line, std::initializer_list<std::string_view> mnemonics) {
    return std::ranges::any_of(mnemonics, [&](std::string_view mnemonic) { return line.starts_with(mnemonic); });
  };
  const size_t count = block.lines.size();
  if (count < 2) return false;
  // MIPS, whose registers have a dollar sign, ends the block with the call's delay slot.
  const bool is_delay_slot = block.lines.back() == "nop" || block.lines.back().contains('$');
  return !calls(block.lines.back(), {"call", "bl ", "blr", "blx", "bctrl", "jal"}) &&
         !(is_delay_slot && calls(block.lines[count - 2], {"jal", "bal"}));
}

Graph flow_graph(const Exhibit& dossier, std::span<const CodeLine> assembly) {
  const Json& function = member(dossier.evidence.data(), "function");
  std::vector<const Json*> blocks;
  for (const Json& block : facet(dossier, "cfg")) blocks.push_back(&block);
  std::ranges::stable_partition(blocks,
                                [&](const Json* block) { return address_in(*block, "start") == address_in(function); });
  std::map<Address, const CodeLine*> instructions;
  for (const CodeLine& line : assembly) instructions[line.addresses.front()] = &line;

  // A large graph is there for its shape.
  const size_t most_instructions = blocks.size() <= 40 ? 8 : 1;
  Graph graph{fmt::format("Control flow of {}", text_of(member(function, "name")))};
  std::map<std::string_view, size_t> numbers;
  for (const Json* block : blocks) {
    const Address start = address_in(*block, "start").value_or(Address()),
                  end = address_in(*block, "end").value_or(start);
    numbers[text_of(member(*block, "start"))] = graph.nodes.size();
    Graph::Node& node = graph.nodes.emplace_back(std::vector{hex(start)});
    // Each instruction is taken once, so that blocks which overlap cost no more.
    for (auto next = instructions.lower_bound(start); next != instructions.end() && next->first < end;) {
      node.lines.push_back(next->second->text);
      node.is_marked |= next->second->is_marked;
      next = instructions.erase(next);
    }
    if (node.lines.size() <= most_instructions + 1) continue;
    const auto first_kept = node.lines.end() - static_cast<ptrdiff_t>(most_instructions);
    node.lines.front() += fmt::format(" … {} more", first_kept - node.lines.begin() - 1);
    node.lines.erase(node.lines.begin() + 1, first_kept);
  }
  for (size_t from = 0; from < blocks.size(); ++from) {
    const std::span<const Json> successors = rows_of(member(*blocks[from], "successors"));
    const Json& end = member(*blocks[from], "end");
    const bool forks =
        successors.size() == 2 && std::ranges::count(successors, end) == 1 && ends_in_branch(graph.nodes[from]);
    for (const Json& next : successors) {
      const auto to = numbers.find(text_of(next));
      if (to != numbers.end()) graph.edges.push_back({from, to->second, forks && next != end ? "taken" : ""});
    }
  }
  return graph;
}

}  // namespace

std::vector<Block> code_blocks(const Exhibit& dossier) {
  Listing listing{pseudocode_of(dossier), assembly_of(dossier)};
  share_marks(listing, dossier);
  Graph graph = flow_graph(dossier, listing.assembly);
  std::vector<Block> blocks;
  if (reads_otherwise(dossier, "pseudocode"))
    blocks.emplace_back(Paragraph{
        {words("This rea makes other pseudocode of the same bytes. The record's own is shown.")}, Tone::warning});
  for (std::vector<CodeLine>* lines : {&listing.pseudocode, &listing.assembly}) {
    if (lines->size() <= most_lines) continue;
    blocks.emplace_back(Paragraph{{words(fmt::format("Of {} lines, the first {} are shown, and those that are cited.",
                                                     lines->size(), most_lines))},
                                  Tone::warning});
    lines->erase(
        std::remove_if(lines->begin() + most_lines, lines->end(), [](const CodeLine& line) { return !line.is_marked; }),
        lines->end());
  }
  if (!listing.pseudocode.empty() || !listing.assembly.empty()) blocks.emplace_back(std::move(listing));
  if (!graph.nodes.empty()) blocks.emplace_back(std::move(graph));
  return blocks;
}

}  // namespace rea::report
