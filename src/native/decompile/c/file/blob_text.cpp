#include "native/decompile/c/file/blob_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "native/decompile/c/syntax.h"

namespace rea::native::c {
namespace {

constexpr size_t shortest_zero_run = 24;
constexpr size_t line_width = 110;

// Bytes, or pointers side by side. Zeros follow it up to the next.
struct Part {
  Address start;
  std::string_view bytes;
  std::vector<std::string> pointers;
};

void add_bytes(const Image& image, AddressRange range, std::vector<Part>& parts) {
  const std::string zero_run(shortest_zero_run, '\0');
  auto section = std::ranges::upper_bound(image.sections, range.start, {}, [](const auto& s) { return s.range.end; });
  for (; section != image.sections.end() && section->range.start < range.end; ++section) {
    const Address start = std::max(range.start, section->range.start);
    const std::string_view bytes = as_text(image.bytes_at(start)).substr(0, range.end - start);
    for (size_t at = bytes.find_first_not_of('\0'); at != std::string_view::npos;) {
      const size_t end = std::min(bytes.find(zero_run, at), bytes.size());
      const size_t last = bytes.find_last_not_of('\0', end - 1);
      // A few zeros before it take less room as text than as a member.
      const size_t first = at < shortest_zero_run ? 0 : at;
      parts.push_back({start + first, bytes.substr(first, last + 1 - first)});
      at = bytes.find_first_not_of('\0', end);
    }
  }
}

// Fills lines with words, which are never split.
class Lines {
 public:
  void add(std::string_view word) {
    const bool fits = !text_.empty() && text_.size() - line_start_ + word.size() < line_width;
    if (!fits) line_start_ = text_.size();
    text_.append(fits ? " " : "\n  ").append(word);
  }
  void append(std::string_view ending) { text_ += ending; }
  std::string text() && { return std::move(text_) + '\n'; }

 private:
  std::string text_;
  size_t line_start_ = 0;
};

void add_string(std::string_view bytes, Lines& lines) {
  do {
    size_t length = 0;
    for (size_t width = 0; length < bytes.size() && width < line_width - 10; ++length)
      width += bytes[length] >= ' ' && bytes[length] <= '~' ? 1 : bytes[length] == 0 ? 2 : 4;
    // A text that fits on a line is not split.
    if (const size_t last_end = bytes.rfind('\0', length - 1); length < bytes.size() && last_end < length)
      length = last_end + 1;
    lines.add(string_literal(bytes.substr(0, length), false));
    bytes.remove_prefix(length);
  } while (!bytes.empty());
  lines.append(",");
}

}  // namespace

BlobText blob_text(const Image& image, AddressRange whole, AddressRange filled, const std::map<Address, Pointee>& slots,
                   const std::function<std::string(const Pointee&)>& spell) {
  const uint64_t pointer_size = image.data_model.pointer_size;
  std::vector<Part> parts;
  Address next = filled.start;
  for (auto slot = slots.lower_bound(next); slot != slots.end() && slot->first + pointer_size <= filled.end; ++slot) {
    add_bytes(image, {next, slot->first}, parts);
    if (parts.empty() || slot->first != next) parts.push_back({slot->first});
    parts.back().pointers.push_back(spell(slot->second));
    next = slot->first + pointer_size;
  }
  add_bytes(image, {next, filled.end}, parts);

  Lines members;
  Lines values;
  next = whole.start;
  const auto add_characters = [&](Address end, std::string_view bytes) {
    members.add(fmt::format("char b{:x}[{}];", next - whole.start, end - next));
    add_string(bytes, values);
    next = end;
  };
  for (size_t number = 0; number < parts.size(); ++number) {
    const Part& part = parts[number];
    if (next < part.start) add_characters(part.start, "");
    if (part.pointers.empty()) {
      add_characters(number + 1 < parts.size() ? parts[number + 1].start : whole.end, part.bytes);
      continue;
    }
    members.add(fmt::format("void *p{:x}[{}];", next - whole.start, part.pointers.size()));
    for (const std::string& pointer : part.pointers)
      values.add((&pointer == part.pointers.data() ? "{" : "") + pointer +
                 (&pointer == &part.pointers.back() ? "}," : ","));
    next = next + part.pointers.size() * pointer_size;
  }
  if (next < whole.end) add_characters(whole.end, "");
  return {std::move(members).text(), parts.empty() ? "" : std::move(values).text()};
}

}  // namespace rea::native::c
