#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "base/reflect.h"
#include "domain/names.h"
#include "native/decompile/c/file/file.h"
#include "native/discover/listing.h"
#include "replay/candidate.h"
#include "replay/search.h"
#include "replay/tasks.h"

namespace rea::replay {
namespace {

Source given_source(const VerificationRequest& request) {
  if (request.source_is_text) {
    const std::string& text = *request.source;
    return {text,
            {},
            text.contains("::") || text.contains("extern \"C\"") || text.contains("template") ||
                text.contains("#include <c")};
  }
  const std::filesystem::path path = *request.source;
  constexpr std::array endings{".cpp", ".cc", ".cxx", ".c++", ".hpp"};
  return {read_text_file(path), path,
          path.extension() == ".C" || std::ranges::count(endings, lowercase(path.extension().string())) != 0};
}

// The word before the parameters.
std::string declared_name(std::string_view signature) {
  signature.remove_prefix(signature.rfind(';', signature.rfind(')')) + 1);
  const std::string_view head = trimmed(signature.substr(0, signature.find('(')));
  return std::string(head.substr(head.find_last_of(" *&") + 1));
}

class Verifier {
 public:
  Verifier(const Subject& subject, const VerificationRequest& request)
      : subject_(subject),
        request_(request),
        function_(resolve_function(subject.model, request.function)),
        answer_{replay_grounds(subject, function_)},
        world_(subject, function_) {
    answer_.data.function = place_at(subject.index, function_.entry);
    answer_.data.seed = request.seed;
    world_.machine->deadline = std::chrono::steady_clock::now() + longest_task;
  }

  Answer<Verification> run() && {
    try {
      request_.source ? prepare_given() : prepare_own();
    } catch (const Error& error) {
      // A fault in our own pseudocode is no fault of the caller's.
      if (error.code() != ErrorCode::capability_unavailable &&
          (request_.source || error.code() != ErrorCode::invalid_request))
        throw;
      answer_.data.reason = error.message();
      answer_.coverage.mark_unknown("nothing was run");
      return std::move(answer_);
    }
    answer_.data.signature = signature_text(prototype_.type, "f");
    answer_.data.compiler = compiler_->version();
    search();
    if (!request_.source && answer_.data.verdict == Verdict::differs && why_own_may_differ_) {
      answer_.data.verdict = Verdict::unknown;
      answer_.data.reason = why_own_may_differ_;
      answer_.coverage.mark_unknown("no verdict was reached");
    }
    answer_.data.bytes_match = answer_.data.verdict != Verdict::differs && candidate_->has_bytes_of(function_);
    return std::move(answer_);
  }

 private:
  void build() {
    compiler_.emplace(subject_, source_.is_cxx, request_.search_path);
    candidate_.emplace(world_, function_, *compiler_, source_, Candidate::Manner::optimised, names_);
  }

  void prepare_given() {
    source_ = given_source(request_);
    if (request_.signature) names_.push_back(declared_name(*request_.signature));
    for (const CodeIndex::Symbol& symbol : subject_.index.symbols_at(function_.entry)) {
      const std::string_view name = subject_.index.text(symbol.name);
      names_.insert(names_.end(), {std::string(name), std::string(without_parameters(name))});
    }
    names_.push_back(fmt::format("sub_{:x}", function_.entry.value));
    build();
    answer_.data.sources = {
        {source_.path ? std::optional(source_.path->string()) : std::nullopt, source_digest(source_.text)}};
    for (const std::filesystem::path& header : candidate_->headers())
      answer_.data.sources->push_back({header.lexically_normal().string(), source_digest(read_text_file(header))});

    const c::Type own = candidate_->type(), type = request_.signature ? signature_type() : own;
    if (type == nullptr)
      throw Error(ErrorCode::invalid_request, "the function's parameters cannot be told from its source",
                  "Give a signature.");
    const auto size_of = [](const c::Member& member) { return std::pair(member.type->size, is_floating(member.type)); };
    if (own != nullptr && (!std::ranges::equal(own->members, type->members, {}, size_of, size_of) ||
                           (type->target->size != 0 && size_of({"", own->target}) != size_of({"", type->target}))))
      throw Error(ErrorCode::invalid_request,
                  fmt::format("the source defines {}, which is not the signature", signature_text(own, "f")),
                  "Leave the signature out, or make the two alike.");
    // The source knows more of what its pointers lead to.
    c::TypeNode* merged = subject_.types.add(own != nullptr ? *own : *type);
    merged->convention = type->convention != c::Convention::standard ? type->convention : merged->convention;
    if (type->target->size == 0) merged->target = type->target;
    prototype_ = subject_.declared_prototype(function_, merged);
    side_ = candidate_->side(own != nullptr ? own : type);
    if (merged->target->size == 0) side_.interface.result = {};
  }

  c::Type signature_type() const {
    try {
      return subject_.function_type(*request_.signature, candidate_->declared());
    } catch (const Error&) {
      return subject_.function_type(*request_.signature, *subject_.declared);
    }
  }

