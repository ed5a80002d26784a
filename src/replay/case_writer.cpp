#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "domain/names.h"
#include "replay/case_text.h"

namespace rea::replay {
namespace {

using Kind = Memory::Kind;

std::string with_offset(const std::string& name, int64_t offset) {
  return offset == 0 ? name : name + (offset < 0 ? '-' : '+') + hex(static_cast<uint64_t>(std::abs(offset)));
}

bool is_plain_text(std::string_view bytes) {
  return !bytes.starts_with('{') && std::ranges::all_of(bytes, [](char byte) {
    return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t' || byte == '\r';
  });
}

// By offset, if that leaves out long runs of zeros.
Json sparse_hex(std::string_view bytes) {
  const std::string gap(8, '\0');
  if (!bytes.contains(gap)) return Json(hex_digits(as_bytes(bytes)));
  JsonObject parts;
  for (size_t start = 0, end = 0; (start = bytes.find_first_not_of('\0', end)) != std::string_view::npos;) {
    start -= start % 4;
    end = std::min(bytes.find(gap, bytes.find_first_not_of('\0', start)), bytes.size());
    parts[hex(start)] = hex_digits(as_bytes(bytes.substr(start, end - start)));
  }
  return parts;
}

class CaseWriter {
 public:
  CaseWriter(const Case& inputs, const World& world)
      : case_(inputs), world_(world), places_(world, inputs), is_written_(inputs.objects.size()) {}

  Json value(const Value& value, c::Type type) {
    if (value.object == Value::callback) return JsonObject{{"callback", true}};
    if (value.object == Value::number) {
      if (is_pointer(type) && world_.memory.is_in(Kind::image, value.bits) &&
          world_.subject.model.region_at(world_.in_file(value.bits)) != nullptr)
        return JsonObject{{"address", global_name(world_, value.bits)}};
      if (is_pointer(type) && value.bits == 0) return nullptr;
      // A string would be taken for the text that it points to.
      return is_pointer(type) ? Json(value.bits & ((uint64_t{1} << 53) - 1)) : number_json(value.bits, type);
    }
    const Object& object = case_.objects[value.object];
    JsonObject json{{"ref", places_.object_name(value.object)}};
    if (!is_written_[value.object]) {
      is_written_[value.object] = true;
      const bool is_text = is_pointer(type) && object.pointers.empty() && is_plain_text(object.bytes) &&
                           (is_character(type->target) || (object.bytes.size() > 1 && type->target->size == 0));
      if (is_text && value.bits == 0 && object.size <= least_object_window) return Json(object.bytes);
      json = content(object);
    }
    if (object.size > least_object_window && !json.contains("ref")) json["size"] = object.size;
    if (value.bits != 0) json["offset"] = static_cast<int64_t>(value.bits);
    return json;
  }

  JsonObject content(const Object& object, bool is_exact = false) {
    JsonObject json;
    const c::Type type = object.type;
    const bool is_only_pointer =
        is_exact && object.pointers.contains(0) && object.bytes.size() == world_.abi.word_size();
    const bool is_list = type != nullptr && type->is_scalar() && type->size <= 8 &&
                         (is_exact ? object.bytes.size() == type->size : type->size > 1) &&
                         !object.bytes.contains(std::string(64, '\0')) && object.pointers.empty();
    JsonArray list;
    for (uint64_t offset = 0; is_list && offset < object.bytes.size(); offset += type->size)
      list.push_back(number_json(object.get(offset, type->size, world_.words).bits, type));
    if (!list.empty()) {
      json[fmt::format("{}{}",
                       is_floating(type) ? 'f'
                       : type->is_signed ? 'i'
                                         : 'u',
                       8 * type->size)] = is_exact ? list[0] : list;
    } else if (!object.bytes.empty() && !is_only_pointer) {
      json["hex"] = is_exact ? Json(hex_digits(as_bytes(object.bytes))) : sparse_hex(object.bytes);
    }
    JsonObject pointers;
    for (const auto& [offset, target] : object.pointers) {
      const c::Type field = scalar_at(type, offset).type;
      pointers[hex(offset)] = value(target, is_pointer(field) ? field : &any_pointer_);
    }
    if (!pointers.empty()) json["pointers"] = std::move(pointers);
    return json;
  }

