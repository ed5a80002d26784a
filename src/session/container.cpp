#include "session/container.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "domain/script_files.h"
#include "providers/builtin/builtin.h"
#include "session/listing_text.h"
#include "session/remembered.h"

namespace rea {
namespace {

Json ask_source(Session& session, const Target& target, std::string_view name, const ContainerTask& task,
                const Caller& caller) {
  WorkerSpec spec = worker_spec(target, target.source.key, session.settings);
  spec.target = target.source.file.path;
  spec.opening.provider = builtin_provider().identity.id;
  return session.workers.ask(spec, name, to_json(task).as_object(), caller);
}

std::string listing_text_of(Session& session, const Target& target, const std::string& member, const Caller& caller) {
  const auto known = session.cache.read(listing_key(target.source.key, member));
  return std::string(known ? as_text(known->bytes) : text_of(ask_source(session, target, list_task, {member}, caller)));
}

Listing listing_of(Session& session, const Target& target, const std::string& member, const Caller& caller) {
  return parse_listing(listing_text_of(session, target, member, caller));
}

MemberFacts ask_facts(Session& session, const Target& target, const std::string& member, const Caller& caller) {
  // The worker stays only where there are members to ask about.
  bool has_members = !member.empty();
  const auto evict = [&](const void*) {
    session.workers.evict(
        [&](const WorkerSpec& spec) { return !has_members && spec.opening.key == target.source.key; });
  };
  const std::unique_ptr<const void, decltype(evict)> eviction(&session, evict);
  auto facts = from_json<MemberFacts>(
      ask_source(session, target, probe_task, {member, to_json(target.load).as_object()}, caller));
  has_members |= facts.role == MemberRole::container;
  return facts;
}

MemberFacts facts_of(Session& session, const Target& target, const std::string& member, const Caller& caller) {
  const std::string key = json_text(JsonArray{"probe", target.source.key, member, to_json(target.load)});
  return remembered<MemberFacts>(session.cache, key, [&] { return ask_facts(session, target, member, caller); });
}

MemberOpening member_opening(Session& session, const Target& program) {
  MemberOpening opening{program_opening(program)};
  for (const FileVersion& file : program.debug_files) {
    opening.debug_files.push_back(encoded_name(file.path.native()));
    opening.debug_stamps.push_back(file.stamp);
  }
  if (!program.annotations.digest.empty()) opening.annotations = session.annotations.entries(program.annotations);
  return opening;
}

}  // namespace

WorkerSpec worker_spec(const Target& target, std::string key, const Settings& settings) {
  return {.target = target.path.canonical(),
          .files = {target.source.file},
          .opening = {.key = std::move(key),
                      .unpacker = target.source.unpacker,
                      .provider = target.provider.identity.id,
                      .jobs = settings.jobs,
                      .max_cache_bytes = settings.max_cache_bytes}};
}

ProgramOpening program_opening(const Target& target) {
  return {target.facts.member, *target.facts.sha256, target.index_key, target.load};
}

void probe(Session& session, Target& target, const Caller& caller) {
  TargetPath& path = target.path;
  try {
    target.facts = facts_of(session, target, path.member, caller);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::target_unavailable || path.member.empty()) throw;
    const std::string whole_name = member_named(listing_of(session, target, "", caller), path.member).member;
    if (whole_name == path.member) throw;
    path =
        TargetPath{path.given, path.given_member.substr(0, path.given_member.size() - path.member.size()), path.file};
    if (path.given_member.ends_with('!')) path.given_member.pop_back();
    path = path.inside(whole_name);
    target.source = Source::of(path.file, session.cache, caller);
    target.facts = facts_of(session, target, path.member, caller);
  }
  path.member = target.facts.member;
  if (target.facts.sha256) return;
  const Source& source = target.source;
  target.facts.sha256 = source.sha256 ? *source.sha256 : *listing_of(session, target, "", caller).whole.sha256;
}

Container::Container(Session& session, Target whole, const Caller& caller)
    : session_(session), whole_(std::move(whole)), caller_(caller) {
  const std::string text = listing_text_of(session, whole_, whole_.facts.member, caller);
  listing_ = parse_listing(text);
  whole_.provider = builtin_provider();
  // The same bytes have other members once there is an unpacker, or other files beside them.
  whole_.profile = AnalysisProfile::of(
      whole_.provider.identity, {{"engine_build", whole_.provider.build_digest}, {"members", sha256(as_bytes(text))}});
}