  void prepare_own() {
    if (request_.signature)
      throw Error(ErrorCode::invalid_request, "a signature needs a source",
                  "To give the pseudocode a prototype, use annotate.");
    own_ = subject_.decompiler.decompile(function_);
    if (own_->failure) throw Error(ErrorCode::capability_unavailable, "it has no pseudocode: " + *own_->failure);
    prototype_ = subject_.own_prototype(function_, *own_, false);
    const auto decompile = [&](const CodeIndex::Function& next) {
      return &next == &function_ ? *own_ : subject_.decompiler.decompile(next);
    };
    source_ = {c::file_in_place(subject_.image, subject_.index, decompile, function_)};
    names_ = {fmt::format("sub_{:x}", function_.entry.value)};
    build();
    side_ = candidate_->side(own_->type);
    if (own_->type->target != prototype_.type->target) side_.interface.result = prototype_.interface.result;
    for (const auto& [address, signature] : subject_.decompiler.call_signatures(function_)) {
      const auto is_private = [&](const auto& parameter) {
        return !subject_.abi.is_standard_argument(parameter.location) &&
               parameter.location != subject_.abi.result_address;
      };
      if (signature.convention < c::Convention::fastcall && std::ranges::any_of(signature.parameters, is_private))
        why_own_may_differ_ =
            fmt::format("the call at {} passes arguments in registers that C cannot name", hex(address));
    }
  }

  const Side* second_build() {
    if (request_.source && !second_side_) {
      second_.emplace(world_, function_, *compiler_, source_, Candidate::Manner::literal, names_);
      second_side_ = side_;
      second_side_->entry = second_->entry();
    }
    return second_side_ ? &*second_side_ : nullptr;
  }

  std::vector<Case> given_cases() {
    std::vector<Case> cases;
    for (Json given : request_.cases.value_or(std::vector<Json>())) {
      const std::string name = fmt::format("cases[{}]", cases.size());
      if (trimmed(text_of(given)).find_first_of("[{") == 0) given = parse_json(text_of(given), name);
      // A counterexample can be given as it is.
      if (member(given, "arguments").is_null())
        given = JsonObject{{"arguments", given.is_array() ? given : JsonArray{given}}};
      const bool is_whole = given.at("arguments").is_array() &&
                            given.at("arguments").get_array().size() == prototype_.type->members.size();
      if (!is_whole)
        throw Error(ErrorCode::invalid_request,
                    fmt::format("{} must list the {} of {}", name, counted(prototype_.type->members.size(), "argument"),
                                answer_.data.signature));
      try {
        cases.push_back(read_case(from_json<RunInputs>(given), prototype_.type, world_));
      } catch (const Error& error) {
        throw Error(error.code(), name + ": " + error.message(),
                    std::string(text_of(error.to_json().at("remediation"))));
      } catch (const std::exception&) {
        throw Error(ErrorCode::invalid_request,
                    name + ": globals must be an object, call_results a list, and failing_allocation a number");
      }
    }
    return cases;
  }

  void search() {
    Runner runner(world_, callback_type_of(prototype_.type));
    Judge judge(runner, {world_.entry, prototype_.interface, subject_.platform.system}, side_,
                prototype_.interface.result.type, [this] { return second_build(); });
    Explorer explorer(world_, prototype_, request_.seed);
    explorer.values.add_constants(
        native::decode_function(subject_.image, *native::decoder_for(subject_.image), subject_.index.facts(function_)));
    explorer.values.add_constants(candidate_->instructions());
    for (const CodeIndex::Edge& edge : subject_.index.edges(function_)) {
      if (const auto text = string_at(subject_.index, edge.to, 64)) explorer.values.add_text(*text);
    }
    Search search(runner, judge, explorer, function_, prototype_.type);
    search.run(given_cases(), request_.max_cases);
    search.conclude(answer_);
    if (!answer_.data.counterexample) return;
    EmulationRequest replay{*answer_.data.counterexample, hex(function_.entry)};
    if (request_.source) replay.signature = answer_.data.signature;
    JsonObject arguments = to_json(replay).as_object();
    arguments.erase("max_instructions");
    answer_.data.next_calls = {{"emulate_function", std::move(arguments)}};
  }

  const Subject& subject_;
  const VerificationRequest& request_;
  const CodeIndex::Function& function_;
  Answer<Verification> answer_;
  World world_;
  Source source_;
  std::vector<std::string> names_;
  std::optional<c::Function> own_;
  std::optional<std::string> why_own_may_differ_;
  std::optional<Compiler> compiler_;
  std::optional<Candidate> candidate_, second_;
  Prototype prototype_;
  Side side_;
  std::optional<Side> second_side_;
};

}  // namespace

Answer<Verification> verify(const Subject& subject, const VerificationRequest& request) {
  return Verifier(subject, request).run();
}

}  // namespace rea::replay
