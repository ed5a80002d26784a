#include "domain/data_view.h"
#include "domain/names.h"
#include "session/tool.h"

namespace rea {
namespace {

struct ReadData {
  std::string address;
  std::optional<uint64_t> length;
  std::optional<std::string> type;

  void declare(Parameters& parameters) {
    parameters.required("address", address, "Address or name");
    parameters.optional("length", length, "Bytes", Bounds{1, most_data_bytes});
    parameters.optional("type", type, "bytes (default), string, utf16, pointer, or C such as uint32_t[8]");
  }

  Answer<DataView> run(const CodeModel& model) const { return view_data(model, resolve(model, address), length, type); }
};

}  // namespace

Tool read_data_tool() {
  Tool tool = analysis_tool<ReadData>(
      {.name = "read_data",
       .description = "Read bytes, strings, pointer tables or numbers, with address and file offset.",
       .manual =
           "`type` is `bytes`, `string`, `utf16`, `pointer`, a C scalar (`int`, `unsigned short`, `uint32_t`, "
           "`size_t`, `float`, `double`, `DWORD`, or `u8` to `u64`, `i8` to `i64`, `f32`, `f64`) or any C pointer "
           "(`char *`), or a struct that annotate or debug information declares, which is read field by field. A "
           "global's own type from annotate is the default. `[N]` after a type reads N of them. With no length, it "
           "reads the symbol's size where one is "
           "known, and else 64 bytes or one value. Pointers are given as the loader sets them, with the name or "
           "string that each leads to. A number beyond 2^53, and any float, is a string in JSON.",
       .example = "/usr/bin/gzip main --length 32"});
  tool.reads_any_bytes = true;
  return tool;
}

}  // namespace rea
