#include "replay/prototypes.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace rea::replay {
namespace {

bool is_integer(c::Type type) { return type->is_scalar() && !is_floating(type); }
bool is_alike(c::Type one, c::Type other) {
  return (is_integer(one) && is_integer(other)) || (one->size == other->size && is_floating(one) == is_floating(other));
}

bool fits(c::Type source, c::Type truth) {
  for (size_t n = 0; n < std::min(source->members.size(), truth->members.size()); ++n) {
    if (!is_alike(source->members[n].type, truth->members[n].type)) return false;
  }
  return source->target->size == 0 || truth->target->size == 0 || is_alike(source->target, truth->target);
}

// Where the two are of one size the source's stays, since it knows more of what its pointers lead to.
void widen(c::TypeNode& joint, c::Type truth, JointType& result) {
  for (size_t n = 0; n < truth->members.size(); ++n) {
    if (n == joint.members.size()) joint.members.push_back(truth->members[n]);
    if (truth->members[n].type->size > joint.members[n].type->size) joint.members[n] = truth->members[n];
  }
  if (truth->convention != c::Convention::standard) joint.convention = truth->convention;
  if (joint.target->size == 0 && truth->target->size != 0) {
    result.why_never_agrees = "the original has a result, and the source has none";
  } else if (truth->target->size == 0 || truth->target->size > joint.target->size) {
    joint.target = truth->target;
  }
}

// What is inferred may be too wide, so only a parameter that is missing altogether is added.
void hold_against_code(const Subject& subject, const CodeIndex::Function& function, c::TypeNode& joint,
                       JointType& result) {
  const native::decompile::Signature& seen = subject.decompiler.signature(function);
  const auto seen_at = [&](const Piece& piece) {
    const bool is_on_stack = native::decompile::is_on_stack(piece.location);
    const auto* found = seen.parameter_at(
        subject.abi, piece.location + (is_on_stack ? piece.stack_offset / subject.abi.word_size() : 0));
    return found != nullptr && !found->is_speculative && !found->is_unused ? found : nullptr;
  };
  for (const c::Type extra : {c::integer_type(subject.abi.word_size(), true), c::float_type(8)}) {
    while (!joint.is_variadic && !seen.is_variadic) {
      joint.members.push_back({"", extra});
      const auto* found = seen_at(subject.declared_prototype(function, &joint).interface.parameters.back().pieces[0]);
      if (found == nullptr || found->is_float != is_floating(extra)) {
        joint.members.pop_back();
        break;
      }
      joint.members.back().type = passing_of(*found, subject.abi).type;
    }
  }
  const Interface interface = subject.declared_prototype(function, &joint).interface;
  for (size_t n = 0; n < joint.members.size(); ++n) {
    const auto* found = seen_at(interface.parameters[n].pieces[0]);
    if (const c::Type type = joint.members[n].type;
        found != nullptr && type->is(c::TypeKind::integer) && found->width > 8 * type->size)
      result.gaps.push_back(fmt::format("the original seems to use {} bits of argument {}, and only {} were varied",
                                        found->width, n + 1, 8 * type->size));
  }
  const auto* given = seen.results.empty() || seen.results[0].is_speculative || seen.results[0].is_unused
                          ? nullptr
                          : seen.results.data();
  if (given != nullptr && !given->is_float && !joint.target->is(c::TypeKind::boolean) &&
      given->width > 8 * joint.target->size && (joint.target->size < 4 || seen.results.size() == 1))
    result.gaps.push_back(fmt::format("the original seems to return {} bits, and only {} were compared", given->width,
                                      8 * joint.target->size));
}

}  // namespace

JointType joint_type(const Subject& subject, const CodeIndex::Function& function, c::Type source, c::Type given) {
  if (source == nullptr && given == nullptr)
    throw Error(ErrorCode::invalid_request, "the function's parameters cannot be told from its source",
                "Give a signature.");
  if (source == nullptr) return {given};
  if (given != nullptr && !fits(source, given))
    throw Error(ErrorCode::invalid_request,
                fmt::format("the source defines {}, which is not the signature", signature_text(source, "f")),
                "Make the two alike.");
  c::TypeNode* joint = subject.types.add(*source);
  JointType result{joint};
  const native::Prototype* declared = subject.declared->function_at(function.entry);
  if (given != nullptr || (declared != nullptr && fits(source, declared->type))) {
    widen(*joint, given != nullptr ? given : declared->type, result);
  } else {
    if (declared != nullptr)
      result.gaps.push_back("the original is declared otherwise, as " + signature_text(declared->type, "f"));
    hold_against_code(subject, function, *joint, result);
  }
  return result;
}

}  // namespace rea::replay
