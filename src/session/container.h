#pragma once

// The server's side of looking inside a file or a folder. One worker does it for all that lies in one source.

#include "session/session.h"

namespace rea {

// Sets `facts` from `path`, `source` and `load`. A member that is named by the end of its path gets the whole.
void probe(Session& session, Target& target, const Caller& caller);

// A target with its members.
class Container {
 public:
  Container(Session& session, Target whole, const Caller& caller);

  const Listing& listing() const { return listing_; }
  // A row of the listing or a joint program, for rea's own provider unless another is given.
  Target program(const MemberFacts& row, const std::optional<Provider>& provider = {}) const;
  // Its profile covers its members.
  const Target& whole() const { return whole_; }
  // Lets tasks analyse the programs, and has the profile cover all that their analysis rests on.
  void add_programs();

  Json ask(std::string_view task, const JsonObject& arguments) const;

 private:
  Session& session_;
  Target whole_;
  const Caller& caller_;
  Listing listing_;
  std::vector<Target> programs_;
};

// The one program that the scripts of a container make. Its subject is the container. Throws if it has none.
Target scripts_of(Session& session, const Target& container, const Caller& caller);

// Likewise its app with this digest, or its only one.
Target app_of(Session& session, const Target& container, std::string_view digest, const Caller& caller);
// Its scripts or its app, whichever `joint` is.
Target joint_like(Session& session, const Target& container, const Target& joint, const Caller& caller);

// For a target that `Container::program` gave.
Json ask_shared_worker(Session& session, const Target& program, std::string_view task, const JsonObject& arguments,
                       const Caller& caller);

// Throws `ambiguous`, naming its programs, if the target is a container, and names the damage of a member that
// is no program.
void require_program(Session& session, const Target& target, const Caller& caller);

WorkerSpec worker_spec(const Target& target, std::string key, const Settings& settings);
ProgramOpening program_opening(const Target& target);

}  // namespace rea
