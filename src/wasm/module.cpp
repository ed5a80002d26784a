#include "wasm/module.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/text.h"
#include "native/load/damage.h"
#include "wasm/instruction.h"

namespace rea::wasm {
namespace {

using native::attempt;

// Engines take 1,000 parameters or results, and 10,000 fields.
constexpr uint32_t most_parameters = 1000, most_fields = 10'000;

constexpr auto module_sections = std::to_array<std::string_view>(
    {"custom section", "type section", "import section", "function section", "table section", "memory section",
     "global section", "export section", "start section", "element section", "code section", "data section",
     "data count section", "tag section"});
constexpr uint8_t data_count_section = 12, tag_section = 13;

std::string list_text(std::span<const ValueType> types) {
  std::string text;
  for (const ValueType type : types) text.append(text.empty() ? "" : ", ").append(type_name(type));
  return '(' + text + ')';
}

Limits read_limits(ByteReader& reader) {
  const uint8_t flags = reader.u8();
  if (flags > 7) reader.fail(fmt::format("limits have the unknown flags {:#x}", flags));
  Limits limits{.least = reader.uleb128(), .is_shared = (flags & 2) != 0, .is_64_bit = (flags & 4) != 0};
  if ((flags & 1) != 0) limits.most = reader.uleb128();
  return limits;
}

std::vector<ValueType> read_types(ByteReader& reader, bool are_fields) {
  const uint32_t count = read_count(reader), most = are_fields ? most_fields : most_parameters;
  if (count > most) reader.fail(fmt::format("a type has {} members, and the limit is {}", count, most));
  std::vector<ValueType> types(count);
  for (ValueType& type : types) {
    type = read_value_type(reader);
    if (are_fields) reader.u8();
  }
  return types;
}

Constant combined(Code code, const Constant& left, const Constant& right) {
  if (!left.number || !right.number) return {};
  if ((code == Code::i32_add || code == Code::i64_add) && !(left.base && right.base))
    return {*left.number + *right.number, left.base ? left.base : right.base};
  if ((code == Code::i32_sub || code == Code::i64_sub) && !right.base) return {*left.number - *right.number, left.base};
  if ((code == Code::i32_mul || code == Code::i64_mul) && !left.base && !right.base)
    return {*left.number * *right.number};
  return {};
}

// Reads the items of one section into the module.
class SectionReader {
 public:
  SectionReader(Module& module, const Section& section)
      : module_(module),
        id_(section.id),
        reader_(module.reader(section.offset, section.offset + section.content.size(), module_sections[section.id])),
        next_body_(module.functions.size() -
                   std::ranges::count_if(module.functions, [](const Function& each) { return !each.import; })) {}

  void read() {
    if (id_ == data_count_section) return;
    if (id_ == Section::start) return void(module_.start = read_index(reader_));
    for (uint32_t left = read_index(reader_); left > 0; --left) read_item();
    if (!reader_.at_end()) reader_.fail(counted(reader_.remaining(), "byte") + " after its last item");
  }

 private:
  uint32_t offset() const { return reader_.offset(); }

  void read_item() {
    switch (id_) {
      case Section::type:
        return read_type_group();
      case Section::import:
        return read_import();
      case Section::function:
        return void(read_entity(Space::function, {}));
      case Section::table:
        return read_table();
      case Section::memory:
        return void(read_entity(Space::memory, {}));
      case Section::global:
        return read_global();
      case Section::export_:
        return read_export();
      case Section::element:
        return read_elements();
      case Section::code:
        return read_body();
      case Section::data:
        return read_data();
      default:
        return void(read_entity(Space::tag, {}));
    }
  }

  void read_type_group() {
    constexpr uint8_t recursive = 0x4e;
    if (peek(reader_) != recursive) return read_type();
    reader_.u8();
    for (uint32_t left = read_count(reader_); left > 0; --left) read_type();
  }

  void read_type() {
    constexpr uint8_t subtype = 0x50, final_subtype = 0x4f, function = 0x60, structure = 0x5f, array = 0x5e;
    DefinedType type;
    uint8_t form = reader_.u8();
    if (form == subtype || form == final_subtype) {
      for (uint32_t left = read_count(reader_); left > 0; --left, type.has_supertype = true) read_index(reader_);
      form = reader_.u8();
    }
    if (form == function) {
      type.is_function = true;
      type.parameters = read_types(reader_, false);
      type.results = read_types(reader_, false);
      type.text = list_text(type.parameters);
      if (!type.results.empty())
        type.text += " -> " + (type.results.size() == 1 ? type_name(type.results[0]) : list_text(type.results));
    } else if (form == structure) {
      type.parameters = read_types(reader_, true);
      type.text = "struct " + list_text(type.parameters);
    } else if (form == array) {
      type.text = "array " + type_name(read_value_type(reader_));
      reader_.u8();
    } else {
      reader_.fail(fmt::format("{:#x} is no form of type", form));
    }
    type.first_equal = first_types_.try_emplace(type.text, module_.types.size()).first->second;
    module_.types.push_back(std::move(type));
  }

