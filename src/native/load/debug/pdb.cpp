// A PDB is a small file system of numbered streams, which hold CodeView records. It is read here rather than by
// LLVM, whose reader allocates by the counts that a file claims.

#include <fmt/core.h>

#include <functional>

#include "native/load/debug/code_view.h"
#include "native/load/debug/debug_info.h"
#include "native/load/pe/tables.h"

namespace rea::native {
namespace {

enum Stream : uint8_t { identity_stream = 1, type_stream = 2, module_list_stream = 3 };

enum SymbolRecord : uint16_t {
  s_end = 0x0006,
  s_block32 = 0x1103,
  s_udt = 0x1108,
  s_bprel32 = 0x110b,
  s_ldata32 = 0x110c,
  s_gdata32 = 0x110d,
  s_pub32 = 0x110e,
  s_lproc32 = 0x110f,
  s_gproc32 = 0x1110,
  s_regrel32 = 0x1111,
  s_sepcode = 0x1132,
  s_local = 0x113e,
  s_lproc32_id = 0x1146,
  s_gproc32_id = 0x1147,
  s_inlinesite = 0x114d,
};

class Streams {
 public:
  explicit Streams(Bytes file) : file_(file), allowance_(file, "PDB streams") {
    ByteReader header(file, "PDB header");
    block_size_ = header.seek(32).u32();
    if (block_size_ < 512 || !std::has_single_bit(block_size_))
      header.fail(fmt::format("the block size is {}", block_size_));
    const uint32_t directory_size = header.seek(44).u32();
    const uint64_t list_block = header.seek(52).u32();
    directory_ = gather(clipped(file, list_block * block_size_), directory_size);

    ByteReader directory(directory_, "PDB directory");
    const uint64_t count = directory.u32();
    ByteReader sizes(directory.take(4 * count), "PDB directory");
    while (!sizes.at_end()) {
      const uint32_t stated = sizes.u32();
      const uint64_t size = stated == UINT32_MAX ? 0 : stated;
      streams_.emplace_back(directory.take(4 * ((size + block_size_ - 1) / block_size_)), size);
    }
  }

  // Empty if there is no such stream.
  std::vector<uint8_t> read(size_t index) {
    return index < streams_.size() ? gather(streams_[index].first, streams_[index].second) : std::vector<uint8_t>();
  }

 private:
  std::vector<uint8_t> gather(Bytes block_list, uint64_t size) {
    if (size > file_.size()) throw damaged(fmt::format("a PDB stream claims {} bytes, more than the file has", size));
    allowance_.spend(size);
    std::vector<uint8_t> bytes;
    for (ByteReader blocks(block_list, "PDB block list"); bytes.size() < size;) {
      const Bytes block = ByteReader(file_, "PDB block")
                              .seek(blocks.u32() * block_size_)
                              .take(std::min(block_size_, size - bytes.size()));
      bytes.insert(bytes.end(), block.begin(), block.end());
    }
    return bytes;
  }

  Bytes file_;
  Allowance allowance_;
  uint64_t block_size_ = 0;
  std::vector<uint8_t> directory_;
  std::vector<std::pair<Bytes, uint64_t>> streams_;  // the list of blocks, and the size
};

// Of the built-in integer types, which is what an enum rests on.
std::optional<uint64_t> integer_size(uint32_t index) {
  const DebugType type = built_in_type(index);
  const bool is_integer = type.kind == DebugType::Kind::integer || type.kind == DebugType::Kind::boolean;
  return is_integer ? std::optional(type.size) : std::nullopt;
}

// Nothing for a record of another kind, a declaration, or a type with no name.
std::optional<TypeFacts> named_type(uint16_t kind, ByteReader fields) {
  if (kind < lf_class || kind > lf_enum || (fields.seek(4).u16() & is_declaration) != 0) return std::nullopt;
  TypeFacts type{.kind = kind == lf_class       ? "class"
                         : kind == lf_structure ? "struct"
                         : kind == lf_union     ? "union"
                                                : "enum"};
  if (kind == lf_enum) {
    type.size = integer_size(fields.u32());
    fields.u32();  // the enumerators
  } else {
    type.size = numeric_leaf(fields.seek(kind == lf_union ? 10 : 18));
  }
  type.name = fields.c_string();
  return is_unnamed(type.name) ? std::nullopt : std::optional(type);
}

class Pdb final : public DebugSource {
 public:
  Pdb(const Image& image, Bytes file)
      : image_(image), program_(image.file), streams_(file), module_list_(streams_.read(module_list_stream)) {}

