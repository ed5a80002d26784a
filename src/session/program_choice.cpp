#include "session/program_choice.h"

#include <algorithm>

#include "domain/bytecode_files.h"
#include "domain/script_files.h"
#include "session/container.h"
#include "workspace/registry.h"

namespace rea {
namespace {

// The arguments that name a place in a program.
constexpr std::array place_arguments{"function", "symbol", "start", "goal", "address"};

class ProgramChoice {
 public:
  ProgramChoice(Session& session, const Target& container, TargetOptions options, JsonObject& question,
                const Caller& caller)
      : session_(session), container_(container), options_(std::move(options)), question_(question), caller_(caller) {
    // An expected digest is that of the container.
    options_.sha256.reset();
  }

  Target choose() {
    if (std::optional<Target> named = named_program())
      return named->is_container() ? choose_program(session_, *named, options_, question_, caller_) : std::move(*named);
    if (names_own_bytes())
      return session_.resolve(container_.path, {options_.provider, LoadOptions{"data", Address{0}}}, caller_);
    const auto* const place =
        std::ranges::find_if(place_arguments, [&](const char* name) { return member(question_, name).is_string(); });
    std::vector<const MemberFacts*> programs = listing().programs();
    std::erase_if(programs, [&](const MemberFacts* row) { return is_joint(*row) && !can_read(*row); });
    if (place == place_arguments.end()) return whole_program(std::move(programs));
    // What is named may lie in a member that could not be read.
    if (programs.size() == 1 && (is_joint(*programs[0]) || listing().coverage().gaps.empty()))
      return target_for(*programs[0]);
    return by_search(*place);
  }

 private:
  Container& members() { return listed_ ? *listed_ : listed_.emplace(session_, container_, caller_); }
  const Listing& listing() { return members().listing(); }
  bool has_scripts() { return is_plain(options_) && listing().scripts; }

  // Of a joint program.
  bool can_read(const MemberFacts& joint) {
    if (is_plain(options_)) return true;
    const std::vector<Provider> all = providers(session_.settings.configuration());
    return !options_.load && std::ranges::any_of(all, [&](const Provider& provider) {
      return provider.identity.id == options_.provider && std::ranges::count(provider.formats, joint.kind) != 0;
    });
  }

  Target target_for(const MemberFacts& row) {
    if (!is_joint(row)) return session_.resolve(container_.path.inside(row.member), options_, caller_);
    if (is_plain(options_)) return members().program(row);
    if (!can_read(row)) {
      throw Error(ErrorCode::capability_unavailable,
                  is_scripts(row) ? "only builtin reads JavaScript" : "that is in an app's Dalvik code",
                  "Leave provider and load out.");
    }
    const std::vector<Provider> all = providers(session_.settings.configuration());
    return members().program(row, select_provider(all, {options_.provider}, row.kind));
  }

  // Any member is also read by itself, from address 0.
  const MemberFacts* joint_holding(std::string_view name, const Target& file, std::optional<Address> address) {
    if (file.facts.is_script && address.value_or(first_script_address) >= first_script_address && has_scripts())
      return &*listing().scripts;
    const auto is_in_app = [&](const MemberFacts& row) {
      return row.app && row.sha256 && *row.sha256 == *file.facts.sha256;
    };
    if (address.value_or(first_app_address) < first_app_address || std::ranges::none_of(listing().members, is_in_app))
      return nullptr;
    const MemberFacts* app = listing().joint(member_named(listing(), name).app.value_or(""));
    return app != nullptr && can_read(*app) ? app : nullptr;
  }