  Space read_space() {
    const uint8_t kind = reader_.u8();
    if (kind > std::to_underlying(Space::tag)) reader_.fail(fmt::format("{} is no kind of import or export", kind));
    return Space{kind};
  }

  // Gives its index.
  uint32_t read_entity(Space space, const Entity& entity) {
    const auto add = [](auto& list, auto item) {
      list.push_back(item);
      return static_cast<uint32_t>(list.size() - 1);
    };
    switch (space) {
      case Space::function:
        return add(module_.functions, Function{entity, read_index(reader_)});
      case Space::table:
        return add(module_.tables, Table{entity, read_value_type(reader_), read_limits(reader_)});
      case Space::memory:
        return add(module_.memories, Memory{entity, read_limits(reader_)});
      case Space::global:
        return add(module_.globals, Global{entity, read_value_type(reader_), (reader_.u8() & 1) != 0});
      case Space::tag:
        break;
    }
    reader_.u8();
    return add(module_.tags, Tag{entity, read_index(reader_)});
  }

  void read_import() {
    Link import{offset(), read_name(reader_), read_name(reader_), read_space()};
    import.index = read_entity(import.space, {.import = module_.imports.size()});
    module_.imports.push_back(import);
    if (import.space == Space::global && import.name == "__memory_base") module_.memory_base = import.index;
    if (import.space == Space::global && import.name == "__table_base") module_.table_base = import.index;
  }

  void read_export() {
    const Link link{offset(), {}, read_name(reader_), read_space(), read_index(reader_)};
    const auto mark = [&](auto& list) { return link.index < list.size() && (list[link.index].is_exported = true); };
    const bool exists = link.space == Space::function ? mark(module_.functions)
                        : link.space == Space::table  ? mark(module_.tables)
                        : link.space == Space::memory ? mark(module_.memories)
                        : link.space == Space::global ? mark(module_.globals)
                                                      : mark(module_.tags);
    if (exists) return module_.exports.push_back(link);
    native::add_gap(module_.gaps, fmt::format("the export {} is of item {}, which the module does not have",
                                              in_quotes(shortened(link.name, 80)), link.index));
  }

  void read_table() {
    constexpr uint8_t with_initializer = 0x40;
    const bool has_initializer = peek(reader_) == with_initializer;
    if (has_initializer) reader_.take(2);
    module_.tables[read_entity(Space::table, {})].has_initializer = has_initializer;
    if (has_initializer) read_constant();
  }

  void read_global() {
    const uint32_t index = read_entity(Space::global, {});
    module_.globals[index].initial = read_constant();
  }

  Constant value_of_global(uint64_t index) const {
    if (index >= module_.globals.size()) return {};
    return module_.globals[index].import ? Constant{0, index} : module_.globals[index].initial;
  }

  Constant read_constant() {
    std::vector<Constant> stack;
    for (Instruction step = read_instruction(reader_); !step.is(Code::end); step = read_instruction(reader_)) {
      Constant value;
      if (step.is(Code::ref_func)) {
        value.function = step.first;
        module_.elements.push_back({step.offset, static_cast<uint32_t>(step.first)});
      } else if (step.is(Code::global_get)) {
        value = value_of_global(step.first);
      } else if (step.code() >= Code::i32_const && step.code() <= Code::f64_const) {
        value.number = step.first;
      } else if (step.opcode->pops == 2 && stack.size() >= 2) {
        value = combined(step.code(), stack.end()[-2], stack.back());
        stack.resize(stack.size() - 2);
      }
      if (value.number && step.opcode->result == 'i') *value.number &= UINT32_MAX;
      stack.push_back(value);
    }
    return stack.empty() ? Constant() : stack.back();
  }

  // Where a segment starts. The first imported global that one is counted from is taken as the base.
  std::optional<uint64_t> read_start(std::optional<uint32_t>& base) {
    const Constant start = read_constant();
    if (!base) base = start.base;
    return !start.base || start.base == base ? start.number : std::nullopt;
  }

  void read_elements() {
    const uint32_t flags = read_index(reader_);
    if (flags > 7) reader_.fail(fmt::format("a segment has the unknown flags {:#x}", flags));
    const bool is_active = (flags & 1) == 0, has_expressions = (flags & 4) != 0;
    const uint32_t table = is_active && (flags & 2) != 0 ? read_index(reader_) : 0;
    std::optional<uint64_t> slot = is_active ? read_start(module_.table_base) : std::nullopt;
    if ((flags & 3) != 0) has_expressions ? void(read_value_type(reader_)) : void(reader_.u8());
    for (uint32_t left = read_count(reader_); left > 0; --left) {
      const size_t before = module_.elements.size();
      if (has_expressions) {
        const std::optional<uint32_t> function = read_constant().function;
        module_.elements.resize(before);
        if (function) module_.elements.push_back({offset() - 1, *function, table, slot, is_active});
      } else {
        module_.elements.push_back({offset(), read_index(reader_), table, slot, is_active});
      }
      if (slot) ++*slot;
    }
  }

