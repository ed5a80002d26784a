#include "report/sections.h"

#include <fmt/core.h>

#include "providers/builtin/build_identity.h"
#include "report/cards.h"
#include "report/titles.h"
#include "session/text_form.h"

namespace rea::report {
namespace {

Paragraph note(std::string_view text) { return {{words(text)}, Tone::faint}; }

bool is_open(const Unknown& unknown) { return unknown.status != UnknownStatus::resolved; }

Line counts_line(const Selection& selection) {
  Line line{words(counted(selection.findings.size(), "finding"), "findings"), words(" · "),
            words(counted(std::ranges::count_if(selection.unknowns, is_open), "open unknown"), "unknowns"),
            words(" · "), words(counted(selection.analyses.size(), "result"), "coverage")};
  for (const JsonObject& ledger : selection.ledgers)
    line.insert(line.end(),
                {words(" · "), words(fmt::format("obligations of {} ", text_of(ledger.at("ledger"))), "obligations"),
                 badge(text_of(ledger.at("status")))});
  return line;
}

Section summary(const Selection& selection) {
  Section section{"summary", "Summary"};
  Table files{"", {"file", "format", "SHA-256", "was at"}};
  for (const Subject& subject : selection.subjects)
    files.rows.push_back({{{words(file_name(selection, subject))},
                           {words(trimmed(subject.format + ' ' + subject.architecture.value_or("")))},
                           {code(subject.digest.sha256)},
                           {code(subject.local_path)}}});
  if (!files.rows.empty()) section.blocks.emplace_back(std::move(files));
  if (!selection.is_narrowed) section.blocks.emplace_back(Paragraph{counts_line(selection)});
  section.blocks.emplace_back(note(
      fmt::format("Written by rea {}, which recomputed each record's id and looked for each quote. It does not check "
                  "reasoning. Observed was read from the bytes or seen in a run, derived follows mechanically, and "
                  "inferred rests on a heuristic or an analyst. Only complete coverage can show an absence.",
                  version)));
  if (selection.is_narrowed)
    section.blocks.emplace_back(note("This holds only what was asked for, and what that rests on."));
  for (const std::string& omission : selection.omissions)
    section.blocks.emplace_back(Paragraph{{words(omission)}, Tone::warning});
  return section;
}

Section findings(const Selection& selection) {
  Section section{"findings", "Findings"};
  for (const Finding& finding : selection.findings) section.cards.push_back(finding_card(selection, finding));
  if (section.cards.empty() && !selection.is_narrowed) section.blocks.emplace_back(note("None has been recorded."));
  return section;
}

Line basis_of(const Selection& selection, const Unknown& unknown) {
  Line line;
  if (const auto& said = unknown.resolution ? unknown.resolution->rationale : unknown.note)
    line.push_back(words(*said));
  for (const auto& [label, ids] :
       {std::pair(" for: ", &unknown.supporting_evidence_ids), {" against: ", &unknown.contradicting_evidence_ids}}) {
    for (const std::string& id : ids->value_or(std::vector<std::string>())) {
      line.push_back(words(label));
      std::ranges::copy(mention_of(selection, id), std::back_inserter(line));
    }
  }
  return line;
}

Table unknowns_table(const Selection& selection, std::span<const Unknown> unknowns) {
  Table table{"", {"status", "severity", "question", "so far", "id"}};
  for (const Unknown& unknown : unknowns) {
    const std::string& status = unknown.resolution ? name_of(unknown.resolution->disposition) : name_of(unknown.status);
    const bool names_file = unknown.target && selection.subjects.size() != 1;
    table.rows.push_back({{{badge(status, unknown.resolution ? "said to be " : "")},
                           {badge(name_of(unknown.severity))},
                           {words(unknown.question + (names_file ? " (" + *unknown.target + ')' : ""))},
                           basis_of(selection, unknown),
                           {code(short_id(unknown.unknown_id))}}});
  }
  return table;
}

Section unknowns(const Selection& selection) {
  Section section{"unknowns", "Unknowns"};
  if (selection.is_narrowed) return section;
  std::vector<Unknown> asked, blocked, resolved;
  for (const Unknown& unknown : selection.unknowns) {
    const bool is_routine = unknown.domain == "call-graph" && unknown.revision == 1;
    (!is_open(unknown) ? resolved : is_routine ? blocked : asked).push_back(unknown);
  }
  std::ranges::stable_sort(asked, std::greater(), &Unknown::severity);
  if (!asked.empty()) section.blocks.emplace_back(unknowns_table(selection, asked));
  if (asked.empty() && blocked.empty())
    section.blocks.emplace_back(note("None is open. That says what was asked, and not that all is known."));
  if (!blocked.empty())
    section.cards.push_back({"blocked",
                             {words(counted(blocked.size(), "place") + " where a trace was blocked")},
                             {badge("open")},
                             {unknowns_table(selection, blocked)}});
  if (!resolved.empty())
    section.cards.push_back({"resolved",
                             {words(counted(resolved.size(), "question"))},
                             {badge("resolved")},
                             {unknowns_table(selection, resolved)}});
  return section;
}

Section obligations(const Selection& selection) {
  Section section{"obligations", "Obligations"};
  for (const JsonObject& ledger : selection.ledgers) {
    Table table{"", {"status", "name", "requirement", "Evidence", "grounds"}};
    for (const Json& row : rows_of(ledger.at("obligations"))) {
      const std::string id(text_of(member(row, "evidence_id")));
      std::vector<std::string> caveats;
      for (const Json& caveat : rows_of(member(row, "caveats"))) caveats.emplace_back(text_of(caveat));
      if (const Json& reason = member(row, "reason"); reason.is_string()) caveats.emplace_back(text_of(reason));
      table.rows.push_back({{{badge(text_of(row.at("status")))},
                             {words(text_of(row.at("name")))},
                             {words(text_of(member(row, "requirement")))},
                             id.empty() ? Line() : mention_of(selection, id),
                             {words(joined(caveats, "; "))}}});
    }
    section.cards.push_back({fmt::format("ledger-{}", section.cards.size() + 1),
                             {words(text_of(ledger.at("ledger")))},
                             {badge(text_of(ledger.at("status")))},
                             {std::move(table)},
                             true});
  }
  return section;
}

std::vector<Section> records(const Selection& selection) {
  std::vector<Section> sections{{"calls", "Call paths"},
                                {"changes", "Version diffs"},
                                {"code", "Code"},
                                {"replays", "Replays"},
                                {"evidence", "Other Evidence"}};
  static const std::map<std::string_view, std::string_view> homes{
      {"trace_call_path", "calls"},     {"trace_feature", "calls"},   {"compare_artifacts", "changes"},
      {"compare_functions", "changes"}, {"analyze_function", "code"}, {"verify_reconstruction", "replays"},
      {"emulate_function", "replays"}};
  for (const std::string& id : selection.order) {
    const Exhibit& exhibit = *selection.find(id);
    if (exhibit.evidence.operation() == "record_finding") continue;
    const auto home = homes.find(exhibit.evidence.operation());
    std::ranges::find(sections, home == homes.end() ? "evidence" : home->second, &Section::anchor)
        ->cards.push_back(record_card(selection, exhibit));
  }
  return sections;
}

Section coverage(const Selection& selection) {
  Section section{"coverage", "Coverage"};
  if (selection.is_narrowed) return section;
  section.blocks.emplace_back(note("What was asked of the files, the latest first. Nothing else was examined."));
  Table table{"", {"question", "confidence", "coverage", "of", "gaps", "Evidence"}};
  for (const auto& [id, question, grounds] : selection.analyses)
    table.rows.push_back({{question_line(selection, question),
                           {badge(name_of(grounds.confidence))},
                           {badge(name_of(grounds.coverage.status))},
                           {words(scope_text(grounds.coverage.scope))},
                           {words(joined(grounds.coverage.gaps, "; "))},
                           {record_link(selection, id)}}});
  if (!table.rows.empty()) section.blocks.emplace_back(std::move(table));
  return section;
}

Section annotations(const Selection& selection) {
  Section section{"annotations", "Annotations"};
  for (const auto& [file, said] : selection.annotations) {
    Table table{"", {"about", "what", "an analyst said"}};
    for (const auto& [address, entry] : said.notes) {
      for (const Json fields = to_json(entry); const auto& [key, value] : fields.as_object()) {
        const std::span<const Json> parts = key == "variables" ? rows_of(value) : std::span(&value, 1);
        for (const Json& part : parts)
          table.rows.push_back({{{code(hex(address))}, {words(key)}, {code(cell_text(key, part))}}});
      }
    }
    for (const auto& [name, type] : said.types)
      table.rows.push_back({{{code(name)}, {words("type")}, {code(single_spaced(type.text))}}});
    if (table.rows.empty()) continue;
    section.cards.push_back({fmt::format("annotations-{}", section.cards.size() + 1),
                             {words(fmt::format("{} on {}", counted(table.rows.size(), "note"), file))},
                             {badge(name_of(Authority::analyst_inference))},
                             {std::move(table)}});
  }
  return section;
}

}  // namespace

Document document_of(const Selection& selection) {
  Document document{"Report on " + selection.title,
                    {summary(selection), findings(selection), unknowns(selection), obligations(selection)}};
  std::ranges::move(records(selection), std::back_inserter(document.sections));
  document.sections.insert(document.sections.end(), {annotations(selection), coverage(selection)});
  std::erase_if(document.sections,
                [](const Section& section) { return section.blocks.empty() && section.cards.empty(); });
  return document;
}

}  // namespace rea::report
