// The formats that libarchive reads. It reads only forwards, so what is not stored as it is gets unpacked at once.

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <clocale>
#include <deque>
#include <numeric>

#include "base/text.h"
#include "containers/formats/readers.h"

namespace rea::containers {
namespace {

// libarchive converts names to the thread's locale, and fails on those that it cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    former_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(former_); }

 private:
  locale_t former_;
};

class ArchiveReader {
 public:
  ArchiveReader(const Content& content, Budget& budget) : content_(content), budget_(budget) {
    for (const auto support :
         {archive_read_support_format_tar, archive_read_support_format_cpio, archive_read_support_format_ar,
          archive_read_support_format_7zip, archive_read_support_format_iso9660, archive_read_support_format_cab})
      support(archive_.get());
  }

  void read(Directory& directory) {
    int status = archive_read_open_memory(archive_.get(), content_.bytes.data(), content_.bytes.size());
    for (archive_entry* header = nullptr; status >= ARCHIVE_WARN && status != ARCHIVE_EOF && !has_stopped_;) {
      status = archive_read_next_header(archive_.get(), &header);
      if (status == ARCHIVE_OK || status == ARCHIVE_WARN) add(header);
      // libarchive would look for the next header in each block of what may be anything.
      if (status == ARCHIVE_RETRY) status = ARCHIVE_FATAL;
      has_stopped_ |= items_.size() > most_members;
    }
    if (status < ARCHIVE_WARN) directory.problem = failure();
    if (has_stopped_) directory.problem = "reading stopped at " + encoded_name(items_.back().entry.name);
    publish(directory);
    if (status == ARCHIVE_EOF) check_end(directory);
  }

 private:
  struct Item {
    Entry entry;
    std::optional<std::pair<uint64_t, uint64_t>> buffered;  // offset and size
    std::optional<std::string> damage;
    std::string linked_to;  // the first of the hard links to one file
  };

  std::string failure() const {
    const char* said = archive_error_string(archive_.get());
    const std::string cause = lowercase(said != nullptr ? said : "truncated or damaged");
    return cause.contains("encrypted") ? "it is encrypted" : valid_utf8(trimmed(cause));
  }

  void check_end(Directory& directory) const {
    constexpr uint64_t tar_block = 512;
    const int format = archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK;
    const uint64_t end = archive_filter_bytes(archive_.get(), 0);
    if (format == ARCHIVE_FORMAT_TAR && !is_filled_with(clipped(content_.bytes, end - tar_block, tar_block), 0))
      directory.problem = "truncated: it has no end mark";
    if (format == ARCHIVE_FORMAT_TAR || format == ARCHIVE_FORMAT_CPIO) directory.add_remainder(content_, end);
  }

