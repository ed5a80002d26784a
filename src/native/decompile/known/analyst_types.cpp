#include "native/decompile/known/analyst_types.h"

#include <fmt/core.h>

#include "base/error.h"
#include "native/decompile/known/parse/outline.h"

namespace rea::native {
namespace {

using c::TypeKind;

constexpr std::string_view tag_prefix = "struct ";

// Those of pseudocode, of stdint.h, and of other decompilers.
c::Type short_integer(std::string_view name, const Platform& platform) {
  if (name == "intptr_t" || name == "uintptr_t")
    return c::integer_type(platform.data_model.pointer_size, name[0] == 'i');
  if (name.ends_with("_t") && name.contains("int")) name.remove_suffix(2);
  for (const uint64_t size : {1, 2, 4, 8}) {
    for (const std::string_view prefix : {"u", "uint", "i", "s", "int"}) {
      if (name == fmt::format("{}{}", prefix, 8 * size)) return c::integer_type(size, prefix[0] != 'u');
    }
  }
  return name == "byte" || name == "uchar" ? c::integer_type(1, false) : nullptr;
}

// The names in Windows's documentation that our prototypes do without.
std::string_view windows_type(std::string_view name) {
  static constexpr auto meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"void", " VOID "},
      {"void *", " PVOID LPVOID LPCVOID HANDLE HWND HMODULE HINSTANCE HKEY HDC "},
      {"char", " CHAR "},
      {"char *", " PSTR PCSTR LPSTR LPCSTR PCHAR "},
      {"u16", " WORD USHORT WCHAR ATOM "},
      {"WCHAR *", " PWSTR PCWSTR LPWSTR LPCWSTR BSTR "},
      {"u8", " BYTE UCHAR BOOLEAN "},
      {"BYTE *", " PBYTE LPBYTE PUCHAR "},
      {"short", " SHORT "},
      {"int", " INT LONG BOOL HRESULT NTSTATUS "},
      {"u32", " UINT ULONG DWORD "},
      {"DWORD *", " PDWORD LPDWORD PULONG "},
      {"i64", " LONGLONG LONG64 "},
      {"u64", " ULONGLONG DWORD64 ULONG64 "},
      {"float", " FLOAT "},
      {"uintptr_t", " SIZE_T ULONG_PTR DWORD_PTR UINT_PTR WPARAM "},
      {"intptr_t", " SSIZE_T LONG_PTR INT_PTR LPARAM LRESULT "},
      {"struct { u32 Data1; u16 Data2, Data3; u8 Data4[8]; }", " GUID IID CLSID "},
  });
  const std::string word = fmt::format(" {} ", name);
  const auto* const found = std::ranges::find_if(meanings, [&](const auto& row) { return row.second.contains(word); });
  return found != meanings.end() ? found->first : "";
}

std::optional<std::string> why_no_prototype(c::Type function, const Platform& platform) {
  const auto is_passable = [&](c::Type type) {
    return type->is(TypeKind::none) || (type->is_scalar() && (type->size <= 8 || platform.system != System::windows));
  };
  if (is_passable(function->target) && std::ranges::all_of(function->members, is_passable, &c::Member::type))
    return std::nullopt;
  return "a record is passed or returned by value: give its words as separate parameters, or a pointer to it";
}

class FieldLister {
 public:
  explicit FieldLister(uint64_t most_bytes) : most_bytes_(most_bytes) {}

  void add(c::Type type, const std::string& path, uint64_t offset) {
    constexpr size_t most_fields = 1 << 20;
    using Kind = DataType::Kind;
    if (offset >= most_bytes_ || type->size == 0 || fields.size() >= most_fields) return;
    if (type->is(TypeKind::record)) {
      for (const c::Member& field : type->members)
        add(field.type, path + (path.empty() ? "" : ".") + field.name, offset + field.offset);
    } else if (type->is(TypeKind::array) && type->target->is(TypeKind::integer) && type->target->size == 1) {
      fields.push_back({path, offset, {type->target->is_signed ? Kind::string : Kind::bytes, 1, type->size}});
    } else if (type->is(TypeKind::array)) {
      for (uint64_t at = 0; at < type->size && offset + at < most_bytes_; at += type->target->size)
        add(type->target, fmt::format("{}[{}]", path, at / type->target->size), offset + at);
    } else if (type->size > 8) {
      fields.push_back({path, offset, {Kind::bytes, 1, type->size}});
    } else {
      const Kind kind = type->is(TypeKind::pointer)    ? Kind::pointer
                        : type->is(TypeKind::floating) ? Kind::floating
                        : type->is_signed              ? Kind::signed_integer
                                                       : Kind::unsigned_integer;
      fields.push_back({path, offset, {kind, type->size}});
    }
  }

