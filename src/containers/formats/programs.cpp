// Members of programs: the slices of a fat Mach-O file, a component's modules, PE resources, and embedded files.

#include <fmt/core.h>

#include "base/text.h"
#include "containers/formats/readers.h"
#include "containers/regions.h"
#include "native/load/mach_o/fat.h"
#include "native/load/pe/file.h"

namespace rea::containers {
namespace {

// A tree of three levels: type, name and language.
class ResourceReader {
 public:
  ResourceReader(const Content& content, Directory& directory)
      : content_(content), file_(content.bytes), directory_(directory) {}

  void read() {
    constexpr size_t resource_directory = 2;
    const AddressRange range = file_.directories.at(resource_directory);
    if (range.size() == 0) return;
    tree_ = file_.mapped(range.start);
    read_table(0, "resources", 0);
  }

 private:
  static constexpr uint32_t is_offset = 1U << 31;

  std::string name_of(uint32_t id, int level) const {
    static const std::map<uint32_t, std::string_view> types{
        {1, "cursor"},      {2, "bitmap"},   {3, "icon"},          {4, "menu"},
        {5, "dialog"},      {6, "string"},   {7, "fontdir"},       {8, "font"},
        {9, "accelerator"}, {10, "rcdata"},  {11, "messagetable"}, {12, "group_cursor"},
        {14, "group_icon"}, {16, "version"}, {23, "html"},         {24, "manifest"}};
    if ((id & is_offset) == 0) return level == 0 && types.contains(id) ? std::string(types.at(id)) : std::to_string(id);
    ByteReader name(tree_, "resource name");
    const uint64_t length = name.seek(id - is_offset).u16();
    return utf8_from_utf16(name.take(length * 2));
  }

  void read_table(uint32_t offset, const std::string& path, int level) {
    ByteReader table(tree_, "resource table");
    if (level > 2 || !seen_.insert(offset).second) table.seek(offset).fail("it is too deep, or is listed twice");
    const uint32_t named = table.seek(uint64_t{offset} + 12).u16();
    for (uint32_t left = named + table.u16(); left != 0; --left) {
      const std::string name = fmt::format("{}/{}", path, name_of(table.u32(), level));
      const uint32_t next = table.u32();
      if ((next & is_offset) != 0) {
        read_table(next - is_offset, name, level + 1);
        continue;
      }
      ByteReader leaf(tree_, "resource");
      const Content rest{file_.mapped(file_.base + leaf.seek(next).u32()), content_.owner};
      directory_.add(Entry::of(name, rest.slice(0, leaf.u32())));
      if (!rest.bytes.empty()) starts.insert(rest.bytes.data() - content_.bytes.data());
    }
  }

 public:
  std::set<uint64_t> starts;

 private:
  const Content& content_;
  native::pe::File file_;
  Directory& directory_;
  Bytes tree_;
  std::set<uint32_t> seen_;
};

}  // namespace

void read_fat_mach_o(const Content& content, Surroundings& /*surroundings*/, Directory& directory) {
  for (const native::mach_o::Slice& slice : native::mach_o::read_slices(content.bytes))
    directory.add(Entry::of(slice.name, {slice.bytes, content.owner}));
}

void read_wasm_component(const Content& content, Surroundings& /*surroundings*/, Directory& directory) {
  constexpr uint8_t core_module = 1, component = 4, header_size = 8;
  ByteReader reader(content.bytes, "WebAssembly component");
  size_t modules = 0, components = 0;
  for (reader.seek(header_size); !reader.at_end();) {
    const uint8_t id = reader.u8();
    const uint64_t size = reader.uleb128();
    const Content section = content.slice(reader.offset(), std::min(size, reader.remaining()));
    if (id == core_module) directory.add(Entry::of(fmt::format("module{}.wasm", modules++), section));
    if (id == component) directory.add(Entry::of(fmt::format("component{}.wasm", components++), section));
    reader.take(size);
  }
}

void read_embedded(const Content& content, Surroundings& surroundings, Directory& directory) {
  std::set<uint64_t> listed{0};
  if (const Bytes bytes = content.bytes; has_at(bytes, 0, "MZ") && bytes.size() >= 0x40 &&
                                         has_at(bytes, ByteReader(bytes, "DOS header").seek(0x3c).u32(), "PE")) {
    native::Gaps gaps;
    native::attempt(gaps, [&] {
      ResourceReader resources(content, directory);
      resources.read();
      listed.merge(resources.starts);
    });
    if (!gaps.empty()) directory.problem = gaps.front();
  }
  read_dotnet_members(content, directory);
  for (const Entry& entry : directory.entries()) {
    if (entry.offset) listed.insert(*entry.offset);
  }
  for (const Stretch& found : find_formats(content.bytes, 1, surroundings.budget, directory)) {
    if (!listed.contains(found.offset)) directory.add(region_entry(content, found));
  }
}

}  // namespace rea::containers
