#pragma once

#include <optional>
#include <string_view>

namespace rea {

// Takes the "/2" off "strcmp/2", by which a runtime tool is told how many arguments to read.
inline std::optional<size_t> take_argument_count(std::string_view& function) {
  const size_t size = function.size();
  if (size <= 2 || function[size - 2] != '/' || function.back() < '0' || function.back() > '9') return std::nullopt;
  const size_t count = function.back() - '0';
  function.remove_suffix(2);
  return count;
}

}  // namespace rea
