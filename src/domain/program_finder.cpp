#include "domain/program_finder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/reflect.h"
#include "base/text.h"
#include "domain/bytecode_files.h"
#include "domain/crossing_binder.h"
#include "domain/imports.h"
#include "domain/names.h"
#include "domain/script_files.h"

// A name is a native program's before it is the scripts' or bytecode's. But a runtime that ships with those takes
// minutes to analyse and has nearly every word in it, so a large native program is asked first only for its exports.

namespace rea {
namespace {

constexpr size_t most_candidates = 10;
constexpr uint64_t largest_asked_first = 32 << 20;

class ProgramFinder {
 public:
  ProgramFinder(ProgramSet& programs, NativeBinder& binder, std::string name, std::optional<size_t> near)
      : programs_(programs), binder_(binder), artifact_(*programs.artifact()), name_(std::move(name)), near_(near) {}

  size_t find() {
    if (native_.empty() && bytecode_.empty() && scripts_) return *scripts_;
    const size_t mark = name_.rfind("@0x");
    const auto address = parse_address(mark == std::string::npos ? name_ : name_.substr(mark + 1));
    std::vector<size_t> found = address ? holding(*address) : other_than_native();
    if (found.empty()) found = among_native();
    return sole_of(std::move(found));
  }

 private:
  bool holds(size_t program, Address address) {
    const auto model = programs_.model(program);
    return model->region_at(address) != nullptr || !model->index().symbols_at(address).empty();
  }

  // Empty if it is left to the native programs.
  std::vector<size_t> holding(Address address) {
    if (near_ && programs_.is_bytecode(*near_) && holds(*near_, address)) return {*near_};
    // With several native programs, an address alone names none of them.
    const std::optional<size_t> rival = near_ || native_.size() != 1 ? near_ : native_[0];
    if (rival && rival != scripts_ && programs_.model(*rival)->region_at(address) != nullptr) return {};
    if (scripts_ && address >= first_script_address && holds(*scripts_, address)) return {*scripts_};
    if (name_.contains("@0x")) return in_bytecode();
    std::vector<size_t> found;
    std::ranges::copy_if(bytecode_, std::back_inserter(found), [&](size_t program) {
      return is_joint(programs_.row(program)) ? address >= first_app_address && holds(program, address)
                                              : native_.empty();
    });
    return found;
  }

  // Likewise.
  std::vector<size_t> other_than_native() {
    if (!scripts_ && bytecode_.empty()) return {};
    const auto knows = [&](size_t program) { return !that_know(std::array{program}, name_, true).empty(); };
    if (near_ && (near_ == scripts_ || programs_.is_bytecode(*near_)) && knows(*near_)) return {*near_};
    if (!exporting().empty()) return {};
    std::vector<size_t> small;
    std::ranges::copy_if(native_, std::back_inserter(small), [&](size_t program) {
      return programs_.row(program).size.value_or(0) <= largest_asked_first;
    });
    if (!that_know(small, name_, true).empty()) return {};
    if (scripts_ && knows(*scripts_)) return {*scripts_};
    if (std::vector<size_t> found = in_bytecode(); !found.empty()) return found;
    // Add-ons and modules only serve the scripts, and libraries an app, whose near names are then the better guess.
    if (small.size() != native_.size()) return {};
    const auto serves_scripts = [&](size_t program) {
      return programs_.row(program).member.ends_with(".node") || programs_.row(program).kind == "wasm";
    };
    if (scripts_ && std::ranges::all_of(native_, serves_scripts) && std::ranges::all_of(bytecode_, serves_scripts))
      return {*scripts_};
    return bytecode_.size() == 1 && artifact_.listing().coverage().gaps.empty() ? bytecode_ : std::vector<size_t>();
  }

  std::vector<size_t> in_bytecode() {
    // An assembly is asked only if it declares the words of the name.
    const std::vector<std::string> words = declared_words_of(bare_);
    programs_.read_linkage(bytecode_);
    std::vector<size_t> possible;
    std::ranges::copy_if(bytecode_, std::back_inserter(possible), [&](size_t program) {
      return !programs_.row(program).is_assembly || artifact_.has_outside_names(programs_.row(program)) ||
             std::ranges::all_of(words, [&](const std::string& word) { return programs_.exports(program, word); });
    });
    std::vector<size_t> found = that_know(possible, name_, false);
    if (found.empty()) found = that_know(possible, name_, true);
    return found.empty() ? that_know(bytecode_, name_, true) : found;
  }

  std::vector<size_t> exporting() {
    programs_.read_linkage(native_);
    std::vector<size_t> found;
    std::ranges::copy_if(native_, std::back_inserter(found),
                         [&](size_t program) { return programs_.exports(program, bare_); });
    return found;
  }

