// The record that `go version -m` prints: the compiler's version, and a text with a line for each module and setting.

#include "base/text.h"
#include "native/load/details/parts.h"
#include "native/load/traces.h"

namespace rea::native {
namespace {

struct BuildRecord {
  std::string_view version;
  std::string_view modules;
};

Bytes find_record(const Image& image) {
  constexpr std::string_view marker = "\xff Go buildinf:";
  for (const Section& section : image.sections) {
    if (!section.writable || (section.role != SectionRole::data && section.role != SectionRole::mixed)) continue;
    const Bytes record = find_marker(section.bytes, marker);
    if (!record.empty() && (record.data() - section.bytes.data()) % 16 == 0) return record;
  }
  return {};
}

// Before Go 1.18 the record points to its two strings.
BuildRecord read_record(const Image& image, Bytes record) {
  constexpr uint8_t has_inline_strings = 2;
  ByteReader header(record, "Go build information", image.data_model.byte_order);
  const uint8_t pointer_size = header.seek(14).u8();
  const bool is_inline = (header.u8() & has_inline_strings) != 0;
  if (is_inline) header.seek(32);
  const auto next_string = [&]() -> std::string_view {
    if (is_inline) return as_text(header.take(header.uleb128()));
    ByteReader string = image.read_at({header.word(pointer_size)}, "Go build information");
    const Address text{string.word(pointer_size)};
    const uint64_t size = string.word(pointer_size);
    return size == 0 ? "" : as_text(image.read_at(text, "Go build information").take(size));
  };
  return {next_string(), next_string()};
}

void add_line(std::string_view line, ProgramDetails& details) {
  std::vector<std::string_view> fields = split(line, '\t');
  fields.resize(3);
  const std::string_view kind = fields[0];
  const std::string name = row_text(fields[1]), version = row_text(fields[2]);
  if (kind == "path") {
    details.go->package = name;
  } else if (kind == "mod") {
    details.go->module = name;
    details.go->module_version = version;
  } else if (kind == "dep") {
    details.go_modules->push_back({name, version});
  } else if (kind == "=>" && !details.go_modules->empty()) {
    details.go_modules->back().replaced_by = version.empty() ? name : name + ' ' + version;
  } else if (kind == "build") {
    (details.go_settings ? *details.go_settings : details.go_settings.emplace()).push_back(name);
  }
}

}  // namespace

std::optional<std::string> go_version(const Image& image) {
  const Bytes record = find_record(image);
  if (record.empty()) return std::nullopt;
  std::string version = "go";
  Gaps told_with_the_details;
  attempt(told_with_the_details, [&] { version = read_record(image, record).version; });
  return version;
}

void add_go_build(const Image& image, ProgramDetails& details) {
  constexpr size_t fence_size = 16, largest = 4 << 20;
  const Bytes record = find_record(image);
  if (record.empty()) return;
  const auto [version, modules] = read_record(image, record);
  details.go = {row_text(version)};
  if (modules.size() <= 2 * fence_size) return;
  if (modules.size() > largest) throw damaged("Go's list of modules is over 4 MiB, and is not read");
  details.go_modules.emplace();
  for (const std::string_view line : split(modules.substr(fence_size, modules.size() - 2 * fence_size), '\n'))
    add_line(line, details);
}

}  // namespace rea::native
