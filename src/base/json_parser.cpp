// Boost's own reading of a fraction may be off in the last bit, which would change a digest. This reads them exactly.

#include <fmt/core.h>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>

#include <cstdlib>

#include "base/error.h"
#include "base/json.h"

namespace rea {
namespace {

using Text = boost::json::string_view;
using Problem = boost::json::error_code;

// NOLINTBEGIN(readability-convert-member-functions-to-static): Boost calls these on an object.
struct Builder {
  static constexpr size_t max_object_size = JsonObject::max_size();
  static constexpr size_t max_array_size = JsonArray::max_size();
  static constexpr size_t max_key_size = boost::json::string::max_size();
  static constexpr size_t max_string_size = boost::json::string::max_size();

  bool on_document_begin(Problem& /*problem*/) { return stack.reset(), true; }
  bool on_document_end(Problem& /*problem*/) { return true; }
  bool on_object_begin(Problem& /*problem*/) { return true; }
  bool on_object_end(size_t size, Problem& /*problem*/) { return stack.push_object(size), true; }
  bool on_array_begin(Problem& /*problem*/) { return true; }
  bool on_array_end(size_t size, Problem& /*problem*/) { return stack.push_array(size), true; }
  bool on_key_part(Text text, size_t /*size*/, Problem& /*problem*/) { return stack.push_chars(text), true; }
  bool on_key(Text text, size_t /*size*/, Problem& /*problem*/) { return stack.push_key(text), true; }
  bool on_string_part(Text text, size_t /*size*/, Problem& /*problem*/) { return stack.push_chars(text), true; }
  bool on_string(Text text, size_t /*size*/, Problem& /*problem*/) { return stack.push_string(text), true; }
  bool on_number_part(Text text, Problem& /*problem*/) { return digits.append(text), true; }
  bool on_int64(int64_t number, Text /*text*/, Problem& /*problem*/) {
    return stack.push_int64(number), digits.clear(), true;
  }
  bool on_uint64(uint64_t number, Text /*text*/, Problem& /*problem*/) {
    return stack.push_uint64(number), digits.clear(), true;
  }
  bool on_double(double /*near*/, Text text, Problem& /*problem*/) {
    stack.push_double(std::strtod(digits.append(text).c_str(), nullptr));
    return digits.clear(), true;
  }
  bool on_bool(bool truth, Problem& /*problem*/) { return stack.push_bool(truth), true; }
  bool on_null(Problem& /*problem*/) { return stack.push_null(), true; }
  bool on_comment_part(Text /*text*/, Problem& /*problem*/) { return true; }
  bool on_comment(Text /*text*/, Problem& /*problem*/) { return true; }

  boost::json::value_stack stack;
  std::string digits;
};
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace

Json parse_json(std::string_view text, std::string_view what, size_t deepest) {
  boost::json::basic_parser<Builder> parser(boost::json::parse_options{.max_depth = deepest});
  Problem problem;
  const size_t parsed = parser.write_some(false, text.data(), text.size(), problem);
  if (!problem && parsed < text.size()) problem = boost::json::error::extra_data;
  if (problem == boost::json::error::too_deep)
    throw Error(ErrorCode::invalid_request,
                fmt::format("{} is nested too deep: over {} levels at byte {}", what, deepest, parsed));
  if (problem)
    throw Error(ErrorCode::invalid_request,
                fmt::format("{} is not JSON: {} at byte {}", what, problem.message(), parsed));
  return parser.handler().stack.release();
}

}  // namespace rea