  void read_body() {
    const uint32_t size = read_index(reader_);
    if (next_body_ == module_.functions.size()) module_.functions.emplace_back();
    Function& function = module_.functions[next_body_++];
    function.start = offset();
    function.end = offset() + std::min<uint64_t>(size, reader_.remaining());
    reader_.take(size);
  }

  void read_data() {
    const uint32_t flags = read_index(reader_);
    if (flags > 2) reader_.fail(fmt::format("a segment has the unknown flags {:#x}", flags));
    DataSegment segment{.is_passive = flags == 1};
    const bool is_in_first_memory = flags != 2 || read_index(reader_) == 0;
    if (!segment.is_passive && is_in_first_memory) segment.address = read_start(module_.memory_base);
    if (!is_in_first_memory) read_constant();
    const uint32_t size = read_index(reader_);
    segment.offset = offset();
    segment.bytes = module_.file.subspan(offset(), std::min<uint64_t>(size, reader_.remaining()));
    module_.data.push_back(segment);
    reader_.take(size);
  }

  Module& module_;
  uint8_t id_;
  ByteReader reader_;
  size_t next_body_;
  std::unordered_map<std::string, uint32_t> first_types_;
};

void list_sections(ByteReader& reader, Module& module) {
  constexpr size_t most_sections = 100'000;
  while (!reader.at_end()) {
    if (module.sections.size() == most_sections) reader.fail(fmt::format("more than {} sections", most_sections));
    Section section{.id = reader.u8()};
    const uint32_t size = read_index(reader);
    section.offset = reader.offset();
    section.content = reader.take(std::min<uint64_t>(size, reader.remaining()));
    if (section.id >= module_sections.size())
      reader.seek(section.offset).fail(fmt::format("{} is no kind of section", section.id));
    section.name = module_sections[section.id].substr(0, module_sections[section.id].rfind(' '));
    if (section.id == Section::custom) {
      ByteReader content = module.reader(section.offset, reader.offset(), module_sections[Section::custom]);
      attempt(module.gaps, [&] { section.name = read_name(content); });
    }
    module.sections.push_back(section);
    if (section.content.size() < size) {
      native::add_gap(module.gaps, fmt::format("the file ends {} short of the end of the section {}",
                                               counted(size - section.content.size(), "byte"),
                                               in_quotes(shortened(section.name, 80))));
    }
  }
}

void read_sections(Module& module) {
  // Each needs only those before it, whatever their order in the file.
  for (const uint8_t id : std::to_array<uint8_t>({Section::type, Section::import, Section::function, Section::table,
                                                  Section::memory, tag_section, Section::global, Section::export_,
                                                  Section::start, Section::element, Section::code, Section::data})) {
    const auto section = std::ranges::find(module.sections, id, &Section::id);
    if (section == module.sections.end()) continue;
    if (std::ranges::count(module.sections, id, &Section::id) > 1)
      native::add_gap(module.gaps, fmt::format("only the first {} is read", module_sections[id]));
    if (!attempt(module.gaps, [&] { SectionReader(module, *section).read(); }) && id == Section::import)
      native::add_gap(module.gaps, "without all the imports, calls and names may be given to the wrong functions");
  }
  const auto missing =
      std::ranges::count_if(module.functions, [](const Function& each) { return !each.import && !each.has_body(); });
  if (missing != 0) native::add_gap(module.gaps, "there is no body for " + counted(missing, "function"));
}

}  // namespace

const DefinedType* Module::function_type(uint64_t type) const {
  return type < types.size() && types[type].is_function ? &types[type] : nullptr;
}

const DefinedType* Module::type_of_function(uint64_t function) const {
  return function < functions.size() ? function_type(functions[function].type.value_or(UINT32_MAX)) : nullptr;
}

const DefinedType* Module::type_of_tag(uint64_t tag) const {
  return tag < tags.size() ? function_type(tags[tag].type) : nullptr;
}

const Section* Module::custom_section(std::string_view wanted) const {
  const auto found = std::ranges::find_if(
      sections, [&](const Section& section) { return section.id == Section::custom && section.name == wanted; });
  return found != sections.end() ? &*found : nullptr;
}

ByteReader Module::reader(uint64_t start, uint64_t end, std::string_view structure) const {
  return ByteReader(file.first(end), structure).seek(start);
}

Module read_module(Bytes file) {
  ByteReader reader(file, "WebAssembly file");
  if (!is_wasm(file)) reader.fail("it does not start with \\0asm");
  if (file.size() > INT32_MAX) reader.fail("it is larger than 2 GiB");
  const uint32_t version = reader.seek(4).u32();
  if (version != 1) reader.seek(4).fail(fmt::format("version {:#x} is not that of a core module", version));
  Module module{.file = file};
  attempt(module.gaps, [&] { list_sections(reader, module); });
  read_sections(module);
  for (const Section& section : module.sections) {
    if (section.id == Section::custom) attempt(module.gaps, [&] { read_custom_section(section, module); });
  }
  return module;
}

}  // namespace rea::wasm
