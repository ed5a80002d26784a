#pragma once

// A protocol buffer, which is how an app bundle holds its XML and its resource table. The numbers of the fields are
// those of aapt2's Resources.proto and Configuration.proto.

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace rea::dalvik::android {

class Message {
 public:
  struct Field {
    uint64_t number = 0;
    uint64_t scalar = 0;
    std::optional<Bytes> bytes;  // of a string or a message
  };

  // Throws `unsupported_target`. Messages inside it are read when they are asked for.
  explicit Message(Bytes bytes);

  const std::vector<Field>& fields() const { return fields_; }
  bool has(uint64_t number) const { return last(number) != nullptr; }
  // A field that is left out is zero or empty.
  uint32_t scalar(uint64_t number) const;
  Bytes bytes(uint64_t number) const;
  std::string text(uint64_t number) const { return std::string(as_text(bytes(number))); }
  Message message(uint64_t number) const { return Message(bytes(number)); }
  std::vector<Bytes> repeated(uint64_t number) const;
  // Whether every field is a string or a message, with a number up to this.
  bool has_only_parts_to(uint64_t number) const;

 private:
  const Field* last(uint64_t number) const;

  std::vector<Field> fields_;
};

}  // namespace rea::dalvik::android