  void add(archive_entry* header) {
    const char* path = archive_entry_pathname(header);
    const std::string name = path != nullptr ? path : "";
    const mode_t mode = archive_entry_mode(header);
    const bool is_ar = (archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_AR;
    if (S_ISDIR(mode) || (is_ar && (name.starts_with('/') || name.starts_with("__.SYMDEF")))) return;
    const char* first = archive_entry_hardlink(header);
    if (const char* link = archive_entry_symlink(header); link != nullptr && S_ISLNK(mode))
      return items_.push_back({Entry::link_to(name, link)});
    // A deterministic ar gives no type.
    if (!S_ISREG(mode) && (mode & S_IFMT) != 0 && first == nullptr)
      return items_.push_back({Entry::special(name, mode)});

    const uint64_t size = std::max<int64_t>(archive_entry_size(header), 0);
    Item& item = items_.emplace_back();
    if (archive_entry_is_data_encrypted(header) != 0) {
      item.entry = Entry::unreadable(name, size, "it is encrypted");
    } else if (size > budget_.for_one()) {
      item.entry = Entry::unreadable(name, size, budget_.refusal());
      // To pass over it in a solid archive is to unpack it.
      has_stopped_ =
          archive_format(archive_.get()) == ARCHIVE_FORMAT_7ZIP || archive_format(archive_.get()) == ARCHIVE_FORMAT_CAB;
    } else {
      read_data(name, size, item);
    }
    item.entry.mode = mode;
    item.linked_to = first != nullptr ? first : "";
  }

  void read_data(const std::string& name, uint64_t size, Item& item) {
    const uint64_t start = buffer_.size();
    const void* data = nullptr;
    size_t length = 0;
    int64_t offset = 0;
    int status = ARCHIVE_OK;
    item.entry.name = name;
    while (size != 0 && (status = archive_read_data_block(archive_.get(), &data, &length, &offset)) != ARCHIVE_EOF) {
      if (status != ARCHIVE_OK) item.damage = failure();
      const uint64_t had = buffer_.size() - start, at = offset;
      if (status < ARCHIVE_WARN || at < had || at > size || length > size - at) break;
      const Bytes block(static_cast<const uint8_t*>(data), length);
      const uint64_t place = std::bit_cast<uintptr_t>(data) - std::bit_cast<uintptr_t>(content_.bytes.data());
      if (length == size && place < content_.bytes.size() && !item.damage) {
        item.entry = Entry::of(name, content_.slice(place, size));
        return;
      }
      buffer_.append_zeros(at - had);
      buffer_.append(block);
    }
    // A sparse file may end in a hole.
    if (status == ARCHIVE_EOF && !item.damage) buffer_.append_zeros(size - (buffer_.size() - start));
    if (!item.damage && buffer_.size() - start != size) item.damage = "its blocks do not fit its size";
    item.buffered = {start, buffer_.size() - start};
    budget_.spend(item.buffered->second);
  }

  void publish(Directory& directory) {
    const Content buffer = buffer_.finish();
    // Of hard links, tar stores the data with the first and cpio with the last.
    std::map<std::string, Entry> holders;
    std::set<std::string> linked, present;
    for (const Item& item : items_) linked.insert(item.linked_to);
    linked.erase("");
    const auto group = [](const Item& item) { return item.linked_to.empty() ? item.entry.name : item.linked_to; };
    for (Item& item : items_) {
      if (item.buffered) {
        Content data = buffer.slice(item.buffered->first, item.buffered->second);
        data.damage = item.damage;
        item.entry.size = data.bytes.size();
        item.entry.read = [data] { return data; };
      }
      if (item.entry.size != 0 && linked.contains(group(item))) holders.emplace(group(item), item.entry);
      if (linked.contains(item.entry.name)) present.insert(item.entry.name);
    }
    for (; !items_.empty(); items_.pop_front()) {
      const Item& item = items_.front();
      // Where a name is repeated, a link is to the latest before it.
      const auto holder = holders.find(group(item));
      if (holder != holders.end() && item.entry.size != 0) holder->second = item.entry;
      Entry entry = holder != holders.end() ? holder->second : item.entry;
      if (entry.size == 0 && !item.linked_to.empty() && !present.contains(item.linked_to))
        entry = Entry::unreadable(
            "", 0, fmt::format("it is a hard link to {}, which is no member", encoded_name(item.linked_to)));
      entry.name = item.entry.name;
      directory.add(std::move(entry));
    }
  }

  const Utf8Locale locale_;
  const std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  const Content& content_;
  Budget& budget_;
  Buffer buffer_;
  std::deque<Item> items_;
  bool has_stopped_ = false;
};

}  // namespace

void read_archive(const Content& content, Surroundings& surroundings, Directory& directory) {
  ArchiveReader(content, surroundings.budget).read(directory);
  if (has_at(content.bytes, 0, "!<arch>\ndebian-binary")) directory.kind = "deb";
}

// The oldest have no magic number, so the header's checksum decides.
bool is_tar(Bytes bytes) {
  constexpr size_t header_size = 512, checksum_at = 148, checksum_size = 8;
  if (bytes.size() < header_size) return false;
  const Bytes field = bytes.subspan(checksum_at, checksum_size);
  const auto sum = [](Bytes part) { return std::accumulate(part.begin(), part.end(), uint64_t{0}); };
  const std::optional<uint64_t> declared = parse_unsigned(trimmed(padded_text(field)), 8);
  return declared && *declared == sum(bytes.first(header_size)) - sum(field) + checksum_size * ' ';
}

bool is_cpio(Bytes bytes) {
  constexpr size_t shortest_header = 76;
  return (has_at(bytes, 0, "070701") || has_at(bytes, 0, "070702") || has_at(bytes, 0, "070707")) &&
         bytes.size() > shortest_header &&
         as_text(bytes.first(shortest_header)).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

}  // namespace rea::containers
