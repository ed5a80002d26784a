#include "javascript/outline.h"

#include "base/reflect.h"

namespace rea::javascript {

std::vector<uint8_t> Outline::pack(std::span<const FunctionOutline> functions, const ApplicationFacts& application) {
  const uint64_t size = functions.size_bytes();
  const std::string text = json_text(to_json(application));
  std::vector<uint8_t> packed;
  for (const auto part :
       {std::as_bytes(std::span(&size, 1)), std::as_bytes(functions), std::as_bytes(std::span(text))}) {
    const auto* first = reinterpret_cast<const uint8_t*>(part.data());
    packed.insert(packed.end(), first, first + part.size());
  }
  return packed;
}

Outline Outline::of(Bytes packed) {
  ByteReader reader(packed, "outline", std::endian::native);
  const Bytes rows = reader.take(reader.u64());
  return {{reinterpret_cast<const FunctionOutline*>(rows.data()), rows.size() / sizeof(FunctionOutline)},
          as_text(reader.take(reader.remaining()))};
}

}  // namespace rea::javascript
