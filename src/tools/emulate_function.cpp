#include "domain/replay.h"
#include "session/tool.h"

namespace rea {
namespace {

struct EmulateFunction : EmulationRequest {
  void declare(Parameters& parameters) {
    parameters.required("function", function, "Name, or an address in it");
    parameters.optional("arguments", arguments,
                        R"(Numbers, "text", {hex}, {size}, {u32:[..]}, {pointers:{offset:..}})");
    parameters.optional("signature", signature, "C prototype; default: inferred");
    parameters.optional("globals", globals, "{name:value}");
    parameters.optional("call_results", call_results, "Of unmodelled calls, in turn");
    parameters.optional("call_outputs", call_outputs, "What they write");
    parameters.optional("failing_allocation", failing_allocation, "The nth gives null");
    parameters.optional("max_instructions", max_instructions, "To run", Bounds{1, 1'000'000'000});
  }
};

}  // namespace

Tool emulate_function_tool() {
  Tool tool{
      {.name = "emulate_function",
       .description = "Run one function in an emulator: its result, memory writes and calls. Nothing reaches the host.",
       .manual =
           "`status` is `returned`, `exited` (through a function that does not return), `faulted`, `limit_reached` or "
           "`unsupported`. Common C library functions are modelled. Any other import and any system call is listed in "
           "`calls` as `unmodelled`, and gives the next of `call_results` and `call_outputs`, or zeros. Globals are as "
           "the "
           "file has them, since no constructor is run. docs/replay.md has the grammar of values.",
       .example =
           R"(/usr/bin/true main --arguments '[2, ["true", "--version"]]' --signature 'int main(int, char **)')"},
      parameters_of<TargetName, EmulateFunction, TargetOptions, Paging>(),
      schema_of<Emulation>,
      run_analysis};
  tool.emulates = tool.takes_snapshot = true;
  return tool;
}

}  // namespace rea
