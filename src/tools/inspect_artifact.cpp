#include "session/tool.h"

namespace rea {
namespace {

struct Line {
  std::optional<uint64_t> line;  // where some are left out
  std::string text;
};
BOOST_DESCRIBE_STRUCT(Line, (), (line, text))

struct Data {
  std::string kind;
  Observed<uint64_t> size;
  std::optional<std::string> note;
  std::optional<std::vector<Line>> lines;
  std::vector<Member> members;
};
BOOST_DESCRIBE_STRUCT(Data, (), (kind, size, note, lines, members))

struct InspectArtifact {
  std::optional<std::string> pattern;
  std::optional<std::string> sha256;

  void declare(Parameters& parameters) {
    parameters.optional("pattern", pattern, "Part of a name or line, or a kind");
    parameters.optional("sha256", sha256, "Expected digest");
  }

  std::vector<Line> matching(std::vector<std::string> lines) const {
    const TextPattern wanted(pattern.value_or(""), false);
    std::vector<Line> rows;
    for (uint64_t number = 0; std::string & text : lines) {
      ++number;
      if (wanted.find(text)) rows.push_back({pattern ? std::optional(number) : std::nullopt, std::move(text)});
    }
    return rows;
  }

  // Each member goes straight into JSON, since there may be too many to hold once more.
  Answer<Json> run(const Artifact& artifact) const {
    const Listing& listing = artifact.listing();
    Answer<Json> answer;
    answer.coverage = listing.coverage();
    Data data{listing.whole.kind, listing.whole.size, listing.whole.note};
    if (auto lines = artifact.lines(answer.coverage)) data.lines = matching(std::move(*lines));
    answer.data = to_json(data);
    const std::vector<MemberFacts> matches = pattern ? members_matching(listing, pattern) : std::vector<MemberFacts>();
    for (const MemberFacts& row : pattern ? matches : listing.members) {
      Member shown = row;
      if (row.entropy_percent || row.guess) answer.rest_on(Confidence::inferred);
      if (row.guess) shown.note = (row.note ? *row.note + "; " : "") + *row.guess;
      answer.data.at("members").as_array().push_back(to_json(shown));
    }
    return answer;
  }
};

}  // namespace

Tool inspect_artifact_tool() {
  const ToolInfo info{
      .name = "inspect_artifact",
      .description =
          "List the members of a folder, archive, package or firmware at any depth; every tool takes "
          "TARGET!MEMBER. Shows text, plists and SQLite schemas.",
      .manual =
          "Each member has its `kind`, `size`, `sha256` and `target`, and a `problem` if it or what it holds "
          "could not all be read. Firmware is divided into regions named `@0xOFFSET` that account for every "
          "byte. Text, a property list, a device tree, an SQLite schema and Android's compiled XML and resource tables "
          "are given as `lines`. No code is "
          "analysed.",
      .example = "/usr/share/common-licenses --pattern GPL"};
  Tool tool{info, parameters_of<TargetName, InspectArtifact, Paging>(), schema_of<Data>, run_analysis};
  tool.analyze_artifact = [](const JsonObject& arguments, const Artifact& artifact) {
    return arguments_from<InspectArtifact>(arguments).run(artifact);
  };
  tool.takes_snapshot = true;
  return tool;
}

}  // namespace rea