  std::optional<Target> named_program() {
    std::optional<Target> named;
    for (const char* name : place_arguments) {
      const std::string_view place = text_of(member(question_, name));
      const auto parts = place.contains('#') ? split_member(listing(), place) : std::nullopt;
      const std::string_view file = split_position(parts ? std::string_view(parts->first) : place).first;
      // In a script, `each` is a name and not 0xeac.
      const bool may_be_address = parts && (!has_script_name(file) || parts->second.find_first_of("0123456789") == 0);
      const std::optional<Address> address = may_be_address ? parse_address(parts->second) : std::nullopt;
      if (address.value_or(first_script_address) >= first_script_address && has_script_name(file) && has_scripts() &&
          names_a_script(listing(), file))
        return target_for(*listing().scripts);
      if (!parts) continue;
      Target program = session_.resolve(container_.path.inside(parts->first), options_, caller_);
      const MemberFacts* joint = joint_holding(parts->first, program, address);
      if (joint != nullptr) program = target_for(*joint);
      if (joint != nullptr && is_scripts(*joint)) return program;
      if (named && named->key() != program.key())
        throw Error(ErrorCode::capability_unavailable, "only builtin follows calls from one member into another",
                    "Leave provider and load out.");
      question_[name] = parts->second;
      named = std::move(program);
    }
    return named;
  }

  // An address in a file that is a container is an offset, unless a joint program could have it.
  bool names_own_bytes() {
    const bool is_file = !container_.facts.member.empty() || container_.source.sha256;
    const std::optional<Address> address = parse_address(text_of(member(question_, "address")));
    if (!is_file || options_.load || !address) return false;
    if (address->value < container_.facts.size.value_or(0) || *address < first_script_address) return true;
    return !has_scripts() && (*address < first_app_address || !is_plain(options_) || listing().apps.empty());
  }

  // A sole native program or assembly comes before a sole app. The scripts come only before WebAssembly.
  Target whole_program(std::vector<const MemberFacts*> programs) {
    const auto sole = [&](const auto& is_wanted) {
      return std::ranges::count_if(programs, is_wanted) == 1 ? *std::ranges::find_if(programs, is_wanted) : nullptr;
    };
    const auto is_native = [](const MemberFacts* row) {
      return !is_joint(*row) && (row->is_assembly || !holds_bytecode(*row));
    };
    const MemberFacts* app = sole([](const MemberFacts* row) { return row->kind == "dex"; });
    const MemberFacts* chosen = app != nullptr && is_joint(*app) && !is_plain(options_) ? app : sole(is_native);
    if (chosen == nullptr) chosen = app;
    if (has_scripts()) std::erase_if(programs, [](const MemberFacts* row) { return row->kind == "wasm"; });
    if (chosen == nullptr && programs.size() == 1) chosen = programs[0];
    return chosen != nullptr ? target_for(*chosen) : container_;
  }

  Target by_search(std::string_view place) {
    members().add_programs();
    const Json found = members().ask(find_task, {{"name", question_.at(place)}, {"follows", place == "function"}});
    if (const Json& address = member(found, "address"); address.is_string()) question_[place] = address;
    const std::string_view name = text_of(found.at("member"));
    const MemberFacts* joint = listing().joint(name);
    return joint != nullptr ? target_for(*joint) : session_.resolve(container_.path.inside(name), options_, caller_);
  }

  Session& session_;
  const Target& container_;
  TargetOptions options_;
  JsonObject& question_;
  const Caller& caller_;
  std::optional<Container> listed_;
};

}  // namespace

bool names_a_member(const JsonObject& question) {
  return std::ranges::any_of(
      place_arguments, [&](const char* name) { return split_member(text_of(member(question, name))).has_value(); });
}

bool names_an_inner_program(Session& session, const Target& program, const JsonObject& question, const Caller& caller) {
  if (program.facts.role != MemberRole::program || !names_a_member(question)) return false;
  const Container whole(session, program, caller);
  return std::ranges::any_of(place_arguments, [&](const char* name) {
    const auto parts = split_member(text_of(member(question, name)));
    return parts && std::ranges::any_of(whole.listing().members, [&](const MemberFacts& row) {
             return row.role == MemberRole::program && is_end_of_path(row.member, parts->first);
           });
  });
}

bool is_plain(const TargetOptions& options) {
  return options.provider.value_or("builtin") == "builtin" && !options.load;
}

Target choose_program(Session& session, const Target& container, TargetOptions options, JsonObject& question,
                      const Caller& caller) {
  return ProgramChoice(session, container, std::move(options), question, caller).choose();
}

}  // namespace rea
