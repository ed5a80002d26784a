// The record that `go version -m` prints: the compiler's version, and a text with a line for each module and setting.

#include <algorithm>
#include <set>

#include "base/text.h"
#include "native/load/details/parts.h"
#include "native/load/traces.h"

namespace rea::native {
namespace {

// The list of modules lies between these.
constexpr std::string_view opening_fence = "\x30\x77\xaf\x0c\x92\x74\x08\x02\x41\xe1\xc1\x07\xe6\xd6\x18\xe6";
constexpr std::string_view closing_fence("\xf9\x32\x43\x31\x86\x18\x20\x72\x00\x82\x42\x10\x41\x16\xd8\xf2", 16);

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

bool may_be_go(const Image& image) {
  return std::ranges::any_of(image.sections, [](const Section& section) {
    const bool is_constant =
        !section.writable && (section.role == SectionRole::data || section.role == SectionRole::mixed);
    return section.name.contains("gopclntab") || (is_constant && !find_marker(section.bytes, opening_fence).empty());
  });
}

// The linker ends its own strings with a zero, and the compiler does not.
bool is_version(std::string_view text, std::string_view rest) {
  constexpr size_t longest = 100;
  return text.size() <= longest && text.starts_with("go1.") && !text.contains('\0') && rest.starts_with('\0');
}

// The record can be taken out of a program, but the runtime has a variable for each of its strings.
std::optional<BuildRecord> read_variables(const Image& image) {
  if (!may_be_go(image)) return std::nullopt;
  const size_t word = image.data_model.pointer_size;
  std::set<std::string_view> versions;
  std::string_view modules;
  for (const Section& section : image.sections) {
    if (!section.writable) continue;
    for (uint64_t offset = -section.range.start.value % word; offset + 2 * word <= section.bytes.size();
         offset += word) {
      const uint64_t size =
          ByteReader(section.bytes.subspan(offset + word), "a Go string", image.data_model.byte_order).word(word);
      if (size == 0 || size > image.file.size()) continue;
      const std::optional<Address> start = image.pointer_at(section.range.start + offset);
      const std::string_view bytes = start ? as_text(image.bytes_at(*start)) : "";
      if (size > bytes.size()) continue;
      const std::string_view text = bytes.substr(0, size);
      if (text.starts_with(opening_fence) && text.ends_with(closing_fence)) modules = text;
      if (is_version(text, bytes.substr(size))) versions.insert(text);
    }
  }
  if (versions.empty() && modules.empty()) return std::nullopt;
  return BuildRecord{versions.size() == 1 ? *versions.begin() : "go", modules};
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
  if (record.empty())
    return read_variables(image).transform([](BuildRecord found) { return std::string(found.version); });
  std::string version = "go";
  Gaps told_with_the_details;
  attempt(told_with_the_details, [&] { version = read_record(image, record).version; });
  return version;
}

void add_go_build(const Image& image, ProgramDetails& details) {
  constexpr size_t fence_size = 16, largest = 4 << 20;
  const Bytes record = find_record(image);
  const std::optional<BuildRecord> found = record.empty() ? read_variables(image) : read_record(image, record);
  if (!found) return;
  const auto [version, modules] = *found;
  details.go = {row_text(version)};
  if (modules.size() <= 2 * fence_size) return;
  if (modules.size() > largest) throw damaged("Go's list of modules is over 4 MiB, and is not read");
  details.go_modules.emplace();
  for (const std::string_view line : split(modules.substr(fence_size, modules.size() - 2 * fence_size), '\n'))
    add_line(line, details);
}

}  // namespace rea::native
