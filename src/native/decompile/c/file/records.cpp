#include "native/decompile/c/file/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/rounding.h"
#include "base/text.h"

namespace rea::native::c {

Records::Records(const Image& image, Identifiers& identifiers)
    : image_(image), identifiers_(identifiers), spelling_{[this](Type type) { return name_of(type); }, true} {}

std::optional<std::string> Records::name_of(Type type) {
  if (type->is(TypeKind::record)) return record_of(type).tag;
  if (type->is(TypeKind::boolean)) return "_Bool";
  if (type->is(TypeKind::integer) && type->is_signed && type->size == 1) return "i8";
  // Even a pointer to an array needs the size of its elements.
  if (type->is(TypeKind::array)) define(type);
  return basic_name(type);
}

// It stops at pointers, and so at every cycle.
std::string Records::shape_of(Type type) {
  if (type->is(TypeKind::pointer)) return "*";
  if (type->is(TypeKind::array)) return fmt::format("{}[{}]", shape_of(type->target), type->size);
  return name_of(type).value_or("()");
}

Records::Record& Records::record_of(Type type) {
  if (const auto known = by_type_.find(type); known != by_type_.end()) return *known->second;
  std::string shape = fmt::format("{} {}", in_quotes(type->name), type->size);
  for (const Member& member : type->members)
    shape += fmt::format(" {} {} {}", member.offset, shape_of(member.type), in_quotes(member.name));
  Record*& record = by_shape_[shape];
  if (record == nullptr) {
    record = &records_.emplace_back(Record{identifiers_.take(type->name.empty() ? "record" : type->name), type->size});
    for (const Member& member : type->members) {
      record->by_name.try_emplace(member.name, record->fields.size());
      record->fields.push_back({record->names.take(member.name), member.type, member.offset});
    }
    lay_out(*record);
  }
  return *(by_type_[type] = record);
}

uint64_t Records::size_of(Type type) const {
  if (type->is(TypeKind::array) && type->target->size != 0)
    return type->size / type->target->size * size_of(type->target);
  return type->is(TypeKind::floating) && type->size == 10 ? round_up(10, image_.data_model.pointer_size) : type->size;
}

uint64_t Records::alignment_of(Type type) {
  if (type->is(TypeKind::array)) return alignment_of(type->target);
  if (type->is(TypeKind::record)) return record_of(type).alignment;
  const bool is_narrow = image_.architecture == Architecture::x86 && (image_.format != Format::pe || type->size == 10);
  return std::clamp<uint64_t>(std::bit_ceil(type->size), 1, is_narrow ? 4 : 16);
}

void Records::lay_out(Record& record) {
  uint64_t end = 0;
  uint64_t alignment = 1;
  for (const Field& field : record.fields) {
    if (field.type->size == 0 || field.offset != round_up(end, alignment_of(field.type))) return;
    end = field.offset + size_of(field.type);
    alignment = std::max(alignment, alignment_of(field.type));
  }
  record.is_natural = round_up(end, alignment) == record.size;
  if (record.is_natural) record.alignment = alignment;
}

std::vector<std::string> Records::packed_members(std::span<const Field> fields, uint64_t size, Identifiers& names) {
  // Fields that overlap go into different layers of a union.
  struct Layer {
    uint64_t end = 0;
    std::vector<std::string> lines;
  };
  std::vector<Layer> layers(1);
  const auto pad = [&](Layer& layer, uint64_t until) {
    if (until > layer.end) layer.lines.push_back(fmt::format("char {}[{}];", names.take("gap"), until - layer.end));
  };
  uint64_t end = 0;
  for (const Field& field : fields) {
    auto layer = std::ranges::find_if(layers, [&](const Layer& next) { return next.end <= field.offset; });
    if (layer == layers.end()) layer = layers.emplace(layer);
    pad(*layer, field.offset);
    define(field.type);
    // Unlike an array of unknown length, one of no length may stand anywhere.
    const bool is_open = field.type->is(TypeKind::array) && field.type->size == 0;
    layer->lines.push_back(
        spelling_.declaration(is_open ? field.type->target : field.type, is_open ? field.name + "[0]" : field.name) +
        ';');
    layer->end = field.offset + size_of(field.type);
    end = std::max(end, layer->end);
  }
  if (end < size) pad(layers.front(), size);
  if (layers.size() == 1) return std::move(layers.front().lines);
  std::vector<std::string> lines{"union PACKED {"};
  for (const Layer& layer : layers) lines.push_back("  struct PACKED { " + joined(layer.lines, " ") + " };");
  lines.emplace_back("};");
  return lines;
}

void Records::define(Type type) {
  while (type->is(TypeKind::array)) type = type->target;
  if (!type->is(TypeKind::record)) return;
  Record& record = record_of(type);
  if (std::exchange(record.is_defined, true)) return;
  std::vector<std::string> lines;
  if (record.is_natural) {
    for (const Field& field : record.fields) {
      define(field.type);
      lines.push_back(spelling_.declaration(field.type, field.name) + ';');
    }
  } else {
    lines = packed_members(record.fields, record.size, record.names);
  }
  definitions_ += fmt::format("struct {}{} {{\n", record.is_natural ? "" : "PACKED ", record.tag);
  for (const std::string& line : lines) definitions_ += "  " + line + '\n';
  definitions_ += "};\n";
}

void Records::require(Type type) {
  if (type->is(TypeKind::pointer) && type->target->size != 0) type = type->target;
  define(type);
}

const Records::Field& Records::field(Type record, std::string_view name) {
  define(record);
  const Record& found = record_of(record);
  return found.fields[found.by_name.at(std::string(name))];
}

std::string Records::definitions() const {
  std::string text;
  for (const Record& record : records_) text += fmt::format("typedef struct {0} {0};\n", record.tag);
  return text + definitions_;
}

}  // namespace rea::native::c