  // The age in the identity stream goes up when a tool edits the PDB. The one in the module list is the link's.
  std::string id() {
    const std::vector<uint8_t> identity = streams_.read(identity_stream);
    return pe::pdb_id(ByteReader(identity, "PDB identity").seek(12).take(16), module_header().seek(8).u32());
  }

  void add_code_ranges(CodeTables& tables) override {
    for_each_module_record([&](uint16_t kind, ByteReader fields) {
      if (const auto procedure = procedure_in(kind, fields))
        tables.ranges.push_back({range_of(procedure->address, procedure->size)});
      if (kind != s_sepcode) return;
      const uint32_t size = fields.seek(10).u32();
      const uint32_t offset = fields.seek(18).u32();
      const uint32_t parent_offset = fields.u32();
      const auto start = address_of(fields.u16(), offset);
      if (start && image_.is_executable(*start))
        tables.ranges.push_back({range_of(*start, size), true, address_of(fields.u16(), parent_offset)});
    });
  }

  void add_symbols(Names& names) override {
    const RecordVisitor add = [&](uint16_t kind, ByteReader fields) {
      auto symbol = kind == s_pub32 || kind == s_gdata32 || kind == s_ldata32 ? public_or_data_in(kind, fields)
                                                                              : procedure_in(kind, fields);
      if (symbol && !symbol->name.empty()) names.symbols.push_back(std::move(*symbol));
    };
    attempt(names.gaps, [&] { for_each_module_record(add); });
    for_each_global_record(add);
  }

  void add_types(std::vector<TypeFacts>& types) override {
    const std::vector<uint8_t> stream = streams_.read(type_stream);
    ByteReader header(stream, "PDB types");
    const uint32_t header_size = header.seek(4).u32();
    uint32_t index = header.u32();
    std::map<uint32_t, TypeFacts> by_index;
    for_each_record(clipped(stream, header_size, header.seek(16).u32()), [&](uint16_t kind, ByteReader fields) {
      if (const auto type = named_type(kind, fields)) {
        by_index.emplace(index, *type);
        types.emplace_back(*type).id = index;
      }
      ++index;
    });
    for_each_global_record([&](uint16_t kind, ByteReader fields) {
      if (kind != s_udt) return;
      const uint32_t aliased = fields.u32();
      const std::string_view name = fields.c_string();
      // Each struct has a record of this kind too, under its own name.
      const auto type = by_index.find(aliased);
      if (type != by_index.end() && type->second.name == name) return;
      types.push_back(
          {std::string(name), "typedef", type != by_index.end() ? type->second.size : integer_size(aliased), aliased});
    });
  }

  std::optional<DebugFunction> function_at(Address entry) override {
    if (!std::exchange(has_procedures_, true)) list_procedures();
    const auto found = procedures_.find(entry);
    if (found == procedures_.end() || found->second.may_be_changed) return std::nullopt;
    const std::vector<std::string>& names = found->second.variables;
    DebugType signature = type(found->second.type);
    // Parameters come first, but one that has no name, or that the compiler took from a static function, has no record.
    if (names.size() >= signature.members.size()) {
      for (size_t index = 0; index < signature.members.size(); ++index) signature.members[index].name = names[index];
    } else if (found->second.is_static) {
      return std::nullopt;
    }
    return DebugFunction{std::move(signature)};
  }

  void add_globals(std::vector<DebugVariable>& globals) override {
    const RecordVisitor add = [&](uint16_t kind, ByteReader fields) {
      if (kind != s_gdata32 && kind != s_ldata32) return;
      if (auto symbol = public_or_data_in(kind, fields))
        globals.push_back({std::move(symbol->name), fields.u32(), static_cast<int64_t>(symbol->address.value)});
    };
    for_each_global_record(add);
    for_each_module_record(add);
  }

  DebugType type(DebugTypeId id) override {
    if (!types_) types_.emplace(streams_.read(type_stream), image_.data_model.pointer_size);
    return types_->type(id);
  }

 private:
  struct Procedure {
    uint32_t type = 0;
    bool is_static = false;
    bool may_be_changed = false;
    std::vector<std::string> variables;
  };

  void list_procedures() {
    Procedure* open = nullptr;
    for_each_module_record([&](uint16_t kind, ByteReader fields) {
      if (const auto symbol = procedure_in(kind, fields)) {
        open = add_procedure(symbol->address, kind, fields);
      } else if (kind == s_end || kind == s_block32 || kind == s_inlinesite) {
        open = nullptr;
      } else if (open != nullptr && kind == s_local) {
        constexpr uint16_t is_parameter = 1;
        constexpr uint16_t is_optimised_out = 0x100;
        const uint16_t flags = fields.seek(6).u16();
        if ((flags & is_parameter) == 0) return;
        open->may_be_changed |= open->is_static && (flags & is_optimised_out) != 0;
        open->variables.emplace_back(fields.c_string());
      } else if (open != nullptr && (kind == s_regrel32 || kind == s_bprel32)) {
        open->variables.emplace_back(fields.seek(kind == s_regrel32 ? 12 : 10).c_string());
      }
    });
  }

