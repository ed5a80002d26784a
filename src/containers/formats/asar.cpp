// Electron's archive: four sizes, a JSON tree of the files, and then their bytes one after another.

#include <sys/stat.h>

#include "base/json.h"
#include "base/text.h"
#include "containers/formats/readers.h"

namespace rea::containers {
namespace {

constexpr uint64_t tree_offset = 16, largest_tree = 128 << 20;

Entry entry_of(const std::string& path, const Json& file, const Content& data, const Surroundings& surroundings) {
  // Its links start at the root.
  if (const Json& link = member(file, "link"); link.is_string()) {
    const std::filesystem::path root = "/";
    return Entry::link_to(path, (root / text_of(link)).lexically_relative((root / path).parent_path()).native());
  }

  const int64_t* size = member(file, "size").if_int64();
  const std::optional<uint64_t> offset = parse_unsigned(text_of(member(file, "offset")), 10);
  Entry entry;
  if (size == nullptr || *size < 0) {
    entry = Entry::unreadable(path, 0, "its size is not a number of bytes");
  } else if (member(file, "unpacked") == true) {
    const std::optional<Entry> outside = surroundings.sibling(".unpacked/" + encoded_name(path));
    entry = outside && !outside->kind
                ? Entry{path, outside->size, outside->read}
                : Entry::unreadable(path, *size, "it is not in the .unpacked folder beside the archive");
    entry.note = "unpacked";
  } else {
    entry = offset ? Entry::of(path, data.slice(*offset, *size))
                   : Entry::unreadable(path, *size, "its offset is no number");
  }
  if (member(file, "executable") == true) entry.mode = S_IXUSR;
  if (const Json& integrity = member(file, "integrity"); member(integrity, "algorithm") == "SHA256")
    entry.declared_sha256 = lowercase(text_of(member(integrity, "hash")));
  return entry;
}

void add_files(const std::string& folder, const JsonObject& files, const Content& data,
               const Surroundings& surroundings, Directory& directory) {
  constexpr size_t longest_path = 4096;
  if (folder.size() > longest_path) throw damaged("a path in it is longer than 4096 bytes");
  for (const auto& [name, file] : files) {
    const std::string path = folder + std::string(name);
    if (const JsonObject* inner = member(file, "files").if_object()) {
      add_files(path + '/', *inner, data, surroundings, directory);
    } else {
      directory.add(entry_of(path, file, data, surroundings));
    }
  }
}

}  // namespace

bool is_asar(Bytes bytes) {
  return has_at(bytes, 0, std::string_view("\4\0\0\0", 4)) && has_at(bytes, tree_offset, "{\"files\":");
}

void read_asar(const Content& content, Surroundings& surroundings, Directory& directory) {
  ByteReader reader(content.bytes, "ASAR header");
  const uint64_t data_offset = 8 + uint64_t{reader.seek(4).u32()};
  const uint32_t tree_size = reader.seek(12).u32();
  if (tree_size > largest_tree) reader.fail("it is larger than 128 MiB");
  const std::string_view text = as_text(reader.take(tree_size));
  Json tree;
  try {
    tree = parse_json(text, "its header", 512);
  } catch (const Error& error) {
    throw damaged(error.message());
  }
  const JsonObject* files = member(tree, "files").if_object();
  if (files == nullptr) throw damaged("its header lists no files");
  add_files("", *files, content.rest(data_offset), surroundings, directory);
}

}  // namespace rea::containers
