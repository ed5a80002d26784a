#pragma once

#include <string>
#include <string_view>

namespace rea::setup {

// How a file spells its text, as its byte-order mark tells. Without one, its bytes are taken as they are.
class Encoding {
 public:
  explicit Encoding(std::string_view bytes);

  std::string decode(std::string_view bytes) const;
  std::string encode(std::string_view text) const;

 private:
  std::string marks_;  // a tool that converts a file may add one to the one that is there
};

}  // namespace rea::setup
