#include <fmt/core.h>

#include "report/cards.h"
#include "report/titles.h"
#include "session/text_form.h"

namespace rea::report {
namespace {

// What record_finding would have refused it for. A bundle shows that a finding is intact, and not that it was checked.
std::optional<std::string> fault_of(const Evidence& finding, const Citation& citation, const Exhibit* cited) {
  if (cited == nullptr) return "The next record is missing or damaged.";
  const bool is_absence = member(finding.data(), "kind") == "absence";
  const Grounds source = cited->evidence.grounds();
  if (!citation.holds) return "The next quote is not in its record.";
  if (single_spaced(citation.quote).empty() && !is_absence) return "The next record is cited with no quote.";
  if (source.confidence > finding.grounds().confidence) return "The next record is less sure than the claim.";
  if (is_absence && source.coverage.status != CoverageStatus::complete)
    return "The next record does not cover enough to show an absence.";
  return std::nullopt;
}

// A run shows only what happens under the inputs that it was given.
Line inputs_of(const Evidence& cited) {
  Line line;
  if (cited.operation() != "emulate_function") return line;
  for (const auto& [key, value] : cited.question().parameters) {
    if (key == "function" || key == "target" || key == "max_instructions") continue;
    line.insert(line.end(), {words(line.empty() ? " · given " : ", "),
                             code(shortened(fmt::format("{}={}", std::string_view(key), cell_text(key, value)), 400))});
  }
  return line;
}

}  // namespace

Card finding_card(const Selection& selection, const Finding& finding) {
  const Exhibit& exhibit = *selection.find(finding.evidence_id);
  const Grounds grounds = exhibit.evidence.grounds();
  const JsonObject& data = exhibit.evidence.data();
  // Nothing here is green: the claim is an analyst's, however sure its sources are.
  Card card{finding.evidence_id,
            title_of(selection, exhibit),
            {badge(member(data, "kind") == "absence" ? "an analyst's claim of absence" : "an analyst's claim"),
             badge(name_of(grounds.confidence), "said to be "),
             badge(name_of(grounds.coverage.status), "sources' coverage ")},
            {},
            true};
  for (Span& span : card.badges) span.tone = span.tone == Tone::good ? Tone::plain : span.tone;
  card.badges.front().tone = Tone::warning;
  card.title.front().text.insert(0, fmt::format("{}. ", exhibit.finding_number));
  const auto warn = [&](std::string_view text, Tone tone) { card.blocks.emplace_back(Paragraph{{words(text)}, tone}); };
  if (member(data, "rests_on_supplied_file") == true)
    warn("It rests on a file that a user supplied, and not only on what was shipped.", Tone::warning);
  if (finding.citations.empty()) warn("It cites nothing.", Tone::bad);
  for (const Citation& citation : finding.citations) {
    const Exhibit* cited = selection.find(citation.evidence_id);
    if (const auto fault = fault_of(exhibit.evidence, citation, cited)) warn(*fault, Tone::bad);
    Line source = mention_of(selection, citation.evidence_id);
    if (cited != nullptr) std::ranges::copy(inputs_of(cited->evidence), std::back_inserter(source));
    for (const std::string& id : citation.code)
      source.insert(source.end(),
                    {words(&id == citation.code.data() ? " · see the code of " : ", "),
                     code(text_of(member(member(selection.find(id)->evidence.data(), "function"), "name")), id)});
    card.blocks.emplace_back(Quotation{citation.quote, std::move(source)});
  }
  std::ranges::move(caveats_of(exhibit), std::back_inserter(card.blocks));
  return card;
}

}  // namespace rea::report
