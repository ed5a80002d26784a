#include "report/titles.h"

#include <fmt/core.h>

namespace rea::report {

std::string file_name(const Selection& selection, const Subject& subject) {
  const bool is_shared = std::ranges::count(selection.subjects, subject.name, &Subject::name) > 1;
  return is_shared ? fmt::format("{} ({})", subject.name, subject.digest.sha256.substr(0, 8)) : subject.name;
}

Line question_line(const Selection& selection, const Question& question) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> labels{{{"function", " "},
                                                                                         {"pattern", " "},
                                                                                         {"kind", " among "},
                                                                                         {"symbol", " "},
                                                                                         {"address", " "},
                                                                                         {"query", " "},
                                                                                         {"start", " "},
                                                                                         {"goal", " to "},
                                                                                         {"left", " "},
                                                                                         {"right", " with "}}};
  Line line{words(question.operation)};
  for (const auto& [key, label] : labels) {
    const std::string_view value = text_of(member(question.parameters, key));
    if (!value.empty())
      line.insert(line.end(), {words(label), code(value.starts_with("ev_") ? short_id(value) : shortened(value, 100))});
  }
  std::vector<std::string> files;
  for (const Json& digest : rows_of(member(question.parameters, "subjects"))) {
    const Subject* known = selection.subject_with(text_of(digest));
    files.push_back(known != nullptr ? file_name(selection, *known) : "the file " + shortened(text_of(digest), 12));
  }
  if (files.size() == 2) line.push_back(words(fmt::format(" from {} (−) to {} (+)", files[0], files[1])));
  if (files.size() != 2 && question.subject) line.push_back(words(" in " + file_name(selection, *question.subject)));
  return line;
}

Line title_of(const Selection& selection, const Exhibit& exhibit) {
  const Evidence& evidence = exhibit.evidence;
  if (evidence.operation() == "record_finding") return {words(text_of(member(evidence.data(), "claim")))};
  Question question = evidence.question();
  // A record has the name that its function then had, where its question may have only an address.
  for (const std::string_view key : {"function", "left", "right"}) {
    if (const Json& name = member(member(evidence.data(), key), "name"); name.is_string())
      question.parameters[key] = name;
  }
  return question_line(selection, question);
}

Line outcome_of(const Exhibit& exhibit) {
  const JsonObject& data = exhibit.evidence.data();
  Line badges;
  for (const auto& [key, prefix] : {std::pair("verdict", ""), {"status", ""}, {"goal_status", "goal "}}) {
    if (const Json& word = member(data, key); word.is_string()) badges.push_back(badge(text_of(word), prefix));
  }
  if (member(data, "checked") == "pseudocode") badges.push_back(badge("of the pseudocode"));
  if (const Json& items = member(data, "items"); items.is_array())
    badges.push_back(badge(counted(rows_of(items).size(), "hit")));
  if (exhibit.is_imported) badges.push_back(badge("imported"));
  return badges;
}

Span record_link(const Selection& selection, const std::string& id) {
  const Exhibit* exhibit = selection.find(id);
  if (exhibit != nullptr && exhibit->finding_number != 0)
    return words(fmt::format("finding {}", exhibit->finding_number), id);
  return code(short_id(id), exhibit != nullptr ? exhibit->evidence.id() : "");
}

Line mention_of(const Selection& selection, const std::string& id) {
  Line line{record_link(selection, id)};
  if (const Exhibit* exhibit = selection.find(id)) {
    for (const Line& part : {title_of(selection, *exhibit), outcome_of(*exhibit)}) {
      line.push_back(words(" "));
      line.insert(line.end(), part.begin(), part.end());
    }
  }
  return line;
}

std::vector<Block> caveats_of(const Exhibit& exhibit) {
  const Grounds grounds = exhibit.evidence.grounds();
  std::vector<Block> blocks;
  if (exhibit.is_imported)
    blocks.emplace_back(
        Paragraph{{words("This was imported. It is intact, but nothing shows who made it, or how.")}, Tone::warning});
  for (const std::string& gap : grounds.coverage.gaps)
    blocks.emplace_back(Paragraph{{words("Gap: " + gap)}, Tone::warning});
  if (!grounds.limitations.empty())
    blocks.emplace_back(Paragraph{{words("Limits: " + joined(grounds.limitations, " · "))}, Tone::faint});
  return blocks;
}

}  // namespace rea::report
