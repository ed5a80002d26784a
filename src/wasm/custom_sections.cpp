#include "base/text.h"
#include "native/load/damage.h"
#include "wasm/module.h"

namespace rea::wasm {
namespace {

template <class Item>
void read_name_map(ByteReader& reader, std::vector<Item>& items) {
  for (uint32_t left = read_index(reader); left > 0; --left) {
    const uint32_t index = read_index(reader);
    const std::string_view name = read_name(reader);
    if (index < items.size()) items[index].name = name;
  }
}

void find_local_names(ByteReader& reader, Module& module) {
  for (uint32_t left = read_index(reader); left > 0; --left) {
    const uint32_t function = read_index(reader);
    const uint64_t start = reader.offset();
    for (uint32_t locals = read_index(reader); locals > 0; --locals) {
      read_index(reader);
      read_name(reader);
    }
    if (function < module.functions.size())
      module.functions[function].local_names = module.file.subspan(start, reader.offset() - start);
  }
}

void read_names(uint8_t id, ByteReader& reader, Module& module) {
  enum Subsection : uint8_t { own, functions, locals, tables = 5, memories, globals, data = 9, tags = 11 };
  switch (id) {
    case own:
      return void(module.name = read_name(reader));
    case functions:
      return read_name_map(reader, module.functions);
    case locals:
      return find_local_names(reader, module);
    case tables:
      return read_name_map(reader, module.tables);
    case memories:
      return read_name_map(reader, module.memories);
    case globals:
      return read_name_map(reader, module.globals);
    case data:
      return read_name_map(reader, module.data);
    case tags:
      return read_name_map(reader, module.tags);
    default:
      return;
  }
}

void read_needed_libraries(uint8_t id, ByteReader& reader, Module& module) {
  constexpr uint8_t needed = 2;
  for (uint32_t left = id == needed ? read_index(reader) : 0; left > 0; --left)
    module.needed_libraries.push_back(valid_utf8(read_name(reader)));
}

// An object file has its names here. An undefined symbol has none of its own unless a flag says so.
void read_linking_symbols(uint8_t id, ByteReader& reader, Module& module) {
  enum Kind : uint8_t { function, data, global, section };
  constexpr uint8_t symbol_table = 8, undefined = 0x10, explicit_name = 0x40;
  for (uint32_t left = id == symbol_table ? read_index(reader) : 0; left > 0; --left) {
    const uint8_t kind = reader.u8();
    const uint32_t flags = read_index(reader);
    const bool is_defined = (flags & undefined) == 0;
    if (kind == data) {
      read_name(reader);
      for (int field = 0; is_defined && field < 3; ++field) reader.uleb128();
      continue;
    }
    const uint32_t index = read_index(reader);
    if (kind == section || (!is_defined && (flags & explicit_name) == 0)) continue;
    const std::string_view name = read_name(reader);
    if (kind == function && index < module.functions.size()) module.functions[index].name = name;
    if (kind == global && index < module.globals.size()) module.globals[index].name = name;
  }
}

void read_subsections(ByteReader& reader, Module& module, std::string_view structure,
                      void (*read)(uint8_t, ByteReader&, Module&)) {
  while (!reader.at_end()) {
    const uint8_t id = reader.u8();
    const uint32_t size = read_index(reader);
    ByteReader part =
        module.reader(reader.offset(), reader.offset() + std::min<uint64_t>(size, reader.remaining()), structure);
    native::attempt(module.gaps, [&] { read(id, part, module); });
    reader.take(size);
  }
}

void read_producers(ByteReader& reader, Module& module) {
  for (uint32_t fields = read_index(reader); fields > 0; --fields) {
    read_name(reader);
    for (uint32_t left = read_index(reader); left > 0; --left) {
      const std::string name(read_name(reader));
      module.producers.push_back(valid_utf8(trimmed(name + ' ' + std::string(read_name(reader)))));
    }
  }
}

void read_features(ByteReader& reader, Module& module) {
  for (uint32_t left = read_index(reader); left > 0; --left) {
    const bool is_used = reader.u8() != '-';
    const std::string_view feature = read_name(reader);
    if (is_used) module.features.push_back(valid_utf8(feature));
  }
}

}  // namespace

void read_custom_section(const Section& section, Module& module) {
  const std::string structure = shortened(escaped(section.name), 80) + " section";
  ByteReader reader = module.reader(section.offset, section.offset + section.content.size(), structure);
  read_name(reader);
  if (section.name == "name") read_subsections(reader, module, structure, read_names);
  if (section.name == "dylink.0") read_subsections(reader, module, structure, read_needed_libraries);
  if (section.name == "linking" && read_index(reader) == 2)
    read_subsections(reader, module, structure, read_linking_symbols);
  if (section.name == "producers") read_producers(reader, module);
  if (section.name == "target_features") read_features(reader, module);
  if (section.name == "build_id") module.build_id = hex_digits(as_bytes(read_name(reader)));
  if (section.name == "sourceMappingURL") module.source_map = valid_utf8(read_name(reader));
}

std::map<uint32_t, std::string_view> local_names(const Function& function) {
  std::map<uint32_t, std::string_view> names;
  ByteReader reader(function.local_names, "name section");
  for (uint32_t left = reader.at_end() ? 0 : read_index(reader); left > 0; --left) {
    const uint32_t index = read_index(reader);
    names.emplace(index, read_name(reader));
  }
  return names;
}

}  // namespace rea::wasm
