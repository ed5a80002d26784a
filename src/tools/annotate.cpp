#include <algorithm>

#include "domain/carried_edits.h"
#include "domain/names.h"

#include "session/builds.h"
#include "session/container.h"
#include "workspace/batch_order.h"

namespace rea {
namespace {

// Another process may write between the check of a batch and its saving, and then it is checked again.
constexpr int most_attempts = 500;

struct At {
  Address address;
};
BOOST_DESCRIBE_STRUCT(At, (), (address))

// `name` is what results now show, whoever gave it.
struct StandingNote : At, Note {};
BOOST_DESCRIBE_STRUCT(StandingNote, (At, Note), ())

struct StandingType {
  std::string name;
  std::optional<uint64_t> size;
  std::string declaration;
};
BOOST_DESCRIBE_STRUCT(StandingType, (), (name, size, declaration))

struct Standing {
  uint64_t revision = 0;
  std::optional<uint64_t> carried, not_carried;
  std::vector<StandingNote> annotations;
  std::optional<std::vector<StandingType>> types;
};
BOOST_DESCRIBE_STRUCT(Standing, (), (revision, carried, not_carried, annotations, types))

// What the worker is asked.
struct Batch {
  std::vector<NumberedEdit> edits;
  std::optional<JsonObject> restored;  // the entries that an undo goes back to
};
BOOST_DESCRIBE_STRUCT(Batch, (), (edits, restored))

Standing read_back(const CodeModel& model, const std::vector<std::string>& keys) {
  const Annotations& annotations = model.annotations();
  Standing standing;

  for (const std::string& key : keys) {
    if (const std::optional<Address> address = parse_address(key)) {
      StandingNote row{{*address}, annotations.at(*address) != nullptr ? *annotations.at(*address) : Note()};
      row.name = place_at(model.index(), *address).name;
      standing.annotations.push_back(std::move(row));
      continue;
    }
    const auto type = annotations.types.find(key.substr(key.find(' ') + 1));
    if (type == annotations.types.end()) continue;
    if (!standing.types) standing.types.emplace();
    const std::string& name = type->first;
    StandingType& row = standing.types->emplace_back(
        StandingType{name.substr(name.find(' ') + 1), std::nullopt, single_spaced(type->second.text)});
    try {
      row.size = model.types().summary(row.name).size;
    } catch (const Error&) {
      continue;  // an enum with no tag, or what a bundle brought and cannot be read here
    }
  }
  std::ranges::sort(standing.annotations, {}, &At::address);
  return standing;
}

// In the worker. The raw result is what is to be saved.
Answer<Json> try_batch(const JsonObject& arguments, const CodeModel& model) {
  const auto batch = from_json<Batch>(arguments);
  const EditOutcome outcome = batch.restored ? EditOutcome{model.with(Annotations::from_entries(*batch.restored))}
                                             : apply_edits(model, batch.edits);
  const JsonObject entries = outcome.model->annotations().entries();
  JsonObject changes = changed_entries(model.annotations().entries(), entries);
  const bool lists_all = !batch.restored && batch.edits.empty();
  std::vector<std::string> keys = outcome.touched;
  for (const auto& entry : lists_all ? entries : batch.restored ? changes : JsonObject())
    keys.emplace_back(entry.key());
  Answer<Standing> answer{{Confidence::inferred, Authority::analyst_inference}, read_back(*outcome.model, keys)};
  if (outcome.carried + outcome.not_carried != 0)
    std::tie(answer.data.carried, answer.data.not_carried) = std::tie(outcome.carried, outcome.not_carried);
  answer.coverage.add_scope({lists_all ? "all annotations" : "what was edited"});
  answer.raw = std::move(changes);
  return untyped(answer);
}

std::optional<Target> annotated_joint(Session& session, const Target& target, const Caller& caller) {
  if (!target.is_container()) return std::nullopt;
  const Container members(session, target, caller);
  for (const MemberFacts* row : members.listing().programs()) {
    if (!is_joint(*row)) continue;
    if (Target joint = members.program(*row); joint.annotations.number != 0) return joint;
  }
  return std::nullopt;
}

// Beside a joint program, a batch with no place could be about any of these.
std::vector<Target> annotated_programs(Session& session, const Target& container, const Caller& caller) {
  const Container members(session, container, caller);
  std::vector<Target> found;
  if (members.listing().apps.empty() && !members.listing().scripts) return found;
  for (const MemberFacts* row : members.listing().programs()) {
    if (Target program = members.program(*row); program.annotations.number != 0) found.push_back(std::move(program));
  }
  return found;
}

std::optional<Target> last_annotated(Session& session, const Target& container, const Caller& caller) {
  const std::vector<Target> programs = annotated_programs(session, container, caller);
  const auto order = [&](const Target& program) { return standing_batch_order(session.store, program.annotations); };
  const auto last = std::ranges::max_element(programs, {}, order);
  return last != programs.end() && order(*last) != 0 ? std::optional(*last) : std::nullopt;
}

void declare_unlisted(std::span<const Target> annotated, const Target& listed, Coverage& coverage) {
  for (const Target& other : annotated) {
    if (other.annotations.digest.empty() || other.annotations.subject == listed.annotations.subject) continue;
    coverage.add_gap(is_joint(other.facts) ? "the annotations of its scripts or of another app are not listed"
                                           : "the annotations of " + other.facts.member +
                                                 " are not listed; give that member as the target");
  }
}

struct Annotate {
  TargetName name;
  std::vector<Edit> edits;
  TargetOptions options;
  Paging paging;

