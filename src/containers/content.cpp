#include "containers/content.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

namespace rea::containers {
namespace {

constexpr uint64_t most_in_memory = 8 << 20;

Error no_room() {
  return {ErrorCode::resource_constraint, with_errno("cannot unpack a large member into the temporary folder"),
          "Make room there, or set TMPDIR."};
}

}  // namespace

Content Content::of(const FileVersion& file) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  return {mapped->bytes(), mapped};
}

Content Content::of(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {as_bytes(*owner), owner};
}

Content Content::slice(uint64_t offset, uint64_t size) const {
  Content part{clipped(bytes, offset, size), owner};
  if (part.bytes.size() < size)
    part.damage = fmt::format("truncated: {} of {} bytes are there", part.bytes.size(), size);
  return part;
}

Buffer::~Buffer() {
  if (file_) unlink(path_.c_str());
}

void Buffer::append(Bytes bytes) {
  if (!file_ && size_ + bytes.size() > most_in_memory) spill();
  if (!file_) {
    memory_.insert(memory_.end(), bytes.begin(), bytes.end());
  } else if (!is_filled_with(bytes, 0)) {
    if (lseek(file_.get(), static_cast<off_t>(size_), SEEK_SET) < 0 || !write_all(file_.get(), as_text(bytes)))
      throw no_room();
  }
  size_ += bytes.size();
}

void Buffer::append_zeros(uint64_t count) {
  if (!file_ && size_ + count > most_in_memory) spill();
  size_ += count;
  if (!file_) memory_.resize(size_);
}

void Buffer::spill() {
  path_ = std::filesystem::temp_directory_path() / "member.XXXXXX";
  file_ = Descriptor(mkostemp(path_.data(), O_CLOEXEC));
  if (!file_ || !write_all(file_.get(), as_text(memory_))) throw no_room();
  memory_ = std::vector<uint8_t>();
}

Content Buffer::finish() {
  if (!file_) {
    const auto owner = std::make_shared<const std::vector<uint8_t>>(std::move(memory_));
    return {*owner, owner};
  }
  if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) throw no_room();
  return Content::of(FileVersion::of(path_));
}

std::string Budget::refusal() const {
  return fmt::format("it unpacks to more than the limit on expansion leaves for it ({} MiB)", for_one() >> 20);
}

bool is_filled_with(Bytes bytes, uint8_t value) {
  return bytes.empty() || (bytes[0] == value && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

uint32_t crc32_of(Bytes bytes, uint32_t so_far) {
  return bytes.empty() ? so_far : crc32_z(so_far, bytes.data(), bytes.size());
}

}  // namespace rea::containers
