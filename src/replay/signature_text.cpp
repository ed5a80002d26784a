#include <fmt/core.h>

#include "base/text.h"
#include "domain/names.h"
#include "native/decompile/c/syntax.h"
#include "replay/interface.h"

namespace rea::replay {
namespace {

using c::TypeKind;

// What a pointer leads to is dropped unless it is a number, since it changes nothing about a call.
class Speller {
 public:
  std::string function(c::Type type, const std::string& name, bool is_nested) {
    static constexpr std::array conventions{"", "__stdcall ", "__fastcall ", "__thiscall "};
    std::vector<std::string> parameters;
    parameters.reserve(type->members.size() + 1);
    for (const c::Member& parameter : type->members) parameters.push_back(declaration(parameter.type, "", is_nested));
    if (type->is_variadic) parameters.emplace_back("...");
    const std::string head = conventions.at(std::to_underlying(type->convention)) + name;
    return declaration(type->target,
                       fmt::format("{}({})", is_nested ? '(' + head + ')' : head,
                                   parameters.empty() ? "void" : joined(parameters, ", ")),
                       true);
  }

  std::string typedefs;

 private:
  std::string declaration(c::Type type, const std::string& name, bool is_nested) {
    if (is_callback(type) && !is_nested && type->target->has_prototype) return function(type->target, '*' + name, true);
    if (is_pointer(type))
      return declaration(type->target->is_scalar() ? type->target : c::void_type(), '*' + name, true);
    if (type->is(TypeKind::array))
      return declaration(type->target,
                         fmt::format("{}[{}]", name, type->size / std::max<uint64_t>(type->target->size, 1)), true);
    const std::string base = type->is(TypeKind::record) ? record(type) : c::basic_name(type).value_or("void");
    return name.empty() ? base : base + ' ' + name;
  }

  std::string record(c::Type type) {
    if (names_.contains(type)) return names_[type];
    std::string fields;
    for (size_t n = 0; const c::Member& field : type->members)
      fields += declaration(field.type, fmt::format("f{}", ++n), true) + "; ";
    if (fields.empty()) fields = fmt::format("u8 bytes[{}]; ", type->size);
    const std::string name = fmt::format("R{}", names_.size() + 1);
    typedefs +=
        fmt::format("typedef {} {{ {}}} {}; ",
                    type->members.size() > 1 && type->members.back().offset == 0 ? "union" : "struct", fields, name);
    return names_[type] = name;
  }

  std::map<c::Type, std::string> names_;
};

}  // namespace

std::string signature_text(c::Type function, const std::string& name) {
  Speller speller;
  const std::string prototype =
      speller.function(function, c::identifier_from(shortened(without_parameters(name), 60)), false);
  return speller.typedefs + prototype;
}

}  // namespace rea::replay
