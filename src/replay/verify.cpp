#include <fmt/core.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/file.h"
#include "base/reflect.h"
#include "domain/made_up_names.h"
#include "domain/names.h"
#include "native/decompile/c/file/file.h"
#include "native/discover/listing.h"
#include "replay/candidate.h"
#include "replay/dialects.h"
#include "replay/prototypes.h"
#include "replay/search.h"
#include "replay/tasks.h"

namespace rea::replay {
namespace {

Source given_source(const VerificationRequest& request) {
  static const RE2 only_cxx(R"(\w::\w|extern "C"|template *<|#include *<\w+>|\b(class|namespace) \w+ *\{)");
  if (request.source_is_text) return {*request.source, {}, RE2::PartialMatch(*request.source, only_cxx)};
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
        function_(function_to_run(subject, request.function, notes_)),
        answer_{replay_grounds(subject, function_)},
        world_(subject, function_) {
    answer_.limitations = notes_;
    answer_.data.function = place_at(subject.index, resolve_function(subject.model, request.function).entry);
    answer_.data.checked = request.checked;
    answer_.data.seed = request.seed;
  }

  Answer<Verification> run() && {
    try {
      request_.source ? prepare_given() : prepare_own();
    } catch (const Error& error) {
      // A fault in pseudocode is no fault of the caller's.
      if (error.code() != ErrorCode::capability_unavailable &&
          (request_.checked == Checked::source || error.code() != ErrorCode::invalid_request))
        throw;
      answer_.data.reason = error.message();
      answer_.coverage.mark_unknown("nothing was run");
      return std::move(answer_);
    }
    answer_.data.signature = signature_text(prototype_.type, answer_.data.function.name);
    answer_.data.compiler = compiler_->version();
    answer_.data.bytes_match = candidate_->has_bytes_of(function_);
    if (subject_.image.format == native::Format::pe && subject_.abi.link_register)
      answer_.limitations.emplace_back("it was built as for Linux, where long has 8 bytes");
    search();
    return std::move(answer_);
  }

 private:
  void build() { candidate_.emplace(world_, function_, *compiler_, source_, Candidate::Manner::optimised, names_); }

  // What does not compile as it is may be pseudocode.
  void build_given() {
    try {
      return build();
    } catch (const Error& error) {
      Adapted adapted = source_.is_cxx || !error.message().starts_with(does_not_compile)
                            ? Adapted()
                            : adapted_pseudocode(source_.text, subject_, function_);
      if (adapted.prelude.empty()) throw;
      source_.prelude = std::move(adapted.prelude);
      source_.text = std::move(adapted.text);
      guessed_arrays_ = std::move(adapted.guessed_arrays);
    }
    build();
    answer_.limitations.emplace_back(
        "it was read as pseudocode: rea declared the types and names that it lacks, and took the size of a global from "
        "the original");
  }

  void prepare_given() {
    source_ = given_source(request_);
    if (request_.signature) names_.push_back(declared_name(*request_.signature));
    for (const CodeIndex::Symbol& symbol : subject_.index.symbols_at(answer_.data.function.address)) {
      const std::string_view name = subject_.index.text(symbol.name);
      names_.insert(names_.end(), {std::string(name), std::string(without_parameters(name))});
    }
    names_.push_back(made_up_name(function_.entry));
    std::vector<SourceFile> sources{
        {source_.path ? std::optional(source_.path->string()) : std::nullopt, source_digest(source_.text)}};
    compiler_.emplace(subject_, source_.is_cxx, request_.search_path);
    build_given();
    for (const std::filesystem::path& header : candidate_->headers())
      sources.push_back({header.lexically_normal().string(), source_digest(read_text_file(header))});
    if (request_.checked == Checked::source) answer_.data.sources = std::move(sources);

    joint_ = joint_type(subject_, function_, candidate_->type(), request_.signature ? signature_type() : nullptr);
    prototype_ = subject_.declared_prototype(function_, joint_.type);
    side_ = candidate_->side(candidate_->type() != nullptr ? candidate_->type() : joint_.type);
    side_.result_size = prototype_.interface.result.type->size;
  }

  c::Type signature_type() const {
    try {
      return subject_.function_type(*request_.signature, candidate_->declared());
    } catch (const Error&) {
      return subject_.function_type(*request_.signature, *subject_.declared);
    }
  }

  void prepare_own() {
    own_ = subject_.decompiler.decompile(function_);
    if (own_->failure) throw Error(ErrorCode::capability_unavailable, "it has no pseudocode: " + *own_->failure);
    prototype_ = subject_.own_prototype(function_, *own_, false);
    const auto decompile = [&](const CodeIndex::Function& next) {
      return &next == &function_ ? *own_ : subject_.decompiler.decompile(next);
    };
    source_ = {c::file_in_place(subject_.image, subject_.index, decompile, function_)};
    names_ = {made_up_name(function_.entry)};
    compiler_.emplace(subject_, false, request_.search_path);
    build();
    side_ = candidate_->side(own_->type);
    if (own_->type->target != prototype_.type->target) side_.interface.result = prototype_.interface.result;
  }

  const Side* second_build() {
    if (request_.source && !std::exchange(has_tried_second_, true)) {
      try {
        second_.emplace(world_, function_, *compiler_, source_, Candidate::Manner::literal, names_);
        second_side_ = side_;
        second_side_->entry = second_->entry();
      } catch (const Error& error) {
        // An inline function with no other definition links only when it is optimised.
        if (error.code() != ErrorCode::invalid_request) throw;
      }
    }
    return second_side_ ? &*second_side_ : nullptr;
  }

  Case case_from(Json given, const std::string& name) {
    if (trimmed(text_of(given)).find_first_of("[{") == 0) given = parse_json(text_of(given), name);
    // A counterexample can be given as it is.
    if (member(given, "arguments").is_null())
      given = JsonObject{{"arguments", given.is_array() ? given : JsonArray{given}}};
    const size_t wanted = prototype_.type->members.size();
    if (!given.at("arguments").is_array() || given.at("arguments").get_array().size() != wanted)
      throw Error(ErrorCode::invalid_request,
                  fmt::format("{} must list the {} of {}", name, counted(wanted, "argument"), *answer_.data.signature));
    try {
      return read_case(from_json<RunInputs>(given), prototype_.type, world_);
    } catch (const Error& error) {
      throw Error(error.code(), name + ": " + error.message(), std::string(text_of(error.to_json().at("remediation"))));
    } catch (const std::exception&) {
      throw Error(ErrorCode::invalid_request,
                  name + ": globals must be an object, call_results a list, and failing_allocation a number");
    }
  }

  std::vector<std::pair<Case, Origin>> first_cases() {
    std::vector<std::pair<Case, Origin>> cases;
    for (const Json& given : request_.cases.value_or(std::vector<Json>()))
      cases.emplace_back(case_from(given, fmt::format("cases[{}]", cases.size())), Origin::given);
    for (const Json& earlier : request_.earlier_counterexamples) {
      try {
        cases.emplace_back(case_from(earlier, ""), Origin::made);
      } catch (const Error&) {
        continue;  // it was found under another signature
      }
    }
    return cases;
  }

  void search() {
    Runner runner(world_, callback_type_of(prototype_.type));
    Judge judge(runner, {world_.entry, prototype_.interface, subject_.platform.system}, side_,
                prototype_.interface.result.type, [this] { return second_build(); });
    Explorer explorer(runner, prototype_, request_.seed);
    explorer.values.add_constants(
        native::decode_function(subject_.image, *native::decoder_for(subject_.image), subject_.index.facts(function_)));
    explorer.values.add_constants(candidate_->instructions());
    for (const CodeIndex::Edge& edge : subject_.index.edges(function_)) {
      if (const auto text = string_at(subject_.index, edge.to, 64)) explorer.values.add_text(*text);
    }
    Search search(runner, judge, explorer, function_, prototype_.type);
    search.run(first_cases(), request_.max_cases);
    search.conclude(answer_, joint_.why_never_agrees);
    if (answer_.data.verdict == Verdict::differs && !guessed_arrays_.empty()) {
      answer_.data.verdict = Verdict::unknown;
      answer_.data.reason = "a case differs, perhaps since these were taken for arrays of bytes, so declare them: " +
                            joined(guessed_arrays_, ", ");
      answer_.coverage.mark_unknown("no verdict was reached");
    }
    for (const std::string& gap : answer_.data.verdict != Verdict::differs ? joint_.gaps : std::vector<std::string>())
      answer_.coverage.add_gap(gap);
    if (!answer_.data.counterexample) return;
    EmulationRequest replay{*answer_.data.counterexample, hex(answer_.data.function.address)};
    if (request_.source) replay.signature = answer_.data.signature;
    JsonObject arguments = to_json(replay).as_object();
    arguments.erase("max_instructions");
    answer_.data.next_calls = {{"emulate_function", std::move(arguments)}};
  }

  const Subject& subject_;
  const VerificationRequest& request_;
  std::vector<std::string> notes_;
  const CodeIndex::Function& function_;
  Answer<Verification> answer_;
  World world_;
  Source source_;
  std::vector<std::string> names_, guessed_arrays_;
  std::optional<c::Function> own_;
  std::optional<Compiler> compiler_;
  std::optional<Candidate> candidate_, second_;
  JointType joint_;
  Prototype prototype_;
  Side side_;
  std::optional<Side> second_side_;
  bool has_tried_second_ = false;
};

}  // namespace

Answer<Verification> verify(const Subject& subject, const VerificationRequest& request) {
  return Verifier(subject, request).run();
}

}  // namespace rea::replay
