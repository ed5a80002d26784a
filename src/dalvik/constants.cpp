#include "dalvik/constants.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

enum class Tag : uint8_t {
  int8 = 0x00,
  int16 = 0x02,
  character = 0x03,
  int32 = 0x04,
  int64 = 0x06,
  float32 = 0x10,
  float64 = 0x11,
  prototype = 0x15,
  handle,
  string,
  type,
  field,
  method,
  enumerator,
  array,
  annotation,
  null,
  boolean
};

constexpr unsigned deepest_nesting = 32;
// Any number of members may share one set of annotations, and any number of values one string.
constexpr size_t most_values = 4096, longest_text = 1 << 17;

struct Head {
  Tag tag;
  unsigned size = 0;  // of `bits` in bytes
  uint64_t bits = 0;
};

Head read_head(ByteReader& reader) {
  const uint8_t first = reader.u8();
  Head head{Tag{static_cast<uint8_t>(first & 0x1f)}, (first >> 5U) + 1U};
  if (head.tag == Tag::boolean) head.bits = head.size - 1;
  for (unsigned byte = 0; head.tag < Tag::array && byte < head.size; ++byte)
    head.bits |= uint64_t{reader.u8()} << 8 * byte;
  return head;
}

void skip(ByteReader& reader, unsigned depth) {
  const Tag tag = read_head(reader).tag;
  if (tag != Tag::array && tag != Tag::annotation) return;
  if (depth == deepest_nesting) reader.fail("values nest more than 32 deep");
  if (tag == Tag::annotation) reader.uleb128();
  for (uint64_t left = reader.uleb128(); left > 0; --left) {
    if (tag == Tag::annotation) reader.uleb128();
    skip(reader, depth + 1);
  }
}

// Its limits hold for all that it reads.
class ConstantReader {
 public:
  explicit ConstantReader(const DexFile& dex) : dex_(dex) {}

  void add_value(ByteReader& reader, Constant& into, unsigned depth = 0) {
    count(reader, depth);
    const Head head = read_head(reader);
    if (head.tag == Tag::annotation) return add_annotation(reader, into, depth + 1);
    if (head.tag == Tag::array) {
      into.text += '{';
      add_values(reader, reader.uleb128(), into, depth + 1);
      into.text += '}';
      return;
    }
    const std::string text = scalar(reader, head, into);
    text_size_ += text.size();
    into.text += text;
  }

  void add_values(ByteReader& reader, uint64_t count, Constant& into, unsigned depth = 0) {
    for (uint64_t number = 0; number < count; ++number) {
      if (number > 0) into.text += ", ";
      add_value(reader, into, depth);
    }
  }

  void add_set(uint32_t offset, std::optional<uint32_t> parameter, std::vector<Annotation>& found) {
    constexpr uint8_t runtime = 1, system = 2;
    if (offset == 0) return;
    ByteReader set = dex_.reader(offset, "annotation_set_item");
    for (uint32_t left = set.u32(); left > 0; --left) {
      count(set, 0);
      ByteReader item = dex_.reader(set.u32(), "annotation_item");
      const uint8_t visibility = item.u8();
      const std::string_view type = dex_.type(ByteReader(item).uleb128());
      if (visibility == system || type == "Lkotlin/Metadata;" || type.starts_with("Lkotlin/coroutines/jvm/internal/") ||
          type.starts_with("Lcom/android/tools/r8/"))
        continue;
      found.push_back({{}, visibility == runtime, parameter});
      add_annotation(item, found.back(), 0);
    }
  }

 private:
  void count(const ByteReader& reader, unsigned depth) {
    if (depth > deepest_nesting) reader.fail("values nest more than 32 deep");
    if (++values_ > most_values || text_size_ > longest_text) reader.fail("it passes 4,096 values or 128 KiB of text");
  }

  void add_annotation(ByteReader& reader, Constant& into, unsigned depth) {
    into.text += '@' + short_type_name(dex_.type(reader.uleb128()));
    const uint64_t count = reader.uleb128();
    for (uint64_t number = 0; number < count; ++number) {
      const std::string_view name = dex_.string(reader.uleb128());
      into.text += number == 0 ? "(" : ", ";
      if (count > 1 || name != "value") into.text += identifier(name) + " = ";
      text_size_ += name.size();
      add_value(reader, into, depth);
    }
    if (count > 0) into.text += ')';
  }