  void declare(Parameters& parameters) {
    name.declare(parameters);
    parameters.required("edits", edits,
                        "{function,name|prototype|comment|no_return|define|remove} {function,variable,name|type} "
                        "{address,name|type|comment|targets} {declare:C} {carry_from:path} {undo:true}; [] lists all");
    options.declare(parameters);
    paging.declare(parameters);
  }

  // Puts in place of each carry_from the edits that it comes to.
  std::vector<NumberedEdit> expanded(Session& session, const Target& target, const Caller& caller,
                                     uint64_t& unmatched) const {
    std::vector<NumberedEdit> all;
    for (uint64_t index = 0; index < edits.size(); ++index) {
      const Edit& edit = edits[index];
      try {
        check_form(edit);
        if (edit.undo == true && edits.size() != 1)
          throw Error(ErrorCode::invalid_request, "undo is a batch of its own");
        if (!edit.carry_from) all.push_back({edit, index});
        if (!edit.carry_from) continue;
        Target source = session.resolve(TargetPath::parse(*edit.carry_from), {options.provider, options.load}, caller);
        if (source.is_container() && is_joint(target.facts)) source = joint_like(session, source, target, caller);
        const ComparedBuilds compared = compare_targets(session, source, target, caller);
        const Annotations known = Annotations::from_entries(session.annotations.entries(source.annotations));
        const auto [carried, left_behind] = carried_edits(known, compared.left, compared);
        unmatched += left_behind;
        if (carried.empty())
          throw Error(ErrorCode::not_found, source.subject.name + " has no name or note for any function that matches");
        for (const Edit& next : carried) all.push_back({next, index, true});
      } catch (const Error& error) {
        throw at_edit(error, index);
      }
    }
    return all;
  }

  bool undoes() const { return !edits.empty() && edits[0].undo == true; }

