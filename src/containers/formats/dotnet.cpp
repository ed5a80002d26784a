#include "containers/codecs.h"
#include "containers/formats/readers.h"
#include "dotnet/bundle.h"
#include "dotnet/metadata/assembly.h"

namespace rea::containers {
namespace {

void add_stored(std::string name, const Content& content, uint64_t offset, uint64_t size, Directory& directory) {
  Entry entry = Entry::of(std::move(name), content.slice(offset, size));
  entry.offset = offset;
  directory.add(std::move(entry));
}

void add_resources(const Content& content, Directory& directory, native::Gaps& gaps) {
  const dotnet::Assembly assembly(content.bytes);
  for (uint32_t row = 1; row <= assembly.tables.count(dotnet::Table::resource); ++row) {
    native::attempt(gaps, [&] {
      const auto [name, bytes] = assembly.resource(row);
      if (bytes)
        add_stored("managed/" + std::string(name), content, bytes->data() - content.bytes.data(), bytes->size(),
                   directory);
    });
  }
}

void add_bundled(const Content& content, const dotnet::BundledFile& file, Directory& directory) {
  if (file.packed_size == 0) return add_stored(std::string(file.path), content, file.offset, file.size, directory);
  const auto read = [packed = content.slice(file.offset, file.packed_size), size = file.size] {
    return unpacked_block(Codec::deflate, packed.bytes, size);
  };
  directory.add({.name = std::string(file.path), .size = file.size, .read = read});
}

}  // namespace

void read_dotnet_members(const Content& content, Directory& directory) {
  native::Gaps gaps;
  if (dotnet::is_assembly(content.bytes)) {
    native::attempt(gaps, [&] { add_resources(content, directory, gaps); });
  } else {
    std::vector<dotnet::BundledFile> files;
    native::attempt(gaps, [&] { dotnet::read_bundle(content.bytes, files); });
    for (const dotnet::BundledFile& file : files) add_bundled(content, file, directory);
  }
  if (!gaps.empty() && !directory.problem) directory.problem = gaps.front();
}

}  // namespace rea::containers
