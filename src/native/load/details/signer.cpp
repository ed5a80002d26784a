// Four fields are wanted of a signature. OpenSSL's reader would link in all its providers, which every start of rea
// would then pay to relocate.

#include "native/load/details/signer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/saved_text.h"
#include "base/text.h"
#include "native/load/details/parts.h"

namespace rea::native {
namespace {

constexpr uint8_t utc_time = 0x17, utf16_string = 0x1e, sequence = 0x30, first_optional = 0xa0;

// One value of ASN.1's basic encoding.
struct Value {
  uint8_t tag = 0;
  Bytes contents;

  std::vector<Value> parts() const;
  Value operator[](size_t index) const {
    const std::vector<Value> all = parts();
    if (index >= all.size()) throw damaged("the signature's PKCS #7 message lacks a field");
    return all[index];
  }
};

// Apple's tools give no length, and end the contents with an empty value instead.
Value read_value(Bytes bytes, ByteReader& reader, unsigned depth = 0) {
  constexpr unsigned deepest = 32;
  constexpr uint8_t has_no_length = 0x80;
  const uint8_t tag = reader.u8(), first = reader.u8();
  if (first == has_no_length) {
    if (depth == deepest) reader.fail("it is nested too deep");
    const uint64_t start = reader.offset();
    uint64_t end = start;
    while (read_value(bytes, reader, depth + 1).tag != 0) end = reader.offset();
    return {tag, bytes.subspan(start, end - start)};
  }
  uint64_t length = first < has_no_length ? first : 0;
  for (const uint8_t byte : reader.take(first < has_no_length ? 0 : first - has_no_length)) length = length << 8 | byte;
  return {tag, reader.take(length)};
}

constexpr std::string_view structure = "the signature's PKCS #7 message";

std::vector<Value> Value::parts() const {
  constexpr size_t most_parts = 1000;
  std::vector<Value> values;
  for (ByteReader reader(contents, structure); !reader.at_end(); values.push_back(read_value(contents, reader))) {
    if (values.size() == most_parts) reader.fail("a list has over 1,000 entries");
  }
  return values;
}

// "C=US, O=Example, CN=Example Tools", in the certificate's order.
std::string name_text(const Value& name) {
  static const std::map<std::string_view, std::string_view> labels = {{"\x55\x04\x03", "CN"}, {"\x55\x04\x06", "C"},
                                                                      {"\x55\x04\x07", "L"},  {"\x55\x04\x08", "ST"},
                                                                      {"\x55\x04\x0a", "O"},  {"\x55\x04\x0b", "OU"}};
  std::vector<std::string> fields;
  for (const Value& set : name.parts()) {
    for (const Value& attribute : set.parts()) {
      const auto label = labels.find(as_text(attribute[0].contents));
      if (label == labels.end()) continue;
      const Value value = attribute[1];
      const std::string text(as_text(value.contents));
      const std::string plain = value.tag == utf16_string ? saved_text("\xfe\xff" + text) : text;
      // Or a name could pass for two fields.
      fields.push_back(fmt::format("{}={}", label->second,
                                   plain.find_first_of("=\"") == std::string::npos ? plain : in_quotes(plain)));
    }
  }
  return row_text(joined(fields, ", "));
}

std::string date_text(const Value& time) {
  std::string digits(as_text(clipped(time.contents, 0, 8)));
  if (time.tag == utc_time) digits.insert(0, digits < "50" ? "20" : "19");
  digits.resize(8, '?');
  return valid_utf8(fmt::format("{}-{}-{}", digits.substr(0, 4), digits.substr(4, 2), digits.substr(6)));
}

}  // namespace

void read_signer(Bytes message, CodeSignature& signature) {
  ByteReader reader(message, structure);
  const std::vector<Value> signed_data = read_value(message, reader)[1][0].parts();
  if (signed_data.empty()) reader.fail("it holds no signed data");
  const Value signer = signed_data.back()[0][1];
  if (signer.tag != sequence) throw damaged("the signature names its signer by a key, which is not looked up");
  const Value issuer = signer[0];
  const Bytes serial = signer[1].contents;
  signature.issuer = name_text(issuer);
  signature.serial = row_text(hex_digits(serial.size() > 1 && serial[0] == 0 ? serial.subspan(1) : serial));

  const auto certificates = std::ranges::find(signed_data, first_optional, &Value::tag);
  for (const Value& certificate : certificates == signed_data.end() ? std::vector<Value>() : certificates->parts()) {
    if (certificate.tag != sequence) continue;
    const Value body = certificate[0];
    const size_t first = body[0].tag == first_optional ? 1 : 0;  // after the version
    if (!std::ranges::equal(body[first].contents, serial) ||
        !std::ranges::equal(body[first + 2].contents, issuer.contents))
      continue;
    signature.expires = date_text(body[first + 3][1]);
    signature.signer = name_text(body[first + 4]);
    return;
  }
  throw damaged("the signature does not hold its signer's certificate");
}

}  // namespace rea::native