  // Takes the member out of each MEMBER#FUNCTION.
  Target program_in(Session& session, const Target& container, const Caller& caller) {
    std::optional<Target> program;
    for (Edit& edit : edits) {
      std::optional<std::string>& place = edit.function ? edit.function : edit.address;
      if (!place) continue;
      JsonObject question{{"symbol", *place}};
      Target named = session.target_of(container.path, options, question, caller);
      if (program && program->key() != named.key())
        throw Error(ErrorCode::invalid_request, "a batch is of one program", "Send one batch for each member.");
      place = text_of(question.at("symbol"));
      program = std::move(named);
    }
    if (program) return *program;
    if (const auto last = undoes() && !options.load ? last_annotated(session, container, caller) : std::nullopt)
      return is_joint(last->facts) ? *last : session.resolve(last->path, {options.provider}, caller);
    // Any other program can be named as PATH!MEMBER, so a batch with no place is about a joint one if it can be.
    const bool carries = !edits.empty() && edits[0].carry_from;
    const Target known =
        carries ? session.resolve(TargetPath::parse(*edits[0].carry_from), {"builtin"}, caller) : container;
    JsonObject nothing;
    const std::optional<Target> joint = annotated_joint(session, known, caller);
    if (joint && !carries) return *joint;
    return joint ? joint_like(session, container, *joint, caller)
                 : session.target_of(container.path, options, nothing, caller);
  }

  Reply run(Session& session, const Request& request) {
    Target target = session.resolve(TargetPath::parse(name.target), options, request.caller);
    const std::vector<Target> annotated = edits.empty() && target.is_container()
                                              ? annotated_programs(session, target, request.caller)
                                              : std::vector<Target>();
    if (target.is_container()) target = program_in(session, target, request.caller);
    require_program(session, target, request.caller);
    const auto resolve = [&] {
      const Target again =
          session.resolve(target.path, {options.provider, options.load, target.subject.digest.sha256}, request.caller);
      return is_joint(target.facts) ? joint_like(session, again, target, request.caller) : again;
    };
    uint64_t unmatched = 0;
    Batch batch{expanded(session, target, request.caller, unmatched)};
    for (int attempt = 0; attempt < most_attempts; ++attempt, target = resolve()) {
      if (undoes()) batch = {.restored = session.annotations.entries(session.annotations.before(target.annotations))};
      Answer<Json> answer = session.ask_tool(target, *request.tool, to_json(batch).as_object(), request.caller);
      const auto saved =
          session.annotations.commit(target.annotations, std::exchange(answer.raw, nullptr).as_object(), undoes());
      if (!saved || saved->digest != target.annotations.digest)
        session.workers.evict([&](const WorkerSpec& spec) { return spec.opening.key.starts_with(target.key()); });
      if (!saved) continue;
      answer.data.as_object()["revision"] = saved->number;
      if (Json* count = answer.data.as_object().if_contains("not_carried"))
        *count = count->to_number<uint64_t>() + unmatched;
      target.set_annotations(*saved);
      declare_unlisted(annotated, target, answer.coverage);
      return first_page(
          session.record(request.tool->name, {{"edits", request.arguments.at("edits")}}, &target, std::move(answer)),
          request);
    }
    throw Error(ErrorCode::revision_conflict,
                "other writers kept changing this target's annotations; nothing was saved", "Call again.");
  }
};

}  // namespace

Tool annotate_tool() {
  Tool tool = session_tool<Annotate, Standing>(
      {.name = "annotate",
       .description = "Name, type and comment functions, variables and data, or repair functions. A batch is atomic "
                      "and saved at once.",
       .manual =
           "An edit is one of:\n"
           "`{function, name | prototype | comment | no_return | define | remove}`,\n"
           "`{function, variable, name | type}`,\n"
           "`{address, name | type | comment | targets}`,\n"
           "`{declare: C text}`, `{undeclare: type}`, `{carry_from: another build}` or `{undo: true}`.\n"
           "`clear: [\"name\", ...]` takes back what was said. `define` inside a function splits it. The reply is what "
           "now stands where the batch edited; with no edits, everywhere. One bad edit changes nothing, and "
           "`details.index` names it. JavaScript and bytecode take names and comments.",
       .example = R"(/usr/bin/gzip '[{"function": "main", "comment": "reads the options"}]')",
       .effects = {.writes_files = true}});
  tool.analyze = try_batch;
  return tool;
}

}  // namespace rea
