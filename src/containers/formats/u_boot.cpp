// U-Boot's two wrappers: the 64-byte uImage header, and FIT, which is a device tree with the images as properties.

#include <fmt/core.h>

extern "C" {
#include <libfdt.h>
}

#include "base/digest.h"
#include "base/rounding.h"
#include "base/text.h"
#include "containers/codecs.h"
#include "containers/formats/readers.h"

namespace rea::containers {
namespace {

using namespace std::string_view_literals;

// In FIT's words.
struct BootImage {
  std::string name, type, processor, compression, description;
  std::optional<uint64_t> base, entry;
  Content data;
};

size_t count_words(Bytes code, std::string_view word) {
  size_t count = 0;
  for (size_t at = 0; at < code.size(); at += word.size()) count += has_at(code, at, word) ? 1 : 0;
  return count;
}

void add_load_options(const BootImage& image, Bytes code, Entry& entry) {
  static const std::map<std::string_view, std::string_view> architectures{
      {"arm", "arm"},       {"arm64", "aarch64"}, {"mips", "mips"},    {"x86", "x86"},
      {"x86_64", "x86_64"}, {"powerpc", "ppc"},   {"riscv", "riscv64"}};
  const auto known = architectures.find(image.processor);
  const bool is_code = image.type == "kernel" || image.type == "standalone" || image.type == "firmware";
  if (!is_code || !image.base || known == architectures.end()) return;
  entry.load = {std::string(known->second), Address{*image.base}};
  if (image.entry && *image.entry - *image.base < code.size()) entry.load->entry_points = {Address{*image.entry}};
  if (image.processor == "riscv") entry.guess = "the header says RISC-V, and 64 bits are assumed";
  if (image.processor != "mips") return;
  const size_t big = count_words(code, "\x03\xe0\0\x08"sv), little = count_words(code, "\x08\0\xe0\x03"sv);
  if (little > big) entry.load->architecture = "mipsel";
  entry.guess = "the header says MIPS, and the byte order is inferred from how its returns are spelled";
}

void add_image(const BootImage& image, Budget& budget, Directory& directory) {
  Content data = image.data;
  native::Gaps gaps;
  const std::optional<Codec> codec = enum_named<Codec>(image.compression);
  if (codec && !native::attempt(gaps, [&] { data = unpacked(*codec, image.data.bytes, budget); }))
    return directory.add(Entry::unreadable(image.name, image.data.bytes.size(), gaps.front()));
  const bool is_plain = image.compression.empty() || image.compression == "none";
  if (!codec && !is_plain)
    data.damage = fmt::format("it is left packed: {} is not supported", escaped(image.compression));
  if (image.data.damage) data.damage = image.data.damage;

  Entry entry = Entry::of(image.name, data);
  if (codec || is_plain) add_load_options(image, data.bytes, entry);
  std::vector<std::string> notes;
  if (!image.description.empty()) notes.push_back(image.description);
  if (codec) notes.push_back("unpacked from " + image.compression);
  if (entry.load) notes.push_back("loads at " + hex(*image.base));
  if (!notes.empty()) entry.note = joined(notes, ", ");
  directory.add(std::move(entry));
}

std::string name_in(const std::map<int, std::string_view>& names, int number, std::string_view otherwise) {
  return std::string(names.contains(number) ? names.at(number) : otherwise);
}

std::optional<std::string> checksum_of(Bytes bytes, std::string_view algorithm) {
  if (algorithm == "crc32") return fmt::format("{:08x}", crc32_of(bytes));
  if (algorithm == "sha1") return sha1(bytes);
  return algorithm == "sha256" ? std::optional(sha256(bytes)) : std::nullopt;
}

// libfdt wants it aligned.
Content aligned_tree(const Content& content) {
  Content tree = content.slice(0, ByteReader(content.bytes, "device tree", std::endian::big).seek(4).u32());
  if (tree.damage) throw damaged(*tree.damage);
  if (std::bit_cast<uintptr_t>(tree.bytes.data()) % 8 == 0) return tree;
  Buffer copy;
  copy.append(tree.bytes);
  return copy.finish();
}

class FitReader {
 public:
  explicit FitReader(const Content& content) : whole_(content), tree_(aligned_tree(content)) {
    if (const int status = fdt_check_full(tree(), tree_.bytes.size()); status != 0)
      throw damaged(fmt::format("its device tree is damaged: {}", fdt_strerror(status)));
  }

  std::vector<int> images() const { return children(fdt_path_offset(tree(), "/images")); }

  // From the start of the file, for data that lies after the tree.
  std::optional<uint64_t> outer_offset(int node) const {
    const std::optional<uint64_t> after = number(node, "data-offset");
    return after ? round_up(tree_.bytes.size(), 4) + *after : number(node, "data-position");
  }
  uint64_t outer_size(int node) const { return number(node, "data-size").value_or(0); }