  std::vector<LaidField> fields;

 private:
  uint64_t most_bytes_;
};

}  // namespace

AnalystTypes::AnalystTypes(const Annotations& annotations, const Platform& platform, Library& library,
                           DebugDeclarations& debug)
    : annotations_(annotations),
      keys_(annotations.type_keys()),
      platform_(platform),
      library_(library),
      debug_(debug),
      declarations_(platform, [this](std::string_view name, bool needs_size) {
        // A tag that is only pointed to can wait, and must: its definition may need the one that is being read.
        if (!keys_.contains(name) || needs_size || !name.starts_with(tag_prefix)) supply(name);
      }) {
  std::map<uint64_t, const TypeNote*> in_order;
  for (const auto& [name, note] : annotations.types) in_order[note.order] = &note;
  for (const auto& [order, note] : in_order) declare(*note);
  for (const auto& [name, note] : annotations.types) {
    if (failures_.contains(note.order)) faults_[name] = failures_[note.order];
  }
}

void AnalystTypes::declare(const TypeNote& note) {
  if (!begun_.insert(note.order).second) return;
  try {
    declarations_.declare(note.text);
  } catch (const Error& error) {
    failures_[note.order] = error.message();
  }
}

void AnalystTypes::supply(std::string_view name) {
  if (supplying_.size() == deepest_nesting || !supplying_.emplace(name).second) return;
  const std::string tag =
      name.starts_with(tag_prefix) ? std::string(name) : std::string(tag_prefix) + std::string(name);
  if (const auto own = keys_.find(name); own != keys_.end()) {
    declare(annotations_.types.at(own->second));
  } else if (const std::string_view meaning = platform_.system == System::windows ? windows_type(name) : "";
             !meaning.empty() && library_.type_named(name) == nullptr) {
    declarations_.declare(fmt::format("typedef {} {};", meaning, name));
  } else if (keys_.contains(tag)) {
    // Pseudocode leaves out `struct`, as C++ does.
    if (declarations_.type_named(tag) == nullptr) supply(tag);
    if (const c::Type tagged = declarations_.type_named(tag)) declarations_.adopt(name, tagged);
  } else {
    c::Type type = short_integer(name, platform_);
    for (const std::string_view spelling : {name, std::string_view(tag)}) {
      if (type == nullptr) type = library_.type_named(spelling);
    }
    if (type == nullptr) type = debug_.type_named(std::string_view(tag).substr(tag_prefix.size()));
    if (type != nullptr) declarations_.adopt(name, type);
  }
  supplying_.erase(supplying_.find(name));
}

std::vector<TypeDeclaration> AnalystTypes::split(std::string_view text) const { return outline_declarations(text); }

Declarations::Declared AnalystTypes::read(std::string_view text) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = read_.find(text); known != read_.end()) return known->second;
  return read_[std::string(text)] = declarations_.declared(text);
}

c::Type AnalystTypes::find(std::string_view text) const {
  try {
    return read(text).type;
  } catch (const Error&) {
    return nullptr;
  }
}

TypeSummary AnalystTypes::summary(std::string_view text) const {
  const auto [name, type] = read(text);
  const bool is_function = type->is(TypeKind::function);
  return {name, type->size, is_function, is_function ? why_no_prototype(type, platform_) : std::nullopt};
}

std::vector<LaidField> AnalystTypes::fields(std::string_view text, uint64_t most_bytes) const {
  FieldLister lister(most_bytes);
  lister.add(read(text).type, "", 0);
  return std::move(lister.fields);
}

}  // namespace rea::native
