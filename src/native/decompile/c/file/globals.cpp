#include "native/decompile/c/file/globals.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "domain/made_up_names.h"
#include "domain/names.h"
#include "native/decompile/c/file/blob_text.h"

namespace rea::native::c {
namespace {

using Kind = Pointee::Kind;

// Lower priorities belong to the C library, and the first to the binding of ifuncs.
constexpr size_t first_priority = 101;
// The C library's own part of a thread, which x86 has above the thread pointer.
constexpr uint64_t control_block_size = 0x1000;

Type failed_function_type() {
  static const TypeNode type{.kind = TypeKind::function, .target = void_type()};
  return &type;
}

// Compilers refuse a `main` of any other type.
bool is_type_of_main(Type type) {
  const auto is_int = [](Type next) { return same(next, integer_type(4, true)); };
  return type != nullptr && type->is(TypeKind::function) && is_int(type->target) && !type->is_variadic &&
         type->members.empty();
}

Text offset_from(const std::string& base, int64_t offset) {
  if (offset == 0) return {base, base.starts_with('(') ? Precedence::prefix : Precedence::postfix};
  const auto bits = static_cast<uint64_t>(offset);
  return {fmt::format("{} {} {}", base, offset < 0 ? '-' : '+', digits(offset < 0 ? -bits : bits, true)),
          Precedence::sum};
}

std::map<Address, std::string> loader_attributes(const Image& image) {
  std::map<Address, std::string> attributes;
  size_t priority = first_priority;
  for (const auto& [address, name] : image.other_entries) {
    const auto starts = [&](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
    const char* kind = starts("init", "preinit", "ctors") ? "con" : starts("fini", "term", "dtors") ? "de" : nullptr;
    priority = std::min<size_t>(priority + 1, UINT16_MAX);
    if (kind != nullptr) attributes[address] = fmt::format("__attribute__(({}structor({}))) ", kind, priority);
  }
  return attributes;
}

}  // namespace

Globals::Globals(const Image& image, const CodeIndex& index, const Contents& contents, Identifiers& identifiers)
    : image_(image), index_(index), contents_(contents), identifiers_(identifiers) {
  if (contents.root == nullptr) loader_attributes_ = loader_attributes(image);
  for (const auto& [entry, function] : contents.functions) {
    Declared& declared = functions_[entry];
    declared.type = function.failure ? failed_function_type() : function.type;
    if (contents.is_in_place) declared.identifier = identifiers.take(made_up_name(entry));
    if (!contents.is_in_place) name_exports(entry, declared);
  }
  if (contents.is_in_place) identifiers.reserve(std::string(image_symbol));
  name_imports();
  name_data();
  // The rest come last, so that they take no name that the linker needs.
  for (auto& [entry, function] : functions_) {
    if (!function.identifier.empty()) continue;
    const auto symbols = index.symbols_at(entry);
    function.is_static = contents.root == nullptr || contents.root->entry != entry;
    function.identifier = identifiers.take(symbols.empty() || !function.is_static
                                               ? made_up_name(entry)
                                               : std::string(without_parameters(index.text(symbols[0].name))));
  }
  for (NamedBlob& blob : blobs_) blob.name = identifiers.take(fmt::format("data_{:x}", blob.origin.value));
  if (contents.has_thread_data) thread_data_ = identifiers.take("thread_data");
  binder_ = identifiers.take("bind_ifuncs");
}

std::optional<LinkedName> Globals::claim(const std::string& name, Type type) {
  if (!is_linkable(name) || !identifiers_.reserve(name)) return std::nullopt;
  // Clang refuses characters under the name of a library function, which this may be.
  if ((is_identifier(name) && type != nullptr) || (name == "main" && is_type_of_main(type))) return LinkedName{name};
  LinkedName linked{identifiers_.take(is_identifier(name) ? name + '_' : name), name};
  // A compiler for 32-bit Windows decorates only the names that it chooses.
  if (image_.format == Format::pe && type != nullptr && type->convention == Convention::stdcall) {
    uint64_t bytes = 0;
    for (const Member& parameter : type->members) bytes += (parameter.type->size + 3) / 4 * 4;
    linked.label += fmt::format("@{}", bytes);
  }
  return linked;
}

void Globals::name_exports(Address entry, Declared& function) {
  const bool is_root = contents_.root != nullptr && contents_.root->entry == entry;
  if (contents_.root != nullptr && !is_root) return;
  for (const CodeIndex::Symbol& symbol : index_.symbols_at(entry)) {
    const bool is_wanted =
        symbol.exported || index_.text(symbol.name) == "main" || (is_root && function.identifier.empty());
    if (!is_wanted || symbol.kind == SymbolKind::import || symbol.source == NameSource::stub) continue;
    const std::optional<LinkedName> name = claim(linker_name(index_, symbol), function.type);
    if (!name && !is_root) limitations_.push_back(in_quotes(name_of(index_, symbol)) + " is not exported");
    if (name && !function.identifier.empty()) function.aliases.push_back(*name);
    if (name && function.identifier.empty()) static_cast<LinkedName&>(function) = *name;
  }
}

void Globals::name_imports() {
  std::map<std::string_view, const Declared*> by_name;
  for (const auto& [number, type] : contents_.imports) {
    const std::string& name = image_.imports[number].name;
    Declared& declared = imports_[number];
    // Two versions of a symbol become one.
    if (const auto [earlier, is_new] = by_name.try_emplace(name, &declared); !is_new) {
      declared = *earlier->second;
      continue;
    }
    if (type != nullptr && (type->is(TypeKind::function) || type->is_scalar())) declared.type = type;
    const std::optional<LinkedName> linked = claim(name, declared.type);
    if (!linked) limitations_.push_back("the import " + in_quotes(name) + " cannot be named, and is left unbound");
    static_cast<LinkedName&>(declared) = linked ? *linked : LinkedName{identifiers_.take("unbound_" + name)};
    declared.is_static = !linked;
  }
}

void Globals::name_data() {
  for (const Blob& blob : contents_.data.blobs())
    blobs_.push_back({blob, "", blob.range.start - blob.range.start.value % blob.alignment});
  for (const CodeIndex::Symbol& symbol : index_.symbols()) {
    const AddressRange range{symbol.address, symbol.address + std::max<uint64_t>(symbol.size, 1)};
    if (contents_.is_in_place || !is_exported_data(image_, symbol) || !holds(range) ||
        contents_.data.object_at(symbol.address, false).kind != Kind::data)
      continue;
    if (const auto name = claim(linker_name(index_, symbol), nullptr))
      exports_.emplace(range.start, Export{*name, range});
  }
}

const Globals::NamedBlob* Globals::blob_at(Address address) const {
  const auto after = std::ranges::upper_bound(blobs_, address, {}, [](const Blob& blob) { return blob.range.start; });
  return after != blobs_.begin() && after[-1].range.contains(address) ? &after[-1] : nullptr;
}

bool Globals::holds(AddressRange range) const {
  const NamedBlob* blob = blob_at(range.start);
  return contents_.is_in_place || (blob != nullptr && range.end <= blob->range.end);
}

const Globals::Export* Globals::export_at(Address address) const {
  auto found = exports_.upper_bound(address);
  return found != exports_.begin() && (--found)->second.range.contains(address) ? &found->second : nullptr;
}

Text Globals::constant(const Pointee& pointee) const {
  const Address address = pointee.address;
  switch (pointee.kind) {
    case Kind::number:
      return {"(char*)" + hex(address), Precedence::prefix};
    case Kind::chosen:
      return {"0"};
    case Kind::function:
      return {functions_.contains(address) ? function(address).identifier : "0"};
    case Kind::import:
      return offset_from("(char*)&" + import(pointee.import).identifier, pointee.offset);
    case Kind::data:
      break;
  }
  if (const Export* exported = export_at(address))
    return offset_from(exported->identifier, static_cast<int64_t>(address - exported->range.start));
  const NamedBlob& blob = *blob_at(contents_.data.home_of(address));
  return offset_from("(char*)&" + blob.name, static_cast<int64_t>(address - blob.origin));
}

Text Globals::address(const Pointee& object, Address user) {
  if (contents_.is_in_place)
    return offset_from(std::string(image_symbol), static_cast<int64_t>(object.address - image_.base));
  if (object.kind != Kind::data) return constant(object);
  // Another file's definition may replace an export, and then the end of it is no longer the start of the next.
  const Export* before = export_at(object.address - 1);
  if (const auto* function = index_.function_at(user); function && before && before->range.end == object.address) {
    const auto refers_to = [&](Address target) {
      return std::ranges::count(index_.edges(*function), target, &CodeIndex::Edge::to) != 0;
    };
    if (refers_to(before->range.start) && !refers_to(object.address) && contents_.data.is_reached(object.address))
      return offset_from(before->identifier, static_cast<int64_t>(before->range.size()));
  }
  if (export_at(object.address) != nullptr) return constant(object);
  const auto [named, is_new] = named_addresses_.try_emplace(object.address);
  if (is_new) named->second = identifiers_.take(fmt::format("g_{:x}", object.address.value));
  return {named->second};
}

uint64_t Globals::thread_pointer_offset() const {
  const ThreadData& data = image_.thread_data.value();
  const auto aligned = [&](uint64_t distance) {
    return (distance + data.alignment - 1) / data.alignment * data.alignment;
  };
  switch (image_.architecture) {
    case Architecture::aarch64:
    case Architecture::arm:
      return -aligned(2 * image_.data_model.pointer_size);
    case Architecture::mips:
      return 0x7000;
    case Architecture::riscv32:
    case Architecture::riscv64:
      return 0;
    default:
      return aligned(data.size);
  }
}

std::string Globals::thread_pointer(Helpers& helpers) const {
  const bool is_x86 = image_.architecture == Architecture::x86 || image_.architecture == Architecture::x86_64;
  std::string body = "return __builtin_thread_pointer();";
  if (contents_.has_thread_data) {
    // On x86 its first word points to itself.
    body = fmt::format("void *p = {}; {}return p;",
                       offset_from("(char*)&" + thread_data_, static_cast<int64_t>(thread_pointer_offset())).text,
                       is_x86 ? "*(void**)p = p; " : "");
  } else if (is_x86) {
    const bool is_wide = image_.architecture == Architecture::x86_64;
    const char* place = image_.format == Format::pe ? (is_wide ? "gs:0x30" : "fs:0x18") : (is_wide ? "fs:0" : "gs:0");
    body = fmt::format(R"(void *p; __asm__("mov %%{}, %0" : "=r"(p)); return p;)", place);
  }
  return helpers.define("thread_pointer", "void *@(void) { " + body + " }") + "()";
}

std::string Globals::attributes_of(Address entry) const {
  const Declared& declared = function(entry);
  const auto found = loader_attributes_.find(entry);
  std::string text = found == loader_attributes_.end() || contents_.startup.contains(entry) ? "" : found->second;
  // Which of its names was asked for is not known here, and a driver may define the others.
  if (contents_.root != nullptr && !declared.aliases.empty() && image_.format == Format::elf)
    text += "__attribute__((weak)) ";
  return declared.is_static ? "static " + text : text;
}

std::string Globals::declarations(const TypeSpelling& types) const {
  std::string text = contents_.is_in_place ? fmt::format("extern char {}[];\n", image_symbol) : "";
  std::set<std::string_view> declared;
  for (const auto& [number, import] : imports_) {
    if (!declared.insert(import.identifier).second) continue;
    text += fmt::format(
        "extern {}{}{};\n",
        (image_.imports[number].is_weak || import.is_static) && !contents_.is_in_place ? "__attribute__((weak)) " : "",
        import.type == nullptr ? "char " + import.identifier + "[]" : types.declaration(import.type, import.identifier),
        import.label_text());
  }
  for (const auto& [entry, function] : functions_) {
    text +=
        attributes_of(entry) + types.declaration(function.type, function.identifier) + function.label_text() + ";\n";
    if (image_.format == Format::mach_o) continue;
    for (const LinkedName& alias : function.aliases) {
      text += fmt::format("{}{}{} __attribute__((alias({})));\n", contents_.root == nullptr ? "" : attributes_of(entry),
                          types.declaration(function.type, alias.identifier), alias.label_text(),
                          string_literal(function.label.empty() ? function.identifier : function.label, false));
    }
  }
  return text;
}

std::string Globals::blob_definition(const std::string& name, const std::string& storage, const Blob& blob,
                                     AddressRange filled, std::string& declarations) const {
  const BlobText text = blob_text(image_, blob.range, filled, contents_.data.slots(),
                                  [this](const Pointee& pointee) { return constant(pointee).text; });
  const std::string heading =
      fmt::format("{} struct {} {} __attribute__((used, aligned({})))", storage, name, name, blob.alignment);
  declarations += fmt::format("struct PACKED {} {{{}}};\n", name, text.members);
  // Only thread-local data cannot be declared ahead, and no other data points to it.
  const bool is_declared_ahead = storage == "static";
  if (is_declared_ahead) declarations += heading + ";\n";
  if (text.initializer.empty()) return is_declared_ahead ? "" : heading + ";\n";
  return fmt::format("{} = {{{}}};\n", heading, text.initializer);
}

std::string Globals::data() const {
  std::string declarations;
  std::string definitions;
  for (const NamedBlob& blob : blobs_) {
    definitions +=
        blob_definition(blob.name, "static", {{blob.origin, blob.range.end}, blob.alignment}, blob.range, declarations);
  }
  if (contents_.has_thread_data) {
    const ThreadData& data = image_.thread_data.value();
    const Blob whole{{data.initial.start, data.initial.start + data.size + data.alignment + control_block_size},
                     std::max<uint64_t>(data.alignment, 16)};
    definitions += blob_definition(thread_data_, "static __thread", whole, data.initial, declarations);
  }
  for (const auto& [address, exported] : exports_) {
    const NamedBlob& blob = *blob_at(address);
    declarations +=
        fmt::format("extern char {}[]{};\nEXPORT({}, \"{} + {}\", {});\n", exported.identifier, exported.label_text(),
                    string_literal(exported.label.empty() ? exported.identifier : exported.label, false), blob.name,
                    address - blob.origin, exported.range.size());
  }
  for (const auto& [address, name] : named_addresses_) {
    const std::optional<std::string> symbol = name_at(index_, address);
    definitions += fmt::format("static char *const {} = {};{}\n", name, constant({Kind::data, address}).text,
                               symbol ? "  // " + string_literal(shortened(*symbol, 100), false) : "");
  }
  std::string bindings;
  for (const auto& [slot, pointee] : contents_.data.slots()) {
    const NamedBlob* blob =
        pointee.kind == Kind::chosen && functions_.contains(pointee.address) ? blob_at(slot) : nullptr;
    if (blob == nullptr) continue;
    bindings += fmt::format("  *(void**)((char*)&{} + {}) = ((void*(*)(u64, void*))(void*){})(0, 0);\n", blob->name,
                            slot - blob->origin, function(pointee.address).identifier);
  }
  if (!bindings.empty()) {
    definitions += fmt::format("__attribute__((constructor({}))) static void {}(void) {{\n{}}}\n", first_priority,
                               binder_, bindings);
  }
  return declarations + definitions;
}

}  // namespace rea::native::c
