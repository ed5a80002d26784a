#include "providers/har/har.h"

#include <cstdlib>

#include "domain/capture_kinds.h"
#include "providers/har/fields.h"

namespace {

using namespace rea;

// A file may be refused, and an entry may be missing. Any other exception escapes.
void inspect(Bytes file, const CaptureQuery& query) {
  try {
    json_digest(to_json(har::inspect(file, query, [](std::string_view) {}).data));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_target && error.code() != ErrorCode::not_found) throw;
  }
}

// Text in which nothing was found must come back as it was.
void redact(std::string_view text) {
  Redactor redactor(false);
  const std::string result = redactor.text(text);
  Grounds grounds;
  redactor.declare(grounds);
  if (grounds.limitations.empty() && result != text) std::abort();
  for (const char* name : {"Cookie", "Set-Cookie", "Authorization"}) redactor.value(name, text);
}

void filter_by(std::string_view text) {
  try {
    har::Filter(text).matches(JsonObject{{"request", JsonObject{{"url", "/"}}}});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_request) throw;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes file(data, size);
  capture_kind(file);
  inspect(file, {});
  inspect(file, {.stream = "1"});
  inspect(file, {.filter = "response.status >= 200 || time < 5", .fields = {"request", "response.headers.set-cookie"}});
  redact(as_text(file));
  filter_by(as_text(file).substr(0, 100));
  return 0;
}
