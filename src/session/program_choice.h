#pragma once

// Which program of a container a question is about, for a tool that reads one.

#include "session/session.h"

namespace rea {

bool names_a_member(const JsonObject& question);
// Whether it names a member of a target that is itself a program, as the host of a single-file application is.
bool names_an_inner_program(Session& session, const Target& program, const JsonObject& question, const Caller& caller);
// Whether they leave a container to rea's own provider, whole.
bool is_plain(const TargetOptions& options);

// Takes the member out of each MEMBER#NAME. A `function` that is a P/Invoke or a JNI method becomes the native function
// that it leads to. Gives the container itself if nothing says which program is meant.
Target choose_program(Session& session, const Target& container, TargetOptions options, JsonObject& question,
                      const Caller& caller);

}  // namespace rea
