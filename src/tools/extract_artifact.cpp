#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "session/container.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

struct Data {
  uint64_t written = 0;
  uint64_t refused = 0;
  std::vector<ExtractedMember> members;  // those with a problem first
};
BOOST_DESCRIBE_STRUCT(Data, (), (written, refused, members))

Error taken(const fs::path& output) {
  return {ErrorCode::invalid_request, output.string() + " exists already", "Give a folder that does not exist yet."};
}

// The output appears whole or not at all: it is written beside its place, and then moved there.
class Staging {
 public:
  explicit Staging(const fs::path& output) : outer_(output.parent_path() / ".rea-XXXXXX") {
    std::error_code problem;
    fs::create_directories(output.parent_path(), problem);
    if (mkdtemp(outer_.data()) == nullptr || mkdir(folder().c_str(), 0777) != 0)
      throw Error(ErrorCode::invalid_request, with_errno("cannot make a folder in " + output.parent_path().string()));
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code problem;
    fs::remove_all(outer_, problem);
  }

  std::string folder() const { return outer_ + "/output"; }

  void move_to(const fs::path& output) const {
    // Making it claims the name, and a folder may be renamed onto an empty one.
    if (mkdir(output.c_str(), 0777) == 0 && rename(folder().c_str(), output.c_str()) == 0) return;
    throw errno == EEXIST ? taken(output)
                          : Error(ErrorCode::invalid_request, with_errno("cannot make " + output.string()));
  }

 private:
  std::string outer_;
};

struct ExtractArtifact {
  TargetName name;
  std::string output;
  std::optional<std::string> pattern, sha256;
  Paging paging;

  void declare(Parameters& parameters) {
    name.declare(parameters);
    parameters.required("output", output, "New folder");
    parameters.optional("pattern", pattern, "Part of a name, or a kind");
    parameters.optional("sha256", sha256, "Expected digest");
    paging.declare(parameters);
  }

  fs::path new_folder(const Target& target) const {
    std::error_code problem;
    const fs::path given = (user_path(output) / "").parent_path();
    if (fs::exists(fs::symlink_status(given, problem))) throw taken(given);
    const fs::path folder = fs::weakly_canonical(given, problem);
    if (folder.native().starts_with((target.source.file.path / "").native()))
      throw Error(ErrorCode::invalid_request, "output lies inside the target", "Give a folder outside it.");
    return problem ? given : folder;
  }

  Reply run(Session& session, const Request& request) const {
    const Container container(session,
                              session.resolve(TargetPath::parse(name.target), {"builtin", {}, sha256}, request.caller),
                              request.caller);
    const fs::path folder = new_folder(container.whole());
    if (members_matching(container.listing(), pattern).empty()) {
      const std::vector<std::string> gaps = container.listing().coverage().gaps;
      throw Error(ErrorCode::not_found,
                  fmt::format("no member{} was found in {}{}", pattern ? " like " + in_quotes(*pattern) : "",
                              container.whole().subject.name, gaps.empty() ? "" : "; " + gaps.front()),
                  "Name the container, and choose members with pattern.");
    }
    const Staging staging(folder);
    Answer<Data> answer;
    std::vector<ExtractedMember>& rows = answer.data.members;
    rows = from_json<std::vector<ExtractedMember>>(
        container.ask(extract_task, {{"folder", encoded_name(staging.folder())}, {"pattern", to_json(pattern)}}));
    staging.move_to(folder);

    std::ranges::stable_partition(rows, [](const ExtractedMember& row) { return row.problem.has_value(); });
    for (const ExtractedMember& row : rows) ++(row.path ? answer.data.written : answer.data.refused);
    answer.coverage = container.listing().coverage();
    if (answer.data.refused != 0)
      answer.coverage.add_gap(counted(answer.data.refused, "member") + " could not be written");
    return first_page(
        session.record(request.tool->name, {{"pattern", to_json(pattern)}}, &container.whole(), untyped(answer)),
        request);
  }
};

// The rest are where their names say.
FirstPage first_page_rows(const JsonObject& /*arguments*/, const JsonObject& data) {
  constexpr ptrdiff_t few = 10;
  const auto has_problem = [](const Json& row) { return !member(row, "problem").is_null(); };
  return {{"members", few + std::ranges::count_if(data.at("members").as_array(), has_problem)}};
}

}  // namespace

Tool extract_artifact_tool() {
  Tool tool = session_tool<ExtractArtifact, Data>(
      {.name = "extract_artifact",
       .description = "Write a container's members into a new folder. Other tools need no extraction.",
       .manual = "What a nested container holds goes into `NAME.members`. Devices, names with `..` and links that "
                 "could lead out are not written, and have a null `path` and a `problem`. An absolute link is made "
                 "relative to its container's folder, and a member that is cut short ends in `.damaged`.",
       .example = "/usr/share/common-licenses licences --pattern GPL",
       .effects = {.writes_files = true}});
  tool.first_page_rows = first_page_rows;
  return tool;
}

}  // namespace rea
