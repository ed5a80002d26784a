#include "replay/subject.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "native/discover/listing.h"
#include "native/lift/lifter.h"
#include "providers/builtin/native_view.h"

namespace rea::replay {
namespace {

using native::decompile::Parameter;
using native::decompile::Signature;

Abi abi_for(const native::Image& image) {
  const native::Lifter* lifter = native::lifter_for(image);
  if (lifter == nullptr ||
      (image.data_model.byte_order == std::endian::big && image.architecture != native::Architecture::mips))
    throw Error(ErrorCode::capability_unavailable,
                "only x86-64, x86, MIPS32, RISC-V, and little-endian AArch64 and ARM code can be run");
  return native::decompile::abi_of(image, lifter->registers());
}

}  // namespace

Subject::Subject(const CodeModel& model)
    : model(model),
      index(model.code()),
      image(native_view(model.program()).image),
      abi(abi_for(image)),
      platform(native::platform_of(image)),
      declared(
          native::read_declared_types(image, native_view(model.program()).debug_files, &model.annotations(), &index)),
      decompiler(image, index, *declared, native::RuleSet::without({})),
      types(abi.word_size()) {}

Prototype Subject::declared_prototype(const CodeIndex::Function& function, c::Type type) const {
  Placer placer(abi, platform.system, type->convention);
  if (abi.callee_may_pop && type->convention >= c::Convention::fastcall)
    placer.wide_takes_registers =
        decompiler.signature(function).parameter_at(abi, abi.fastcall_arguments[0]) == nullptr;
  if (abi.callee_may_pop && type->convention < c::Convention::fastcall) {
    // C does not say which registers the original takes. GCC fills eax, edx and ecx, and the others ecx and edx.
    const Signature& seen = decompiler.signature(function);
    const auto takes = [&](Location location) {
      const Parameter* parameter = seen.parameter_at(abi, location);
      return parameter != nullptr && !parameter->is_speculative;
    };
    const Location eax = abi.integer_results[0], ecx = abi.fastcall_arguments[0], edx = abi.fastcall_arguments[1];
    std::vector<Location> integers, floats;
    if (takes(ecx) || takes(edx)) integers = takes(edx) ? std::vector{ecx, edx} : std::vector{ecx};
    if (takes(eax)) integers = {eax, edx, ecx};
    std::ranges::copy_if(abi.private_arguments, std::back_inserter(floats),
                         [&](Location next) { return abi.is_float(next) && takes(next); });
    placer.use_registers(std::move(integers), std::move(floats));
  }
  return {type, std::move(placer).interface(type)};
}

Prototype Subject::own_prototype(const CodeIndex::Function& function, const c::Function& decompiled,
                                 bool keeps_doubtful_result) const {
  if (decompiled.failure)
    throw Error(ErrorCode::capability_unavailable, "its parameters are not known: " + *decompiled.failure,
                "Give a signature.");
  const Signature& signature = decompiler.signature(function);
  if (signature.prototype != nullptr && signature.prototype->type->members.size() == decompiled.type->members.size())
    return declared_prototype(function, signature.prototype->type);

  c::TypeNode* type = types.add(*decompiled.type);
  Prototype prototype{type, Placer(abi, platform.system, type->convention).interface(type), true, decompiled.types};
  const auto found =
      std::span(signature.parameters).subspan(signature.record_size && !signature.parameters.empty() ? 1 : 0);
  for (size_t n = 0; n < found.size() && found.size() == type->members.size(); ++n) {
    Passing& passing = prototype.interface.parameters[n];
    passing.pieces = pieces_of(found[n], passing.type->size, abi);
    prototype.interface.stack_size = std::max(prototype.interface.stack_size, passing.pieces.back().stack_offset + 8);
  }
  if (std::vector<Piece>& pieces = prototype.interface.result.pieces;
      pieces.size() == signature.results.size() && !signature.record_size) {
    for (size_t n = 0; n < pieces.size(); ++n) pieces[n].location = signature.results[n].location;
  }
  if (signature.results.size() > 1 && signature.results[1].is_speculative) {
    // The others only happen to be set.
    const Parameter& first = signature.results[0];
    type->target = first.is_float ? c::float_type(first.width / 8U) : c::integer_type(first.width / 8U, true);
    prototype.interface.result = {type->target, pieces_of(first, type->target->size, abi)};
  }
  if (decompiled.is_result_speculative && !keeps_doubtful_result && !prototype.interface.result.is_indirect) {
    type->target = c::void_type();
    prototype.interface.result = {};
  }
  return prototype;
}

const Signature* Subject::call_signature(AddressRange block) const {
  const CodeIndex::Function* function = index.function_containing(block.start);
  if (function == nullptr) return nullptr;
  const auto [known, is_new] = call_signatures_.try_emplace(function->entry);
  try {
    if (is_new) known->second = decompiler.call_signatures(*function);
  } catch (const Error&) {
    return nullptr;
  }
  const auto found = known->second.lower_bound(block.start);
  return found != known->second.end() && block.contains(found->first) ? &found->second : nullptr;
}

bool Subject::is_resolver(Address address) const {
  return std::ranges::any_of(image.other_entries, [&](const Place& entry) {
    return entry.address == address && entry.name.starts_with("ifunc");
  });
}

bool Subject::is_instruction(Address address) const {
  const CodeIndex::Function* function = index.function_containing(address);
  return function != nullptr &&
         std::ranges::binary_search(native::decode_function(image, *native::decoder_for(image), index.facts(*function)),
                                    address, {}, &native::Instruction::address);
}

bool Subject::is_variable(Address address) const {
  const native::Section* section = image.section_at(address);
  if (section == nullptr || !section->writable) return false;
  return address - section->range.start >= section->bytes.size() ||
         std::ranges::count(index.edges_into(address), ReferenceKind::write, &CodeIndex::Edge::kind) != 0;
}

c::Type Subject::function_type(std::string_view text, const native::DeclaredTypes& scope) const {
  const size_t number = scopes_.size();
  native::Declarations& own = scopes_.emplace_back(platform, [&, number](std::string_view name, bool) {
    if (const c::Type type = scope.type_from(name); type != nullptr && (type->size != 0 || !name.contains(' '))) {
      scopes_[number].adopt(name, type);
    } else if (name.contains(' ') && !text.contains('{')) {
      scopes_[number].adopt(name, types.add({.kind = c::TypeKind::record}));
    }
  });
  text = text.substr(0, text.find_last_not_of("; \t\r\n") + 1);
  const size_t start = text.rfind(';') + 1;
  try {
    own.declare(text.substr(0, start));
    c::TypeNode* type = types.add(*own.declared(text.substr(start)).type);
    if (!type->is(c::TypeKind::function)) throw Error(ErrorCode::invalid_request, "it declares no function");
    const auto is_passable = [](c::Type part) { return part->size != 0 && part->size <= 4096; };
    if (!std::ranges::all_of(type->members, is_passable, &c::Member::type) ||
        !(is_passable(type->target) || type->target->is(c::TypeKind::none)))
      throw Error(ErrorCode::invalid_request, "a record that is passed by value must be defined, and of at most 4 KiB");
    type->has_prototype = true;
    return type;
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_request, "signature: " + error.message(),
                "Give a C prototype, such as \"int pan(int x)\", after any typedefs that it needs.");
  }
}

void Subject::forget_task() const {
  types = c::TypeTable(abi.word_size());
  scopes_.clear();
}

}  // namespace rea::replay