  BootImage image(int node) const {
    BootImage image{
        fdt_get_name(tree(), node, nullptr), text(node, "type"),   text(node, "arch"),   text(node, "compression"),
        text(node, "description"),           number(node, "load"), number(node, "entry")};
    const std::optional<uint64_t> outer = outer_offset(node);
    image.data = outer ? whole_.slice(*outer, outer_size(node)) : Content{property(node, "data"), tree_.owner};
    std::set<std::string> checked;
    for (const int hash : children(node)) {
      const std::string algorithm = text(hash, "algo"), declared = hex_digits(property(hash, "value"));
      if (declared.empty() || image.data.damage || !checked.insert(algorithm).second) continue;
      const std::optional<std::string> actual = checksum_of(image.data.bytes, algorithm);
      if (!actual && checked.size() == 1)
        image.description += fmt::format(" (its {} is not checked)", shortened(algorithm, 16));
      if (actual && actual != declared)
        image.data.damage = fmt::format("bad checksum: its {} is not the declared one", algorithm);
    }
    return image;
  }

 private:
  const void* tree() const { return tree_.bytes.data(); }

  std::vector<int> children(int parent) const {
    std::vector<int> nodes;
    for (int node = parent < 0 ? parent : fdt_first_subnode(tree(), parent); node >= 0;
         node = fdt_next_subnode(tree(), node))
      nodes.push_back(node);
    return nodes;
  }

  Bytes property(int node, const char* name) const {
    int size = 0;
    const auto* data = static_cast<const uint8_t*>(fdt_getprop(tree(), node, name, &size));
    return data != nullptr ? Bytes(data, size) : Bytes();
  }

  std::string text(int node, const char* name) const { return std::string(padded_text(property(node, name))); }

  std::optional<uint64_t> number(int node, const char* name) const {
    const Bytes cells = property(node, name);
    if (cells.size() != 4 && cells.size() != 8) return std::nullopt;
    return ByteReader(cells, name, std::endian::big).word(cells.size());
  }

  Content whole_, tree_;
};

}  // namespace

void read_uimage(const Content& content, Surroundings& surroundings, Directory& directory) {
  ByteReader header(content.bytes, "uImage header", std::endian::big);
  const uint32_t size = header.seek(12).u32();
  BootImage image{.base = header.u32(), .entry = header.u32()};
  const uint32_t checksum = header.u32();
  header.u8();  // the operating system
  image.processor =
      name_in({{2, "arm"}, {3, "x86"}, {5, "mips"}, {7, "powerpc"}, {22, "arm64"}, {24, "x86_64"}, {26, "riscv"}},
              header.u8(), "");
  image.name = image.type = name_in({{1, "standalone"},
                                     {2, "kernel"},
                                     {3, "ramdisk"},
                                     {4, "multi"},
                                     {5, "firmware"},
                                     {6, "script"},
                                     {7, "filesystem"},
                                     {8, "fdt"}},
                                    header.u8(), "data");
  image.compression =
      name_in({{0, "none"}, {1, "gzip"}, {2, "bzip2"}, {3, "lzma"}, {4, "lzo"}, {5, "lz4"}, {6, "zstd"}}, header.u8(),
              "its compression");
  image.description = padded_text(header.take(32));
  image.data = content.slice(header.offset(), size);
  if (!image.data.damage && crc32_of(image.data.bytes) != checksum)
    image.data.damage = "bad checksum: its CRC-32 is not the one in the uImage header";
  if (image.type != "multi" && image.type != "script") return add_image(image, surroundings.budget, directory);

  // Their sizes come first, and the header speaks of the first alone.
  directory.problem = image.data.damage;
  ByteReader table(image.data.bytes, "uImage table of sizes", std::endian::big);
  while (table.u32() != 0) {
  }
  uint64_t offset = table.offset();
  for (uint32_t part = table.seek(0).u32(), index = 0; part != 0; part = table.u32(), ++index) {
    BootImage one = index == 0 ? image : BootImage{fmt::format("image{}", index)};
    if (one.type == "multi") one.name = one.type = "kernel";
    one.data = image.data.slice(offset, part);
    add_image(one, surroundings.budget, directory);
    offset += round_up(part, 4);
  }
}

void read_fit(const Content& content, Surroundings& surroundings, Directory& directory) {
  const FitReader fit(content);
  for (const int node : fit.images()) {
    // Many images can name the same data, which their checksums then read again.
    if (fit.outer_size(node) > surroundings.budget.for_one()) throw damaged(surroundings.budget.refusal());
    surroundings.budget.spend(fit.outer_size(node));
    add_image(fit.image(node), surroundings.budget, directory);
  }
}

bool is_fit(Bytes bytes) {
  native::Gaps gaps;
  bool has_images = false;
  native::attempt(gaps, [&] { has_images = !FitReader({bytes}).images().empty(); });
  return has_images;
}

std::optional<uint64_t> device_tree_size(Bytes bytes) {
  native::Gaps gaps;
  uint64_t size = 0;
  const bool is_whole = native::attempt(gaps, [&] {
    const FitReader fit({bytes});
    size = ByteReader(bytes, "device tree", std::endian::big).seek(4).u32();
    for (const int node : fit.images())
      size = std::max(size, fit.outer_offset(node).value_or(0) + fit.outer_size(node));
  });
  return is_whole ? std::optional(size) : std::nullopt;
}

}  // namespace rea::containers
