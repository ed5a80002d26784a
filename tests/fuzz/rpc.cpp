#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "driver.h"
#include "mcp/transport.h"
#include "tools/catalogue.h"

namespace {

using namespace rea;

// Checks each call's arguments, and runs nothing.
struct Checker final : mcp::Handler {
  void on_request(std::string_view /*method*/, const Json& params, mcp::Responder responder) override {
    const Tool* tool = find_tool(text_of(member(params, "name")));
    try {
      std::move(responder).send(tool != nullptr ? checked_arguments(tool->parameters, member(params, "arguments"))
                                                : JsonObject());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_request) std::abort();
    }
  }
  void on_notification(std::string_view /*method*/, const Json& params) override { json_text(params); }
  bool accepts_batches() const override { return true; }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  dup2(Descriptor(open(fuzz::as_file({data, size}).c_str(), O_RDONLY)).get(), STDIN_FILENO);
  dup2(Descriptor(open("/dev/null", O_WRONLY)).get(), STDOUT_FILENO);
  Checker checker;
  mcp::Transport().read_messages(checker);
  return 0;
}