Target Container::program(const MemberFacts& row, const std::optional<Provider>& provider) const {
  Target target{.path = is_joint(row) ? whole_.path : whole_.path.inside(row.member),
                .source = whole_.source,
                .facts = row,
                .shares_worker = !provider};
  target.facts.member = member_path(whole_.facts.member, row.member);
  target.provider = provider.value_or(whole_.provider);
  session_.complete(target, caller_);
  if (!is_joint(row)) return target;
  // Its index and annotations stay under its own digest, and so outlast a change to any other member.
  target.subject = whole_.subject;
  JsonObject parameters = target.profile.parameters.as_object();
  parameters[is_scripts(row) ? "scripts" : "app"] = *row.sha256;
  target.profile = AnalysisProfile::of(target.provider.identity, std::move(parameters));
  return target;
}

Target scripts_of(Session& session, const Target& container, const Caller& caller) {
  const Container members(session, container, caller);
  if (members.listing().scripts) return members.program(*members.listing().scripts);
  const std::vector<std::string> gaps = members.listing().coverage().gaps;
  throw Error(ErrorCode::unsupported_target,
              fmt::format("no JavaScript was found in {}{}", container.subject.name,
                          gaps.empty() ? "" : "; but " + gaps.front()),
              "inspect_artifact lists its members.");
}

Target app_of(Session& session, const Target& container, std::string_view digest, const Caller& caller) {
  const Container members(session, container, caller);
  const std::vector<MemberFacts>& apps = members.listing().apps;
  const auto app = std::ranges::find_if(apps, [&](const Member& row) { return *row.sha256 == digest; });
  if (app != apps.end() || apps.size() == 1) return members.program(app != apps.end() ? *app : apps[0]);
  throw Error(apps.empty() ? ErrorCode::unsupported_target : ErrorCode::ambiguous,
              fmt::format("{} holds {}", container.subject.name, counted(apps.size(), "app")), "Name one APK.");
}

Target joint_like(Session& session, const Target& container, const Target& joint, const Caller& caller) {
  return is_scripts(joint.facts) ? scripts_of(session, container, caller)
                                 : app_of(session, container, *joint.facts.sha256, caller);
}

void Container::add_programs() {
  Sha256 keys;
  for (const MemberFacts& row : listing_.members) {
    if (row.role == MemberRole::program) keys.add(as_bytes(programs_.emplace_back(program(row)).key()));
  }
  for (const MemberFacts& app : listing_.apps) keys.add(as_bytes(programs_.emplace_back(program(app)).key()));
  if (listing_.scripts) keys.add(as_bytes(programs_.emplace_back(program(*listing_.scripts)).key()));
  JsonObject parameters = whole_.profile.parameters.as_object();
  parameters["programs"] = keys.finish();
  whole_.profile = AnalysisProfile::of(whole_.provider.identity, std::move(parameters));
}

Json Container::ask(std::string_view task, const JsonObject& arguments) const {
  ContainerTask whole_task{whole_.facts.member, arguments};
  for (const Target& target : programs_) whole_task.programs.push_back(member_opening(session_, target));
  return ask_source(session_, whole_, task, whole_task, caller_);
}

Json ask_shared_worker(Session& session, const Target& program, std::string_view task, const JsonObject& arguments,
                       const Caller& caller) {
  return ask_source(session, program, task, {program.facts.member, arguments, {member_opening(session, program)}},
                    caller);
}

void require_program(Session& session, const Target& target, const Caller& caller) {
  constexpr size_t most_candidates = 20;
  if (const auto& problem = target.facts.problem;
      problem && target.facts.role == MemberRole::plain && !target.path.member.empty()) {
    const bool fails_check = target.facts.integrity == Integrity::mismatch || problem->starts_with("bad checksum");
    throw Error(fails_check ? ErrorCode::artifact_integrity_mismatch : ErrorCode::unsupported_target,
                target.subject.name + " is no program as it stands: " + *problem,
                R"(Get a sound copy, or read its bytes with load {"architecture": "data", "base": "0x0"}.)");
  }
  if (!target.is_container()) return;
  std::vector<std::string> candidates;
  size_t count = 0;
  const Listing listing = listing_of(session, target, target.facts.member, caller);
  for (const MemberFacts& row : listing.members) {
    if (row.role == MemberRole::program && ++count <= most_candidates)
      candidates.push_back(member_path(member_path(target.path.given.native(), target.path.given_member), row.member));
  }
  const std::string what = fmt::format("{} is a container ({})", target.subject.name, target.facts.kind);
  if (count == 0 && listing.scripts)
    throw Error(ErrorCode::capability_unavailable, what + " whose only code is JavaScript",
                "Leave provider and load out.");
  if (count == 0)
    throw Error(ErrorCode::unsupported_target, what + " in which no program was found",
                "inspect_artifact lists its members.");
  throw Error(ErrorCode::ambiguous, fmt::format("{} of {}", what, counted(count, "program")),
              "Give one as the target, such as one of the candidates.")
      .with("candidates", to_json(candidates));
}

}  // namespace rea