  // Null if the linker folded it into another.
  Procedure* add_procedure(Address address, uint16_t kind, ByteReader fields) {
    constexpr uint8_t has_custom_convention = 0x20;
    constexpr uint8_t is_optimised = 0x80;
    Procedure procedure{.type = fields.seek(26).u32(), .is_static = kind == s_lproc32};
    const uint8_t flags = fields.seek(36).u8();
    const bool may_use_registers =
        procedure.is_static && image_.architecture == Architecture::x86 && (flags & is_optimised) != 0;
    // The other two kinds number their types in another stream, and linkers rewrite them.
    procedure.may_be_changed =
        (kind != s_lproc32 && kind != s_gproc32) || may_use_registers || (flags & has_custom_convention) != 0;
    const auto [listed, is_new] = procedures_.emplace(address, procedure);
    listed->second.may_be_changed |= listed->second.type != procedure.type;
    return is_new ? &listed->second : nullptr;
  }

  ByteReader module_header() const { return {module_list_, "PDB module list"}; }

  void for_each_global_record(const RecordVisitor& visit) {
    for_each_record(streams_.read(module_header().seek(20).u16()), visit);
  }

  void for_each_module_record(const RecordVisitor& visit) {
    constexpr size_t header_size = 64;
    constexpr size_t signature_size = 4;
    ByteReader modules(clipped(module_list_, header_size, module_header().seek(24).u32()), "PDB module list");
    while (!modules.at_end()) {
      ByteReader module(modules.take(header_size), "PDB module");
      const std::vector<uint8_t> stream = streams_.read(module.seek(34).u16());
      for_each_record(clipped(clipped(stream, 0, module.u32()), signature_size), visit);
      modules.c_string();  // the names of the module and of its library
      modules.c_string();
      modules.take(-modules.offset() % 4);
    }
  }

  std::optional<Address> address_of(uint16_t section, uint32_t offset) const {
    if (section == 0 || section > program_.sections.size()) return std::nullopt;
    return program_.base + program_.sections[section - 1].rva + offset;
  }

  std::optional<SymbolFacts> procedure_in(uint16_t kind, ByteReader fields) const {
    if (kind != s_gproc32 && kind != s_lproc32 && kind != s_gproc32_id && kind != s_lproc32_id) return std::nullopt;
    const uint32_t size = fields.seek(14).u32();
    const uint32_t offset = fields.seek(30).u32();
    const auto address = address_of(fields.u16(), offset);
    if (!address || !image_.is_executable(*address)) return std::nullopt;
    fields.u8();  // flags
    return SymbolFacts{*address, size, std::string(fields.c_string()), {}, {}, SymbolKind::function, NameSource::pdb};
  }

  std::optional<SymbolFacts> public_or_data_in(uint16_t kind, ByteReader fields) const {
    constexpr uint32_t function_flag = 2;
    const bool is_function = (fields.u32() & function_flag) != 0 && kind == s_pub32;
    const uint32_t offset = fields.u32();
    const auto address = address_of(fields.u16(), offset);
    if (!address) return std::nullopt;
    SymbolFacts symbol{*address, 0, std::string(fields.c_string()), {}, {}, SymbolKind::data, NameSource::pdb};
    if (kind == s_pub32 && image_.is_executable(*address))
      symbol.kind = is_function ? SymbolKind::function : SymbolKind::label;
    if (kind == s_pub32 && image_.architecture == Architecture::x86) pe::undecorate(symbol);
    return symbol;
  }

  const Image& image_;
  pe::File program_;
  Streams streams_;
  std::vector<uint8_t> module_list_;
  std::optional<CodeViewTypes> types_;
  bool has_procedures_ = false;
  std::map<Address, Procedure> procedures_;
};

}  // namespace

bool is_pdb(Bytes file) { return as_text(file).starts_with("Microsoft C/C++ MSF 7.00"); }

std::unique_ptr<DebugSource> open_pdb(const Image& image, Bytes file) {
  if (image.format != Format::pe) return nullptr;
  auto pdb = std::make_unique<Pdb>(image, file);
  return pdb->id() == image.reader->build_id() ? std::move(pdb) : nullptr;
}

}  // namespace rea::native
