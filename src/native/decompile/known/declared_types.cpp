#include "native/decompile/known/declared_types.h"

#include "native/decompile/known/analyst_types.h"
#include "native/decompile/known/formats.h"

namespace rea::native {
namespace {

// The analyst's word comes first.
class ImageTypes final : public DeclaredTypes {
 public:
  ImageTypes(const Image& image, DebugFiles debug_files, const Annotations& annotations, const CodeIndex* index)
      : annotations_(annotations),
        platform_(platform_of(image)),
        library_(platform_),
        debug_(image, debug_files, platform_, library_),
        analyst_(annotations, platform_, library_, debug_) {
    for (const auto& [address, note] : annotations.notes) {
      if (note.prototype) add_prototype(address, analyst_.find(*note.prototype), index);
      if (const c::Type type = note.type ? analyst_.find(*note.type) : nullptr; type != nullptr && type->size != 0)
        globals_[address] = type;
    }
  }

  const Prototype* library_function(std::string_view name) const override {
    const auto given = imports_.find(name);
    return given != imports_.end() ? given->second : library_.function(name);
  }
  c::Type library_object(std::string_view name) const override { return library_.object(name); }

  const Prototype* function_at(Address entry) const override {
    if (const auto given = prototypes_.find(entry); given != prototypes_.end()) return &given->second;
    const Prototype& prototype = debug_.function_at(entry).prototype;
    return prototype.type != nullptr ? &prototype : nullptr;
  }
  std::vector<DeclaredLocal> locals_of(Address entry) const override { return debug_.function_at(entry).locals; }
  std::optional<DeclaredGlobal> global_containing(Address address) const override {
    if (auto given = globals_.upper_bound(address); given != globals_.begin()) {
      if (--given; address - given->first < given->second->size)
        return DeclaredGlobal{given->first, given->second, true};
    }
    return debug_.global_containing(address);
  }

  std::map<std::string, DeclaredVariable, std::less<>> variables_of(Address entry) const override {
    std::map<std::string, DeclaredVariable, std::less<>> variables;
    if (const Note* note = annotations_.at(entry); note != nullptr && note->variables) {
      for (const VariableNote& given : *note->variables)
        variables[given.variable] = {given.name.value_or(""), given.type ? analyst_.find(*given.type) : nullptr};
    }
    return variables;
  }
  const TypeScope& scope() const override { return analyst_; }
  c::Type type_from(std::string_view text) const override { return analyst_.find(text); }

  std::optional<std::vector<c::Type>> format_arguments(std::string_view format, FormatStyle style) const override {
    return format_argument_types(format, style, platform_);
  }

 private:
  void add_prototype(Address address, c::Type type, const CodeIndex* index) {
    if (type == nullptr || !type->is(c::TypeKind::function)) return;
    // An analyst who writes f() means no parameters.
    c::TypeNode* function = table_.add(*type);
    function->has_prototype = true;
    Prototype& prototype = prototypes_[address] = prototype_of("", function);
    prototype.is_analysts = true;
    for (const CodeIndex::Symbol& symbol :
         index != nullptr ? index->symbols_at(address) : std::span<CodeIndex::Symbol>()) {
      if (symbol.kind != SymbolKind::import) continue;
      for (const CodeIndex::Rows name : {symbol.name, symbol.mangled}) imports_.emplace(index->text(name), &prototype);
    }
  }

  const Annotations& annotations_;
  Platform platform_;
  mutable Library library_;
  mutable DebugDeclarations debug_;
  AnalystTypes analyst_;
  c::TypeTable table_{platform_.data_model.pointer_size};
  std::map<Address, Prototype> prototypes_;
  std::map<std::string, const Prototype*, std::less<>> imports_;
  std::map<Address, c::Type> globals_;
};

}  // namespace

std::unique_ptr<DeclaredTypes> read_declared_types(const Image& image, DebugFiles debug_files,
                                                   const Annotations* annotations, const CodeIndex* index) {
  static const Annotations none;
  return std::make_unique<ImageTypes>(image, debug_files, annotations != nullptr ? *annotations : none, index);
}

}  // namespace rea::native
