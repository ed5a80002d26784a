// Tables of numbers are full of short printable runs, so length alone lets in much noise and leaves out "r" and
// "%s". A run is judged by what speaks for it: a reference to its start, a terminator, and its length.

#include "native/discover/strings.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "base/text_forms.h"

namespace rea::native {
namespace {

// In characters, for a string that nothing is seen to refer to.
constexpr size_t shortest_terminated = 4;
constexpr size_t shortest_unterminated = 12;
constexpr size_t shortest_wide = 5;
// Stretches are cut near this size, between zero bytes, to share the work.
constexpr size_t chunk_size = 1 << 20;

bool is_ascii_text(char32_t c) { return (c >= ' ' && c < 0x7f) || (c >= '\a' && c <= '\r') || c == 0x1b; }
bool may_begin_text(uint8_t byte) {
  return (byte >= ' ' && byte < 0x7f) || byte >= 0xc2 || byte == '\n' || byte == '\t' || byte == '\r' || byte == 0x1b;
}
bool is_alphanumeric(char32_t c) { return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

// Numbers the scripts that UTF-16 text may be in, with zero for what any text may hold.
std::optional<int> script_of(char32_t c) {
  if (is_ascii_text(c) || (c >= 0x2000 && c < 0x2070) || c == 0x20ac || (c >= 0xd800 && c < 0xe000)) return 0;
  if (c >= 0xa0 && c < 0x250) return 1;
  if (c >= 0x370 && c < 0x1100) return static_cast<int>(c >> 8);
  if ((c >= 0x3000 && c < 0x3100) || (c >= 0x4e00 && c < 0xa000) || (c >= 0xff00 && c < 0xfff0)) return 0x30;
  if (c >= 0xac00 && c < 0xd7a4) return 0xac;
  return std::nullopt;
}

struct Run {
  size_t size = 0;  // in bytes
  size_t characters = 0;
  size_t non_ascii = 0;
  size_t alphanumeric = 0;
  size_t changes = 0;  // between one character and the next
  char32_t last = 0;
  bool is_terminated = false;

  void add(char32_t c, size_t length) {
    size += length;
    ++characters;
    non_ascii += c >= 0x80 ? 1 : 0;
    alphanumeric += is_alphanumeric(c) ? 1 : 0;
    changes += std::exchange(last, c) != c ? 1 : 0;
  }
};

Run narrow_run(Bytes bytes) {
  Run run;
  while (run.size < bytes.size()) {
    const uint8_t byte = bytes[run.size];
    const CodePoint point = byte < 0x80 ? CodePoint{byte, 1} : first_code_point(as_text(bytes.subspan(run.size)));
    if (point.length == 0 || (point.value < 0xa0 && !is_ascii_text(point.value))) break;
    run.add(point.value, point.length);
  }
  run.is_terminated = run.size < bytes.size() && bytes[run.size] == 0;
  return run;
}

// Any two bytes are some character, so a run keeps to one script.
Run wide_run(Bytes bytes, TextForm form, bool only_latin) {
  const size_t size = form.unit;
  Run run;
  int script = only_latin ? 1 : 0;
  while (run.size + size <= bytes.size()) {
    char32_t unit = 0;
    for (size_t byte = 0; byte < size; ++byte)
      unit = unit << 8 | bytes[run.size + (form.order == std::endian::big ? byte : size - 1 - byte)];
    run.is_terminated = unit == 0;
    const auto own = only_latin && unit > 0xff ? std::nullopt : script_of(unit);
    if (!own || (*own != 0 && script != 0 && *own != script)) break;
    if (*own != 0) script = *own;
    run.add(unit, size);
  }
  return run;
}

bool reads_as_wide_words(const Run& run) {
  return 2 * run.alphanumeric > run.characters && run.characters >= shortest_wide;
}

class Scanner {
 public:
  Scanner(Address start, Bytes bytes, std::endian order, std::span<const Address> referenced,
          std::vector<StringFacts>& strings)
      : start_(start), bytes_(bytes), order_(order), strings_(strings) {
    referenced_ = {std::ranges::lower_bound(referenced, start), referenced.end()};
  }

  void scan() {
    for (size_t at = 0; at < bytes_.size();) {
      while (!referenced_.empty() && referenced_.front() < start_ + at) referenced_ = referenced_.subspan(1);
      const bool is_referenced = !referenced_.empty() && referenced_.front() == start_ + at;
      if (!is_referenced && !may_begin_text(bytes_[at])) {
        ++at;
        continue;
      }
      const Run narrow = narrow_run(bytes_.subspan(at));
      const size_t wide_size = take_wide(at, narrow, is_referenced);
      if (wide_size == 0) take_narrow(at, narrow, is_referenced);
      at += wide_size != 0 ? wide_size : std::max<size_t>(narrow.size, 1);
    }
  }

 private:
  std::span<const Address> references_after(size_t at) const {
    return referenced_.subspan(!referenced_.empty() && referenced_.front() == start_ + at ? 1 : 0);
  }

  std::span<const Address> references_inside(size_t at, size_t size) const {
    const auto later = references_after(at);
    return {later.begin(), std::ranges::find_if(later, [&](Address address) { return address >= start_ + at + size; })};
  }

  size_t take_wide(size_t at, const Run& narrow, bool is_referenced) {
    if ((start_ + at).value % 2 != 0 || at < wide_failed_until_) return 0;
    // The next thing referred to ends it, so that a row of one-letter strings is not read as one.
    const auto later = references_after(at);
    size_t room = bytes_.size() - at;
    if (is_referenced && !later.empty()) room = std::min(room, later.front() - (start_ + at));
    // A big-endian program holds the little-endian text of protocols too. Its own must be words, as its pointers read
    // as letters.
    const std::endian order = bytes_[at] == 0 ? order_ : std::endian::little;
    for (const size_t unit : {2, 4}) {
      if (const size_t size = is_referenced && room > unit ? take_wide_words(at, {unit, order}) : 0) return size;
    }
    const Run run = wide_run(bytes_.subspan(at, room), TextForm{2}, !is_referenced);
    const bool is_latin = 4 * run.non_ascii <= run.characters;
    bool is_text = run.is_terminated && run.changes > run.characters / 2;
    if (is_latin) {
      is_text = is_text && ((is_referenced && run.characters >= 2) || reads_as_wide_words(run));
    } else {
      is_text = is_text && is_referenced && run.characters >= 3 && !looks_narrow(bytes_.subspan(at, run.size), narrow);
    }
    if (!is_text && !is_referenced) wide_failed_until_ = at + run.size;
    return is_text ? add_wide(at, run.size, TextForm{2}) : 0;
  }

  // These are text even if their end is shared with another string. In UTF-32, anything less may well be integers.
  size_t take_wide_words(size_t at, TextForm form) {
    if (at < words_failed_until_) return 0;
    const Run run = wide_run(bytes_.subspan(at), form, true);
    if (!run.is_terminated || !reads_as_wide_words(run) || run.changes <= run.characters / 2) {
      words_failed_until_ = run.characters > 1 ? at + run.size : 0;
      return 0;
    }
    return add_wide(at, run.size, form);
  }

  size_t add_wide(size_t at, size_t size, TextForm form) {
    strings_.push_back({{start_ + at, start_ + at + size},
                        form.unit == 2 ? Encoding::utf16 : Encoding::utf32,
                        form.to_utf8(bytes_.subspan(at, size))});
    return size;
  }

  // Pairs of ASCII letters read as Chinese.
  static bool looks_narrow(Bytes bytes, const Run& narrow) {
    const auto is_ascii = [](uint8_t byte) { return byte == 0 || (byte >= ' ' && byte < 0x7f) || byte == '\n'; };
    return (narrow.is_terminated && narrow.non_ascii > 0 && narrow.size + 1 >= bytes.size()) ||
           std::ranges::all_of(bytes, is_ascii);
  }

  void take_narrow(size_t at, const Run& run, bool is_referenced) {
    if (run.size == 0) return;
    const auto inside = references_inside(at, run.size);
    // A linker lets C strings share an ending, so a few references into one do not divide it. Go and Rust lay their
    // strings end to end.
    const bool is_many = !inside.empty() && (!run.is_terminated || (inside.size() > 8 && run.size > 256));
    if (is_many && run.characters >= shortest_unterminated) {
      size_t from = at;
      for (const Address cut : inside) {
        const bool splits_character = (bytes_[cut - start_] & 0xc0) == 0x80;
        if (!splits_character) add_narrow(std::exchange(from, cut - start_), cut - start_);
      }
      return add_narrow(from, at + run.size);
    }
    const bool follows_number =
        !is_referenced && run.is_terminated && !inside.empty() && ends_number(at, inside.front());
    if (!follows_number && is_text(run, is_referenced, at)) return add_narrow(at, at + run.size);
    // What comes before a string may be printable by chance.
    if (run.is_terminated && !inside.empty()) add_narrow(inside.front() - start_, at + run.size);
  }

  // Whether the bytes from `at` up to an aligned reference are the printable top of a number: 100.0 ends in "Y@".
  bool ends_number(size_t at, Address reference) const {
    const size_t count = reference - (start_ + at);
    return count < 4 && reference.value % 4 == 0 && !std::ranges::all_of(bytes_.subspan(at, count), is_alphanumeric);
  }

  bool is_text(const Run& run, bool is_referenced, size_t at) const {
    if (is_referenced && run.is_terminated) return run.characters > 1 || (!is_small_number(at) && !starts_integers(at));
    const size_t letters = run.alphanumeric + (run.non_ascii > 3 ? run.non_ascii : 0);
    const bool reads_as_words = 2 * letters >= run.characters && 2 * run.changes > run.characters;
    if (!run.is_terminated) return reads_as_words && run.characters >= (is_referenced ? 4 : shortest_unterminated);
    const bool follows_string = at == 0 || bytes_[at - 1] == 0;
    if (follows_string) return run.characters >= shortest_terminated && (letters >= 2 || run.characters >= 8);
    return reads_as_words && run.characters >= 2 * shortest_terminated;
  }

  // A control character alone is more likely an integer.
  bool is_small_number(size_t at) const { return bytes_[at] < ' ' && bytes_[at] != '\n' && bytes_[at] != '\t'; }

  // A table of small numbers, or short text in UTF-32.
  bool starts_integers(size_t at) const {
    constexpr size_t unit = 4;
    const auto later = references_after(at);
    if ((start_ + at).value % unit != 0 || bytes_.size() - at < 2 * unit ||
        (!later.empty() && later.front() < start_ + at + (2 * unit)))
      return false;
    const Bytes two = bytes_.subspan(at, 2 * unit);
    return two[unit] != 0 && std::ranges::count(two, 0) == 2 * (unit - 1);
  }

  void add_narrow(size_t from, size_t to) {
    const std::string_view text = as_text(bytes_.subspan(from, to - from));
    const bool is_ascii = std::ranges::all_of(text, [](char c) { return static_cast<uint8_t>(c) < 0x80; });
    strings_.push_back({{start_ + from, start_ + to}, is_ascii ? Encoding::ascii : Encoding::utf8, valid_utf8(text)});
  }

  Address start_;
  Bytes bytes_;
  std::endian order_;
  std::span<const Address> referenced_;  // those not yet passed
  std::vector<StringFacts>& strings_;
  size_t wide_failed_until_ = 0, words_failed_until_ = 0;
};

void add_chunks(const Image& image, AddressRange stretch, std::vector<AddressRange>& chunks) {
  while (stretch.size() > 2 * chunk_size) {
    const std::string_view rest = as_text(image.bytes_at(stretch.start).first(stretch.size()));
    // As many as end any text: the top of a UTF-32 letter, and its terminator.
    const std::string gap(8, '\0');
    const size_t zeros = rest.find(gap, chunk_size);
    if (zeros == std::string_view::npos) break;
    chunks.push_back({stretch.start, stretch.start + zeros + gap.size()});
    stretch.start = chunks.back().end;
  }
  if (stretch.size() > 0) chunks.push_back(stretch);
}

}  // namespace

void find_strings(Address start, Bytes bytes, std::span<const Address> referenced, std::vector<StringFacts>& strings) {
  Scanner(start, bytes, std::endian::little, referenced, strings).scan();
}

std::vector<StringFacts> find_strings(const Image& image, const RangeSet& occupied, std::span<const Address> referenced,
                                      unsigned jobs) {
  std::vector<AddressRange> chunks;
  for (const Section& section : image.sections) {
    if (section.role != SectionRole::data && section.role != SectionRole::mixed) continue;
    for (const AddressRange& stretch :
         uncovered({section.range.start, section.range.start + section.bytes.size()}, occupied)) {
      add_chunks(image, stretch, chunks);
    }
  }
  std::vector<std::vector<StringFacts>> found(chunks.size());
  parallel_for(chunks.size(), jobs, [&](size_t index) {
    const AddressRange chunk = chunks[index];
    Scanner(chunk.start, image.bytes_at(chunk.start).first(chunk.size()), image.data_model.byte_order, referenced,
            found[index])
        .scan();
  });
  return concatenated(std::move(found));
}

}  // namespace rea::native
