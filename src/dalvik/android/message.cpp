#include "dalvik/android/message.h"

#include <algorithm>
#include <ranges>

namespace rea::dalvik::android {

Message::Message(Bytes bytes) {
  enum WireType { varint = 0, fixed64 = 1, counted_bytes = 2, fixed32 = 5 };
  constexpr size_t most_fields = 1 << 20;
  for (ByteReader reader(bytes, "a protocol buffer"); !reader.at_end();) {
    const uint64_t key = reader.uleb128();
    if (key >> 3 == 0) reader.fail("a field has the number 0");
    if (fields_.size() == most_fields) reader.fail("a message has more than 1,048,576 fields");
    Field& field = fields_.emplace_back(Field{key >> 3});
    switch (key & 7) {
      case varint:
        field.scalar = reader.uleb128();
        break;
      case fixed64:
        field.scalar = reader.u64();
        break;
      case counted_bytes:
        field.bytes = reader.take(reader.uleb128());
        break;
      case fixed32:
        field.scalar = reader.u32();
        break;
      default:
        reader.fail("a field is of no known wire type");
    }
  }
}

const Message::Field* Message::last(uint64_t number) const {
  const auto found = std::ranges::find(fields_.rbegin(), fields_.rend(), number, &Field::number);
  return found != fields_.rend() ? &*found : nullptr;
}

uint32_t Message::scalar(uint64_t number) const {
  const Field* field = last(number);
  return field != nullptr ? static_cast<uint32_t>(field->scalar) : 0;
}

Bytes Message::bytes(uint64_t number) const {
  const Field* field = last(number);
  return field != nullptr ? field->bytes.value_or(Bytes()) : Bytes();
}

std::vector<Bytes> Message::repeated(uint64_t number) const {
  std::vector<Bytes> all;
  for (const Field& field : fields_) {
    if (field.number == number && field.bytes) all.push_back(*field.bytes);
  }
  return all;
}

bool Message::has_only_parts_to(uint64_t number) const {
  return std::ranges::all_of(fields_, [&](const Field& field) { return field.bytes && field.number <= number; });
}

}  // namespace rea::dalvik::android
