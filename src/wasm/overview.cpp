#include "wasm/overview.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "wasm/listing.h"
#include "wasm/symbols.h"

namespace rea::wasm {
namespace {

std::string kind_of(const Module& module) {
  if (module.custom_section("linking") != nullptr) return "object file";
  return module.custom_section("dylink.0") != nullptr ? "shared library" : "module";
}

std::vector<std::string> dependencies_of(const Module& module) {
  std::vector<std::string> libraries = module.needed_libraries;
  std::set<std::string_view> seen;
  for (const Link& import : module.imports) {
    if (seen.insert(import.library).second) libraries.push_back(valid_utf8(import.library));
  }
  return libraries;
}

std::vector<EntryPoint> entry_points_of(const Image& image) {
  std::vector<EntryPoint> points;
  const auto add = [&](uint32_t function, std::string_view kind) {
    if (const auto address = image.function_address(function)) points.push_back({*address, std::string(kind)});
  };
  for (const std::string_view name : {"_start", "_initialize"}) {
    const auto found = std::ranges::find(image.module().exports, name, &Link::name);
    if (found != image.module().exports.end() && found->space == Space::function) add(found->index, name);
  }
  if (const auto start = image.module().start) add(*start, "start");
  return points;
}

// An optimiser leaves hundreds of segments, which are shown as one.
std::vector<LayoutRow> layout_of(const Image& image) {
  constexpr size_t most_segments = 8;
  const bool is_merged = image.module().data.size() > most_segments;
  std::vector<LayoutRow> rows;
  for (const Region& region : image.regions()) {
    if (region.bytes.empty()) continue;
    const std::string name =
        is_merged && (region.zero_filled || region.name.starts_with("data[")) ? "data" : region.name;
    if (name == "data" && !rows.empty() && rows.back().name == name) {
      rows.back().size = region.range.end - rows.back().address;
      continue;
    }
    rows.push_back({name, region.range.start, region.range.size(),
                    region.executable ? "r-x"
                    : region.writable ? "rw-"
                                      : "r--"});
  }
  return rows;
}

std::string limits_text(const Limits& limits, std::string_view unit) {
  return fmt::format("{}..{} {}{}{}", limits.least, limits.most ? std::to_string(*limits.most) : "", unit,
                     limits.is_shared ? ", shared" : "", limits.is_64_bit ? ", 64-bit" : "");
}

std::optional<std::string> value_of(const Global& global) {
  const std::optional<uint64_t> number = global.initial.number;
  if (!number || global.initial.base) return std::nullopt;
  const bool is_double = global.type.code == ValueType::f64;
  return is_double || global.type.code == ValueType::f32 ? float_text(*number, is_double) : hex(*number);
}

std::vector<WasmItem> items_of(const Module& module) {
  std::map<std::pair<Space, uint32_t>, std::string_view> exported;
  for (const Link& link : module.exports) exported.try_emplace({link.space, link.index}, link.name);
  std::vector<WasmItem> items;
  const auto add = [&](const auto& list, Space space, const auto& describe) {
    for (uint32_t index = 0; index < list.size(); ++index) {
      Entity entity = list[index];
      if (entity.name.empty() && entity.is_exported) entity.name = exported.at({space, index});
      items.push_back(describe(list[index]));
      items.back().name = plain_name(module, entity, space, index);
    }
  };
  add(module.memories, Space::memory,
      [](const Memory& memory) { return WasmItem{.type = "memory of " + limits_text(memory.limits, "pages")}; });
  add(module.tables, Space::table, [](const Table& table) {
    return WasmItem{.type = "table of " + limits_text(table.limits, type_name(table.type))};
  });
  add(module.tags, Space::tag, [&](const Tag& tag) {
    const DefinedType* type = module.function_type(tag.type);
    return WasmItem{.type = "tag" + (type != nullptr ? ' ' + shortened(type->text, 200) : "")};
  });
  add(module.globals, Space::global, [](const Global& global) {
    return WasmItem{.type = (global.is_mutable ? "mutable " : "") + type_name(global.type), .value = value_of(global)};
  });
  return items;
}

}  // namespace

Overview overview_of(const Image& image) {
  const Module& module = image.module();
  Overview overview{
      .format = "wasm",
      .kind = kind_of(module),
      .architecture = image.pointer_size() == 8 ? "wasm64" : "wasm32",
      .size = module.file.size(),
      .image_base = image.at(0),
      .stripped = std::ranges::all_of(module.functions, [](const Function& each) { return each.name.empty(); }),
      .build_id = module.build_id,
      .synthetic_layout = "memory has the code's own addresses; the rest is at image_base plus its file offset",
      .entry_points = entry_points_of(image),
      .layout = layout_of(image)};
  if (!module.name.empty()) overview.library_name = valid_utf8(module.name);
  if (!module.producers.empty()) overview.toolchain = module.producers;
  overview.dependencies = dependencies_of(module);
  return overview;
}

void add_details(const Image& image, ProgramDetails& details) {
  const Module& module = image.module();
  details.wasm = {.types = module.types.size(),
                  .data_segments = module.data.size(),
                  .table_entries = static_cast<uint64_t>(std::ranges::count_if(module.elements, &Element::is_active)),
                  .source_map = module.source_map};
  if (!module.features.empty()) details.wasm->features = module.features;
  if (auto items = items_of(module); !items.empty()) details.wasm_items = std::move(items);
}

}  // namespace rea::wasm