  std::string scalar(const ByteReader& reader, Head head, Constant& into) const {
    // An integer is stored without its high bytes, and a float without its low ones.
    const unsigned unused = 64 - 8 * head.size;
    const uint64_t high = head.bits << unused;
    const auto index = static_cast<uint32_t>(head.bits);
    switch (head.tag) {
      case Tag::int32:
        into.int_value = static_cast<int64_t>(high) >> unused;
        [[fallthrough]];
      case Tag::int8:
      case Tag::int16:
      case Tag::int64:
        return fmt::format("{}{}", static_cast<int64_t>(high) >> unused, head.tag == Tag::int64 ? "L" : "");
      case Tag::character:
        return index >= ' ' && index <= '~' && index != '\'' && index != '\\'
                   ? fmt::format("'{}'", static_cast<char>(index))
                   : fmt::format("'\\u{:04x}'", index);
      case Tag::float32:
        return fmt::format("{}f", std::bit_cast<float>(static_cast<uint32_t>(high >> 32)));
      case Tag::float64:
        return fmt::format("{}d", std::bit_cast<double>(high));
      case Tag::prototype:
        return decoded(dex_.prototype(index).descriptor());
      case Tag::handle:
        return name_of(dex_, into.handles.emplace_back(dex_.method_handle(index)));
      case Tag::string:
        return in_quotes(decoded(dex_.string(into.strings.emplace_back(index), longest_text)));
      case Tag::type:
        return type_name(dex_.type(index)) + ".class";
      case Tag::field:
      case Tag::enumerator:
        return name_of(dex_.field(index));
      case Tag::method:
        return dex_.name_of(dex_.method(index));
      case Tag::null:
        return "null";
      case Tag::boolean:
        return index != 0 ? "true" : "false";
      default:
        reader.fail(fmt::format("{:#x} is no type of value", static_cast<unsigned>(head.tag)));
    }
  }

  const DexFile& dex_;
  size_t values_ = 0, text_size_ = 0;
};

enum List : uint8_t { of_fields, of_methods, of_parameters };

// Zero if the member is not in that list of its class's directory.
uint32_t listed_offset(const DexFile& dex, const ClassDefinition& owner, List list, uint32_t member) {
  constexpr uint64_t row_size = 8;
  if (owner.annotations == 0) return 0;
  ByteReader directory = dex.reader(owner.annotations + uint64_t{4}, "annotations_directory_item");
  const std::array<uint32_t, 3> counts{directory.u32(), directory.u32(), directory.u32()};
  for (size_t earlier = 0; earlier < list; ++earlier) directory.take(row_size * counts.at(earlier));
  ByteReader rows(directory.take(row_size * counts.at(list)), "a list of annotated members");
  const auto member_in = [&](uint32_t row) { return rows.seek(row_size * row).u32(); };
  const auto numbers = std::views::iota(0U, counts.at(list));
  const auto row = std::ranges::lower_bound(numbers, member, {}, member_in);
  return row != numbers.end() && member_in(*row) == member ? rows.u32() : 0;
}

std::vector<Annotation> annotations_in(const DexFile& dex, uint32_t set) {
  std::vector<Annotation> found;
  ConstantReader(dex).add_set(set, std::nullopt, found);
  return found;
}

}  // namespace

void skip_constant(ByteReader& reader) { skip(reader, 0); }

Constant constant_at(const DexFile& dex, uint32_t offset) {
  Constant constant;
  ByteReader reader = dex.reader(offset, "encoded_value");
  ConstantReader(dex).add_value(reader, constant);
  return constant;
}

CallSite read_call_site(const DexFile& dex, uint32_t index) {
  ByteReader item = dex.reader(dex.call_site_offset(index), "call_site_item");
  const uint64_t count = item.uleb128();
  const auto next = [&](Tag tag) {
    const Head head = read_head(item);
    if (count < 3 || head.tag != tag) item.fail("it does not start with a method handle, a name and a type");
    return static_cast<uint32_t>(head.bits);
  };
  CallSite site{dex.method_handle(next(Tag::handle)), dex.string(next(Tag::string)), next(Tag::prototype)};
  ConstantReader(dex).add_values(item, count - 3, site.arguments);
  return site;
}

std::string name_of(const DexFile& dex, MethodHandle handle) {
  return handle.is_field ? name_of(dex.field(handle.id)) : dex.name_of(dex.method(handle.id));
}

std::vector<Annotation> class_annotations(const DexFile& dex, const ClassDefinition& owner) {
  if (owner.annotations == 0) return {};
  return annotations_in(dex, dex.reader(owner.annotations, "annotations_directory_item").u32());
}

std::vector<Annotation> field_annotations(const DexFile& dex, const ClassDefinition& owner, uint32_t field) {
  return annotations_in(dex, listed_offset(dex, owner, of_fields, field));
}

std::vector<Annotation> method_annotations(const DexFile& dex, const ClassDefinition& owner, uint32_t method) {
  std::vector<Annotation> found;
  ConstantReader reader(dex);
  reader.add_set(listed_offset(dex, owner, of_methods, method), std::nullopt, found);
  if (const uint32_t offset = listed_offset(dex, owner, of_parameters, method); offset != 0) {
    ByteReader sets = dex.reader(offset, "annotation_set_ref_list");
    const uint32_t count = std::min<uint32_t>(sets.u32(), UINT8_MAX);
    for (uint32_t parameter = 0; parameter < count; ++parameter) reader.add_set(sets.u32(), parameter, found);
  }
  return found;
}

}  // namespace rea::dalvik
