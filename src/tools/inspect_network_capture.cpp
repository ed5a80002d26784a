#include <fmt/core.h>

#include "base/digest.h"
#include "domain/capture_kinds.h"
#include "providers/har/har.h"
#include "providers/tshark/tshark.h"
#include "session/container.h"
#include "session/launch.h"
#include "session/remembered.h"
#include "workspace/host_programs.h"

namespace rea {
namespace {

using Data = std::variant<tshark::Summary, har::Summary, FieldRows, StreamContent>;

struct Query : CaptureQuery {
  void declare(Parameters& parameters) {
    parameters.optional("filter", filter, "Display filter. HAR: text, or response.status >= 400");
    parameters.optional("fields", fields, "http.host. HAR: request.url");
    parameters.optional("stream", stream, "To read: tcp:0, http:0. HAR: entry number");
    parameters.optional("decode_as", decode_as, "tcp.port==81,http");
    parameters.optional("reveal_secrets", reveal_secrets, "No redaction");
  }

  void check() const {
    if (stream && (filter || !fields.empty()))
      refuse_capture_argument("stream", "it cannot go with filter or fields", "Ask for them in separate calls.");
    const auto require_words = [](std::string_view argument, std::span<const std::string> words) {
      if (std::ranges::any_of(words, [](const std::string& word) { return word.empty() || word.contains('\0'); }))
        refuse_capture_argument(argument, "it is empty, or holds a NUL character", "Correct it.");
    };
    if (filter) require_words("filter", {&*filter, 1});
    require_words("fields", fields);
    if (decode_as) require_words("decode_as", {&*decode_as, 1});
  }
};

// The worker's part. TShark is its child, so the server reads nothing that the capture decides.
Answer<Json> read_capture(const JsonObject& arguments, const Artifact& artifact) {
  const auto query = arguments_from<Query>(arguments);
  const Artifact::HeldBytes file = artifact.read(artifact.listing().whole);
  const Json& setup = member(arguments, "tshark");
  if (setup.is_null()) return untyped(har::inspect(file.bytes, query, artifact.progress()));
  tshark::Inspection inspection =
      tshark::inspect(from_json<tshark::Setup>(setup), file.bytes, query, artifact.progress());
  declare_run(inspection.answer, inspection.isolation);
  // Only the reader was run. The facts are the file's.
  inspection.answer.authority = Authority::shipped_artifact;
  return untyped(inspection.answer);
}

struct InspectNetworkCapture {
  TargetName name;
  Query query;
  std::optional<std::string> tls_keys, sha256;
  uint64_t timeout_ms = 600'000;
  Paging paging;

  void declare(Parameters& parameters) {
    name.declare(parameters);
    query.declare(parameters);
    parameters.optional("tls_keys", tls_keys, "Key log file");
    parameters.optional("timeout_ms", timeout_ms, "Deadline", Bounds{1, 86'400'000});
    parameters.optional("sha256", sha256, "Expected digest");
    paging.declare(parameters);
  }

  // A compressed file or any other container stands for its only capture.
  Target find_capture(Session& session, const Caller& caller) const {
    constexpr size_t most_candidates = 20;
    Target target = session.resolve(TargetPath::parse(name.target), {"builtin", LoadOptions(), sha256}, caller);
    const std::string& kind = target.facts.kind;
    // A HAR that starts unusually is known only once it is read.
    if (is_capture_kind(kind) || kind == "text") return target;
    std::vector<std::string> members;
    if (target.is_container()) {
      const Container container(session, target, caller);
      for (const MemberFacts& row : container.listing().members) {
        if (is_capture_kind(row.kind)) members.push_back(row.member);
      }
    }
    if (members.size() == 1) return session.resolve(target.path.inside(members[0]), {"builtin", LoadOptions()}, caller);
    if (members.empty())
      throw Error(
          ErrorCode::unsupported_target,
          fmt::format("{} is of kind {}, and no pcap, pcapng or HAR was found in it", target.subject.name, kind),
          "Wireshark's editcap turns other formats of capture into pcapng.");
    const std::string message = fmt::format("{} holds {}", target.subject.name, counted(members.size(), "capture"));
    members.resize(std::min(members.size(), most_candidates));
    for (std::string& candidate : members) candidate = member_path(name.target, candidate);
    throw Error(ErrorCode::ambiguous, message, "Give one as the target.").with("candidates", to_json(members));
  }