  std::vector<size_t> among_native() {
    const bool is_near = near_ && near_ != scripts_ && !programs_.is_bytecode(*near_);
    if (native_.size() == 1 && artifact_.listing().coverage().gaps.empty()) return native_;
    if (parse_address(name_)) return is_near ? std::vector{*near_} : native_;
    std::vector<size_t> found = is_near ? that_know(binder_.needed_by(*near_), bare_, true) : std::vector<size_t>();
    if (found.empty()) found = exporting();
    const auto importer = std::ranges::find_if(
        native_, [&](size_t program) { return found.empty() && import_in(programs_.linkage(program), bare_); });
    if (importer != native_.end() && bare_ == name_) return {*importer};
    if (found.empty()) found = that_know(native_, bare_, false);
    return found.empty() ? that_know(native_, bare_, true) : found;
  }

  // It stops once there are more than could be shown.
  std::vector<size_t> that_know(std::span<const size_t> programs, const std::string& name, bool with_imports) {
    const TextSieve sieve(without_parameters(bare_));
    const bool is_alone = native_.size() + bytecode_.size() <= 1;
    const size_t most = with_imports ? 1 : most_candidates;
    std::vector<size_t> found;
    while (!programs.empty() && found.size() < most) {
      std::vector<uint8_t> knows(std::min<size_t>(programs.size(), artifact_.jobs()));
      parallel_for(knows.size(), artifact_.jobs(), [&](size_t number) {
        try {
          const MemberFacts& row = programs_.row(programs[number]);
          if (!is_alone && !sieve.may_hold(artifact_, row)) return;
          const auto candidate = knows.size() == 1 ? programs_.model(programs[0]) : artifact_.open(row, 1);
          const Address address = candidate->index().destination(resolve(*candidate, name));
          const bool is_own = !is_import(candidate->index(), address) || native_call_at(candidate->index(), address);
          knows[number] = with_imports || is_own ? 1 : 0;
        } catch (const Error& error) {
          if (error.code() == ErrorCode::ambiguous) knows[number] = 1;
          if (knows[number] == 0 && error.code() != ErrorCode::not_found && !is_members_fault(error)) throw;
        }
      });
      for (size_t number = 0; number < knows.size(); ++number) {
        if (knows[number] != 0 && found.size() < most) found.push_back(programs[number]);
      }
      programs = programs.subspan(knows.size());
    }
    return found;
  }

  // Bytecode is bound to the build of a library for each platform, so any of them will do as a goal.
  bool are_builds_of_one_library(std::span<const size_t> found) const {
    const auto stem = [&](size_t program) { return library_stem(programs_.row(program).member); };
    return near_ && programs_.is_bytecode(*near_) && std::ranges::all_of(found, [&](size_t program) {
             return !programs_.is_bytecode(program) && stem(program) == stem(found[0]);
           });
  }

  std::string member_of(size_t program) const {
    const MemberFacts& row = programs_.row(program);
    const std::vector<MemberFacts>& members = artifact_.listing().members;
    const auto code = std::ranges::find_if(
        members, [&](const MemberFacts& file) { return file.app == row.member && file.role == MemberRole::program; });
    return code != members.end() ? code->member : row.member;
  }

  size_t sole_of(std::vector<size_t> found) const {
    if (found.empty()) {
      const std::vector<std::string> gaps = artifact_.listing().coverage().gaps;
      throw Error(ErrorCode::not_found,
                  fmt::format("nothing is named {} in its {}{}", in_quotes(name_),
                              counted(native_.size() + bytecode_.size(), "program"),
                              gaps.empty() ? "" : "; but " + gaps.front()),
                  "Find it with search, and give MEMBER#FUNCTION.");
    }
    if (found.size() == 1 || are_builds_of_one_library(found))
      return *std::ranges::min_element(found, {},
                                       [&](size_t program) { return platform_rank(programs_.row(program)); });
    found.resize(std::min(found.size(), most_candidates));
    std::vector<std::string> candidates(found.size());
    std::ranges::transform(found, candidates.begin(), [&](size_t program) { return member_of(program) + '#' + name_; });
    throw Error(ErrorCode::ambiguous, fmt::format("{} could be in several programs", in_quotes(name_)),
                "Give MEMBER#FUNCTION, such as one of the candidates.")
        .with("candidates", to_json(candidates));
  }

  ProgramSet& programs_;
  NativeBinder& binder_;
  const Artifact& artifact_;
  const std::string name_;
  const std::string bare_ = name_.substr(0, name_.rfind("@0x"));  // a reply prints system@0x4b6d8
  const std::optional<size_t> near_, scripts_ = programs_.scripts();
  const std::vector<size_t>& native_ = programs_.native();
  const std::vector<size_t>& bytecode_ = programs_.bytecode();
};

}  // namespace

std::pair<size_t, std::string> find_program(ProgramSet& programs, NativeBinder& binder, std::string_view text,
                                            std::optional<size_t> near) {
  const Listing& listing = programs.artifact()->listing();
  const auto parts = split_member(listing, text);
  if (names_a_script(listing, parts ? parts->first : text) && (parts || has_script_name(split_position(text).first)))
    return {*programs.scripts(), std::string(text)};
  if (!parts) return {ProgramFinder(programs, binder, std::string(text), near).find(), std::string(text)};
  const MemberFacts& named = member_named(listing, parts->first);
  return {programs.program_of(named.app ? named : program_named(listing, parts->first)), parts->second};
}

}  // namespace rea
