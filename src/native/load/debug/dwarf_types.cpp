#include <llvm/DebugInfo/DWARF/DWARFTypeUnit.h>

#include <algorithm>

#include "native/load/debug/dwarf_entries.h"

namespace rea::native {
namespace {

using Kind = DebugType::Kind;

constexpr DebugTypeId unreadable_type = UINT64_MAX;

std::optional<uint64_t> number_of(DWARFDie entry, dw::Attribute attribute) {
  const auto value = holder_of(entry, attribute).find(attribute);
  if (!value) return std::nullopt;
  return value->getForm() == dw::DW_FORM_sdata ? value->getRawUValue() : dw::toUnsigned(value);
}

bool has_flag(DWARFDie entry, dw::Attribute attribute) { return number_of(entry, attribute).value_or(0) != 0; }

Bytes expression_of(DWARFDie entry, dw::Attribute attribute) {
  const auto block = dw::toBlock(entry.find(attribute));
  return block ? Bytes(block->data(), block->size()) : Bytes();
}

// The operand of an expression that is this one operation.
std::optional<int64_t> lone_operand(Bytes expression, dw::LocationAtom operation) {
  if (expression.size() < 2 || expression.front() != operation) return std::nullopt;
  ByteReader code(expression.subspan(1), "DWARF location");
  const int64_t operand = operation == dw::DW_OP_fbreg ? code.sleb128() : static_cast<int64_t>(code.uleb128());
  return code.at_end() ? std::optional(operand) : std::nullopt;
}

std::optional<int64_t> frame_offset(DWARFDie variable, std::optional<int64_t> frame_base) {
  const auto offset = lone_operand(expression_of(variable, dw::DW_AT_location), dw::DW_OP_fbreg);
  if (!offset || !frame_base || *offset < INT32_MIN || *offset > INT32_MAX) return std::nullopt;
  return *frame_base + *offset;
}

std::optional<int64_t> field_offset(DWARFDie field) {
  if (!field.find(dw::DW_AT_data_member_location)) return 0;
  if (const auto offset = number_of(field, dw::DW_AT_data_member_location)) return *offset;
  return lone_operand(expression_of(field, dw::DW_AT_data_member_location), dw::DW_OP_plus_uconst);
}

// As type_of, but it also follows a signature into a type unit.
DWARFDie defined_type_of(DWARFDie entry) {
  const DWARFDie type = type_of(entry);
  const auto link = type ? type.find(dw::DW_AT_signature) : holder_of(entry, dw::DW_AT_type).find(dw::DW_AT_type);
  if (!link || link->getForm() != dw::DW_FORM_ref_sig8) return type;
  llvm::DWARFUnit& from = *entry.getDwarfUnit();
  llvm::DWARFTypeUnit* unit = from.getContext().getTypeUnitForHash(from.getVersion(), link->getRawUValue(), false);
  return unit == nullptr ? type : unit->getDIEForOffset(unit->getOffset() + unit->getTypeOffset());
}

enum class Language : uint8_t { c, cxx, other };

// LLVM's own tests of a language take it for granted that the number is a known one.
Language language_of(DWARFDie entry) {
  switch (number_of(declaration_of(entry).getDwarfUnit()->getUnitDIE(), dw::DW_AT_language).value_or(0)) {
    case dw::DW_LANG_C:
    case dw::DW_LANG_C89:
    case dw::DW_LANG_C99:
    case dw::DW_LANG_C11:
    case dw::DW_LANG_C17:
    case dw::DW_LANG_ObjC:
      return Language::c;
    case dw::DW_LANG_C_plus_plus:
    case dw::DW_LANG_C_plus_plus_03:
    case dw::DW_LANG_C_plus_plus_11:
    case dw::DW_LANG_C_plus_plus_14:
    case dw::DW_LANG_C_plus_plus_17:
    case dw::DW_LANG_C_plus_plus_20:
      return Language::cxx;
    default:
      return Language::other;
  }
}

DebugConvention convention_of(DWARFDie function) {
  switch (number_of(function, dw::DW_AT_calling_convention).value_or(dw::DW_CC_normal)) {
    case dw::DW_CC_normal:
      return DebugConvention::standard;
    case dw::DW_CC_BORLAND_stdcall:
      return DebugConvention::stdcall;
    case dw::DW_CC_BORLAND_msfastcall:
      return DebugConvention::fastcall;
    case dw::DW_CC_BORLAND_thiscall:
      return DebugConvention::thiscall;
    default:
      return DebugConvention::other;
  }
}

}  // namespace

DebugVariable DwarfTypes::variable(DWARFDie entry, int64_t offset) { return {name_of(entry), type_id(entry), offset}; }

DebugTypeId DwarfTypes::type_id(DWARFDie holder) {
  const DWARFDie type = defined_type_of(holder);
  if (!type) return holder_of(holder, dw::DW_AT_type).find(dw::DW_AT_type) ? unreadable_type : debug_void;
  return id_of(type);
}

DebugTypeId DwarfTypes::id_of(DWARFDie type) {
  const auto [entry, is_new] = type_ids_.emplace(type.getDebugInfoEntry(), types_.size() + 1);
  if (is_new) types_.push_back(type);
  return entry->second;
}

std::string DwarfTypes::name_of(DWARFDie entry) {
  const char* text = text_of(entry, dw::DW_AT_name);
  const std::string_view name = text == nullptr ? "" : text;
  allowance_.spend(name.size() + 1);
  return std::string(name);
}

std::vector<DWARFDie> DwarfTypes::children_of(DWARFDie entry) {
  std::vector<DWARFDie> children;
  for (DWARFDie child = entry.getFirstChild(); child && !child.isNULL(); child = child.getSibling())
    children.push_back(child);
  allowance_.spend(children.size());
  return children;
}

// With the entry that stands for `...`, if there is one.
std::vector<DWARFDie> DwarfTypes::parameters_of(DWARFDie function) {
  std::vector<DWARFDie> parameters;
  for (const DWARFDie child : children_of(function)) {
    if (child.getTag() == dw::DW_TAG_GNU_formal_parameter_pack) {
      for (const DWARFDie packed : children_of(child)) parameters.push_back(packed);
    } else if (child.getTag() == dw::DW_TAG_formal_parameter || child.getTag() == dw::DW_TAG_unspecified_parameters) {
      parameters.push_back(child);
    }
  }
  return parameters;
}

DebugType DwarfTypes::type(DebugTypeId id) {
  if (id == debug_void) return {.kind = Kind::none};
  if (id > types_.size()) return {};
  const DWARFDie entry = types_[id - 1];
  DebugType type{
      .name = name_of(entry), .size = number_of(entry, dw::DW_AT_byte_size).value_or(0), .target = type_id(entry)};
  type.is_passed_specially =
      has_flag(entry, dw::DW_AT_GNU_vector) || number_of(entry, dw::DW_AT_alignment).value_or(0) > 8;
  switch (entry.getTag()) {
    case dw::DW_TAG_base_type:
      read_base_type(entry, type);
      break;
    case dw::DW_TAG_pointer_type:
    case dw::DW_TAG_reference_type:
    case dw::DW_TAG_rvalue_reference_type:
    case dw::DW_TAG_unspecified_type:  // that of nullptr
      type.kind = Kind::pointer;
      if (type.size == 0) type.size = image_.data_model.pointer_size;
      break;
    case dw::DW_TAG_typedef:
    case dw::DW_TAG_const_type:
    case dw::DW_TAG_volatile_type:
    case dw::DW_TAG_restrict_type:
    case dw::DW_TAG_atomic_type:
      type.kind = Kind::alias;
      break;
    case dw::DW_TAG_structure_type:
    case dw::DW_TAG_class_type:
    case dw::DW_TAG_union_type:
      read_record(entry, type);
      break;
    case dw::DW_TAG_array_type:
      read_lengths(entry, type);
      break;
    case dw::DW_TAG_enumeration_type:
      read_enumerators(entry, type);
      break;
    case dw::DW_TAG_subroutine_type:
      return signature_of(entry, parameters_of(entry));
    default:
      break;
  }
  return type;
}

void DwarfTypes::read_base_type(DWARFDie entry, DebugType& type) const {
  switch (const uint64_t encoding = number_of(entry, dw::DW_AT_encoding).value_or(0)) {
    case dw::DW_ATE_boolean:
      type.kind = Kind::boolean;
      break;
    case dw::DW_ATE_signed:
    case dw::DW_ATE_signed_char:
    case dw::DW_ATE_unsigned:
    case dw::DW_ATE_unsigned_char:
    case dw::DW_ATE_UTF:
      type.kind = Kind::integer;
      type.is_signed = encoding == dw::DW_ATE_signed || encoding == dw::DW_ATE_signed_char || type.name == "char";
      break;
    case dw::DW_ATE_float:
      type.kind = Kind::floating;
      if (type.size > 8 && (image_.architecture == Architecture::x86 || image_.architecture == Architecture::x86_64) &&
          !type.name.contains("128"))
        type.size = 10;
      break;
    case dw::DW_ATE_complex_float:
      type.kind = Kind::complex;
      break;
    default:
      break;
  }
}

void DwarfTypes::read_record(DWARFDie entry, DebugType& type) {
  type.kind = Kind::record;
  // Clang says how a class is passed. GCC leaves it to be worked out from the methods.
  const auto passing = number_of(entry, dw::DW_AT_calling_convention);
  type.is_passed_specially |= passing == dw::DW_CC_pass_by_reference;
  for (const DWARFDie child : children_of(entry)) {
    const dw::Tag tag = child.getTag();
    if (tag == dw::DW_TAG_subprogram) {
      type.is_passed_specially |= !passing && makes_copying_special(child, type.name);
    } else if ((tag != dw::DW_TAG_member && tag != dw::DW_TAG_inheritance) || has_flag(child, dw::DW_AT_declaration)) {
      continue;
    } else if (child.find(dw::DW_AT_bit_size)) {
      type.has_bit_fields = true;
    } else if (const auto offset = field_offset(child); offset && !has_flag(child, dw::DW_AT_virtuality)) {
      type.members.push_back(variable(child, *offset));
      type.is_passed_specially |= has_flag(child, dw::DW_AT_artificial);  // the pointer to virtual methods
    } else {
      type.is_passed_specially = true;
    }
  }
}

// Whether it is a destructor, or a constructor from a reference, that is not trivial.
bool DwarfTypes::makes_copying_special(DWARFDie method, std::string_view class_name) {
  if (number_of(method, dw::DW_AT_defaulted) == dw::DW_DEFAULTED_in_class) return false;
  const std::string name = name_of(method);
  if (name.starts_with('~')) return true;
  if (name != class_name.substr(0, class_name.find('<'))) return false;
  const std::vector<DWARFDie> parameters = parameters_of(method);
  DWARFDie source = parameters.size() < 2 ? DWARFDie() : defined_type_of(parameters[1]);
  bool is_reference = false;
  constexpr int longest_chain = 16;
  for (int length = 0; source && defined_type_of(source) && length < longest_chain; ++length) {
    is_reference |= source.getTag() == dw::DW_TAG_reference_type || source.getTag() == dw::DW_TAG_rvalue_reference_type;
    source = defined_type_of(source);
  }
  return is_reference && source && name_of(source) == class_name;
}

void DwarfTypes::read_lengths(DWARFDie entry, DebugType& type) {
  type.kind = Kind::array;
  for (const DWARFDie range : children_of(entry)) {
    const auto last = number_of(range, dw::DW_AT_upper_bound);
    type.lengths.push_back(number_of(range, dw::DW_AT_count).value_or(last && *last != UINT32_MAX ? *last + 1 : 0));
  }
}

void DwarfTypes::read_enumerators(DWARFDie entry, DebugType& type) {
  type.kind = Kind::enumeration;
  for (const DWARFDie child : children_of(entry)) {
    if (const auto value = number_of(child, dw::DW_AT_const_value))
      type.enumerators.emplace_back(name_of(child), *value);
  }
}

DebugType DwarfTypes::signature_of(DWARFDie function, const std::vector<DWARFDie>& parameters) {
  DebugType type{.kind = Kind::function, .target = type_id(function), .convention = convention_of(function)};
  type.has_prototype = has_flag(function, dw::DW_AT_prototyped) || language_of(function) == Language::cxx;
  for (const DWARFDie parameter : parameters) {
    if (parameter.getTag() == dw::DW_TAG_unspecified_parameters) {
      type.is_variadic = type.has_prototype;
    } else {
      type.members.push_back(variable(parameter));
    }
  }
  return type;
}

DebugFunction DwarfTypes::function(DWARFDie entry) {
  const DWARFDie origin = entry.getAttributeValueAsReferencedDie(dw::DW_AT_abstract_origin);
  DebugFunction function{.may_be_copy = origin.isValid(), .locals = locals_of(entry)};
  if (language_of(entry) == Language::other || !describes_types(*declaration_of(entry).getDwarfUnit())) return function;

  const std::vector<DWARFDie> own = parameters_of(entry);
  std::vector<DWARFDie> declared = origin ? parameters_of(origin) : own;
  // GCC describes all the forms of a constructor or destructor once, with the hidden parameters that any of them has.
  if (origin) {
    std::erase_if(declared, [&](DWARFDie parameter) {
      const std::string name = name_of(parameter);
      return (name == "__in_chrg" || name == "__vtt_parm") &&
             std::ranges::none_of(own, [&](DWARFDie other) { return name_of(other) == name; });
    });
  }
  if (!keeps_convention(entry, own, declared.size())) return function;

  DebugType& signature = function.signature = signature_of(entry, declared);
  // An old-style definition takes promoted arguments, but one with no parameters is exact.
  signature.has_prototype |= signature.members.empty();
  const bool is_method = !declared.empty() && has_flag(declared.front(), dw::DW_AT_artificial);
  if (is_method && image_.format == Format::pe && image_.architecture == Architecture::x86 && !signature.is_variadic &&
      signature.convention == DebugConvention::standard)
    signature.convention = DebugConvention::thiscall;
  return function;
}

// With -g1 or line tables alone, every function seems to take and return nothing.
bool DwarfTypes::describes_types(llvm::DWARFUnit& unit) {
  const auto [entry, is_new] = units_with_types_.emplace(&unit, false);
  if (is_new) {
    entry->second = std::ranges::any_of(unit.dies(), [&](const llvm::DWARFDebugInfoEntry& each) {
      return !DWARFDie(&unit, &each).isNULL() && DWARFDie(&unit, &each).find(dw::DW_AT_type).has_value();
    });
  }
  return entry->second;
}

// A compiler may change how a static function is called. GCC then renames it, except to use registers on x86-32.
// Clang does not, but a parameter that it has replaced has no location.
bool DwarfTypes::keeps_convention(DWARFDie function, const std::vector<DWARFDie>& parameters,
                                  size_t declared_count) const {
  if (has_flag(function, dw::DW_AT_external)) return true;
  const bool is_variadic = std::ranges::any_of(
      parameters, [](DWARFDie parameter) { return parameter.getTag() == dw::DW_TAG_unspecified_parameters; });
  if (is_variadic) return true;
  if (parameters.size() != declared_count) return false;
  if (image_.architecture == Architecture::x86) {
    const auto is_on_stack = [&](DWARFDie parameter) { return frame_offset(parameter, frame_base_of(function)) >= 0; };
    return !parameters.empty() && std::ranges::all_of(parameters, is_on_stack);
  }
  const char* producer = text_of(function.getDwarfUnit()->getUnitDIE(), dw::DW_AT_producer);
  if (producer != nullptr && std::strncmp(producer, "GNU ", 4) == 0) return true;
  return std::ranges::all_of(parameters,
                             [](DWARFDie parameter) { return parameter.find(dw::DW_AT_location).has_value(); });
}

// From the canonical frame address. Nothing for a register whose distance from it varies between functions.
std::optional<int64_t> DwarfTypes::frame_base_of(DWARFDie function) const {
  const Bytes base = expression_of(function, dw::DW_AT_frame_base);
  if (base.size() != 1) return std::nullopt;
  if (base[0] == dw::DW_OP_call_frame_cfa) return 0;
  const bool is_risc_v = image_.architecture == Architecture::riscv32 || image_.architecture == Architecture::riscv64;
  if (is_risc_v && base[0] == dw::DW_OP_reg8) return 0;
  if (image_.architecture == Architecture::x86 && base[0] == dw::DW_OP_reg5) return -8;
  if (image_.architecture == Architecture::x86_64 && base[0] == dw::DW_OP_reg6 && image_.format != Format::pe)
    return -16;
  return std::nullopt;
}

std::vector<DebugVariable> DwarfTypes::locals_of(DWARFDie function) {
  std::vector<DebugVariable> locals;
  const auto frame_base = frame_base_of(function);
  for (std::vector<DWARFDie> scopes{function}; frame_base && !scopes.empty();) {
    const std::vector<DWARFDie> children = children_of(scopes.back());
    scopes.pop_back();
    for (const DWARFDie child : children) {
      const dw::Tag tag = child.getTag();
      if (tag == dw::DW_TAG_lexical_block || tag == dw::DW_TAG_inlined_subroutine) scopes.push_back(child);
      if (tag != dw::DW_TAG_variable && tag != dw::DW_TAG_formal_parameter) continue;
      if (const auto offset = frame_offset(child, frame_base)) locals.push_back(variable(child, *offset));
    }
  }
  return locals;
}

}  // namespace rea::native