  tshark::Setup tshark_setup(const Session& session, const Target& capture) const {
    tshark::Setup setup{.program = encoded_name(require_host_program(session.settings, "tshark")),
                        .timeout_ms = timeout_ms};
    if (const auto sandbox = find_host_program(session.settings, "bubblewrap"))
      setup.bubblewrap = encoded_name(*sandbox);
    if (capture.path.member.empty()) setup.path = encoded_name(capture.path.file.native());
    if (tls_keys) setup.tls_keys = read_text_file(user_path(*tls_keys));
    return setup;
  }

  static ProviderIdentity identity_of(const Session& session, const std::string& program) {
    const std::string key = "tshark " + current_stamp(program).value_or(program);
    return {"tshark", "TShark",
            remembered<std::string>(session.cache, key, [&] { return tshark::version_of(program); })};
  }

  Reply run(Session& session, const Request& request) const {
    query.check();
    const Container capture(session, find_capture(session, request.caller), request.caller);
    const Target& target = capture.whole();
    JsonObject task = question_in(request.arguments);
    Question question = Session::question(request.tool->name, task, &target);
    const bool has_packets = target.facts.kind.starts_with("pcap");
    if (has_packets) {
      const tshark::Setup setup = tshark_setup(session, target);
      task["tshark"] = to_json(setup);
      question.provider = identity_of(session, decoded_name(setup.program));
      question.profile = AnalysisProfile::of(question.provider, {{"engine_build", target.provider.build_digest}});
      if (setup.tls_keys) question.parameters["tls_keys"] = rea::sha256(as_bytes(*setup.tls_keys));
    } else if (tls_keys || query.decode_as) {
      refuse_capture_argument(tls_keys ? "tls_keys" : "decode_as", "only packets need it", "Leave it out for a HAR.");
    }
    // TShark may be cut short by the clock, so its answer is not cached.
    Evidence evidence = session.recall(question, has_packets, [&] {
      Json result = capture.ask(request.tool->name, task);
      Answer<Json> answer{from_json<Grounds>(result.at("grounds")), std::move(result.at("data"))};
      declare_doubts(target.facts, answer);
      return answer;
    });
    return first_page(std::move(evidence), request);
  }
};

// So that each list of a summary gets its turn.
FirstPage first_page_rows(const JsonObject& /*arguments*/, const JsonObject& data) {
  return {{"conversations", data.contains("packets") ? 5 : 25}, {"lookups", 15}, {"protocols", 20}, {"hosts", 20}};
}

}  // namespace

Tool inspect_network_capture_tool() {
  Tool tool = session_tool<InspectNetworkCapture, Data>(
      {.name = "inspect_network_capture",
       .description = "Read a pcap, pcapng or HAR file: conversations and requests; or what matches a filter, chosen "
                      "fields, or one stream.",
       .manual = "Packets are read by TShark, with no name resolution. With no other argument it gives "
                 "`conversations`, HTTP `requests`, DNS `lookups` and `protocols`; for a HAR, `entries` and `hosts`. "
                 "`filter` gives the `packets` or `entries` that match, and `fields` gives `rows`. `stream` gives "
                 "what each side sent: `http:N` is `tcp:N` with its bodies unpacked, `tls:N` is decrypted with "
                 "`tls_keys`, and there are `udp:N`, `http2:N:ID` and `quic:N:ID`. A field of a HAR is a path into an "
                 "entry, such as `request.headers.user-agent`. Cookies and credentials become `[redacted:N]`.",
       .example = "shop.pcap --filter http.request"});
  tool.analyze_artifact = read_capture;
  tool.first_page_rows = first_page_rows;
  return tool;
}

}  // namespace rea
