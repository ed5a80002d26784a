#include "native/decompile/subject.h"

#include "native/decompile/calls/go_convention.h"

namespace rea::native::decompile {

Subject::Subject(const Image& loaded, const CodeIndex& facts, const DeclaredTypes& types, const Lifter& semantics,
                 RuleSet enabled)
    : image(loaded),
      index(facts),
      declared(types),
      lifter(semantics),
      rules(enabled),
      abi(with_go_convention(abi_of(loaded, semantics.registers()), loaded, facts)),
      linkage(loaded) {}

Callee Subject::callee_at(Address address) const {
  FunctionRow function = index.function_at(address);
  if (function == nullptr || function->origin != FunctionOrigin::stub) return {function};
  if (FunctionRow own = index.function_at(index.destination(address));
      own != nullptr && own->origin != FunctionOrigin::stub)
    return {own};
  const std::optional<Stub> stub = linkage.stub_at(address, *decoder_for(image));
  const Slot* slot = stub ? linkage.slot_at(stub->slot) : nullptr;
  if (slot == nullptr) return {};
  return {slot->definition ? index.function_at(*slot->definition) : nullptr, slot->import};
}

std::string_view Subject::name_of(Callee callee) const {
  if (callee.import != nullptr) return callee.import->name;
  const auto symbols =
      callee.function != nullptr ? index.symbols_at(callee.function->entry) : std::span<const CodeIndex::Symbol>();
  return symbols.empty() ? "" : index.text(symbols[0].mangled.count != 0 ? symbols[0].mangled : symbols[0].name);
}

const Prototype* Subject::prototype_of(Callee callee) const {
  if (callee.import != nullptr) return declared.library_function(callee.import->name);
  if (callee.function == nullptr) return nullptr;
  if (const Prototype* debugged = declared.function_at(callee.function->entry)) return debugged;
  for (const CodeIndex::Symbol& symbol : index.symbols_at(callee.function->entry)) {
    if (const Prototype* known =
            declared.library_function(index.text(symbol.mangled.count != 0 ? symbol.mangled : symbol.name)))
      return known;
  }
  return nullptr;
}

std::optional<std::string_view> Subject::literal_at(Address address) const {
  constexpr size_t longest = 16384;
  const Section* section = image.section_at(address);
  if (section == nullptr) return std::nullopt;
  // Firmware keeps its text among its code.
  const bool is_among_code = abi.builds_addresses && section->executable && index.string_containing(address) != nullptr;
  if (!is_among_code && (section->writable || section->role == SectionRole::code)) return std::nullopt;
  const std::string_view text = as_text(image.bytes_at(address)).substr(0, longest);
  if (goroutine_register(abi)) {
    // Go's strings have no terminator. One more byte says so.
    const CodeIndex::String* own = index.string_containing(address);
    const std::string_view start = own != nullptr ? text.substr(0, own->range.end - address + 1) : "";
    return start.empty() || start.contains('\0') ? std::nullopt : std::optional(start);
  }
  const size_t end = text.find('\0');
  return end == std::string_view::npos ? std::nullopt : std::optional(text.substr(0, end));
}

}  // namespace rea::native::decompile