 private:
  const Case& case_;
  const World& world_;
  const Places places_;
  std::vector<bool> is_written_;
  const c::TypeNode any_pointer_{
      .kind = c::TypeKind::pointer, .size = world_.abi.word_size(), .target = c::void_type()};
};

}  // namespace

RunInputs case_inputs(const Case& inputs, c::Type function, const World& world) {
  CaseWriter writer(inputs, world);
  RunInputs written{std::vector<Json>()};
  for (size_t n = 0; n < inputs.arguments.size(); ++n)
    written.arguments->push_back(writer.value(inputs.arguments[n], function->members[n].type));
  if (!inputs.globals.empty()) written.globals.emplace();
  for (const auto& [address, global] : inputs.globals)
    (*written.globals)[global_name(world, address)] = writer.content(global, true);
  if (!inputs.call_results.empty()) written.call_results.emplace();
  for (const Value& result : inputs.call_results)
    written.call_results->push_back(writer.value(result, c::integer_type(8, true)));
  if (!inputs.call_outputs.empty()) written.call_outputs.emplace();
  for (const Value& output : inputs.call_outputs)
    written.call_outputs->push_back(
        output.object >= 0 ? writer.value(output, world.subject.types.pointer_to(c::void_type())) : Json());
  if (inputs.failing_allocation != 0) written.failing_allocation = inputs.failing_allocation;
  return written;
}

Json number_json(uint64_t bits, c::Type type) {
  if (is_floating(type)) {
    const double real = real_from(bits, type->size);
    // The shortest digits that are this float, and not the double nearest to it.
    const std::string digits = type->size == 4 ? fmt::format("{}", static_cast<float>(real)) : fmt::format("{}", real);
    return std::isfinite(real) && !(real == 0 && std::signbit(real)) ? Json(std::strtod(digits.c_str(), nullptr))
                                                                     : Json(digits);
  }
  const int64_t value = type->is_signed ? native::sign_extended(bits, 8 * type->size)
                                        : static_cast<int64_t>(native::truncated(bits, type->size));
  constexpr int64_t exact = int64_t{1} << 53;
  if (value < exact && value > (type->is_signed ? -exact : -1)) return value;
  return Json(type->is_signed && value < 0 ? '-' + hex(-static_cast<uint64_t>(value))
                                           : hex(static_cast<uint64_t>(value)));
}

Scalar global_scalar(const World& world, uint64_t address) {
  const auto global = world.subject.declared->global_containing(world.in_file(address));
  if (!global) return {address};
  const Scalar inner = scalar_at(global->type, world.in_file(address) - global->address);
  return {world.loaded(global->address) + inner.offset, inner.type};
}

std::string global_name(const World& world, uint64_t address) {
  const Address in_file = world.in_file(address);
  if (world.memory.is_in(Kind::devices, address)) return hex(address);
  return name_at(world.subject.index, in_file).value_or(fmt::format("g_{:x}", in_file.value));
}

Places::Places(const World& world, const Case& inputs) : world_(world), inputs_(inputs), names_(inputs.objects.size()) {
  for (size_t n = 0; const Value& value : inputs.arguments) add(value, fmt::format("arg{}", ++n));
  for (const auto& [address, global] : inputs.globals) {
    for (const auto& [offset, value] : global.pointers)
      add(value, fmt::format("{}[{}]", global_name(world, address), hex(offset)));
  }
  for (size_t n = 0; const Value& value : inputs.call_results) add(value, fmt::format("call{}", ++n));
  for (size_t n = 0; const Value& value : inputs.call_outputs) add(value, fmt::format("output{}", ++n));
}

void Places::add(const Value& value, const std::string& name) {
  if (value.object < 0 || !names_[value.object].empty()) return;
  names_[value.object] = name;
  for (const auto& [offset, next] : inputs_.objects[value.object].pointers)
    add(next, fmt::format("{}[{}]", name, hex(offset)));
}

std::optional<std::string> Places::name(uint64_t address, const Outcome& outcome) const {
  const Memory::Area* area = world_.memory.area_at(address);
  if (area == nullptr || area->kind == Kind::devices) return std::nullopt;
  const auto from = [&](const std::string& name, uint64_t start) {
    return with_offset(name, static_cast<int64_t>(address - start));
  };
  if (area->kind == Kind::image) return global_name(world_, address);
  if (area->kind == Kind::candidate) return "the candidate's own data";
  if (area->kind == Kind::stack) return "the stack";
  if (area->kind == Kind::objects) {
    const size_t number = (address - area->start) / object_stride;
    return number < names_.size() ? std::optional(from(names_[number], world_.memory.object_address(number)))
                                  : std::nullopt;
  }
  if (area->kind == Kind::heap) {
    const HeapBlock* block = outcome.block_at(address);
    return block != nullptr ? from(fmt::format("heap{}", block - outcome.heap.data() + 1), block->address)
                            : "freed memory";
  }
  if (const Import* import = world_.import_at(address)) {
    const uint64_t offset = address - import->address, file_size = 16 + 4 * world_.abi.word_size();
    if (import->name == "_iob" && offset < 3 * file_size && offset % file_size == 0)
      return std::array{"stdin", "stdout", "stderr"}.at(offset / file_size);
    return import->name.starts_with("std") ? import->name : from(import->name, import->address);
  }
  if (address == world_.errno_address) return "errno";
  return area->kind == Kind::runtime && address >= world_.library_data + 0x4000 ? from("thread", world_.thread_block)
                                                                                : "the C library's data";
}

}  // namespace rea::replay
