#include "native/load/debug/debug_info.h"

#include "driver.h"
#include "native/load/demangle.h"
#include "native/load/load.h"

namespace {

using namespace rea;
using namespace rea::native;

// What the decompiler would ask of it. Types may form cycles, so only some are followed.
void read_all(DebugSource& source) {
  constexpr size_t most_types = 200;
  Gaps gaps;
  CodeTables tables;
  Names names;
  std::vector<TypeFacts> named;
  std::vector<DebugVariable> wanted;
  attempt(gaps, [&] { source.add_code_ranges(tables); });
  attempt(gaps, [&] { source.add_symbols(names); });
  attempt(gaps, [&] { source.add_types(named); });
  attempt(gaps, [&] { source.add_globals(wanted); });
  const auto want_parts = [&](const DebugType& type) {
    wanted.push_back({.type = type.target});
    wanted.insert(wanted.end(), type.members.begin(), type.members.end());
  };
  for (const SymbolFacts& symbol : names.symbols) {
    demangled(symbol.name);
    attempt(gaps, [&] {
      if (const auto function = source.function_at(symbol.address)) want_parts(function->signature);
    });
  }
  for (size_t place = 0; place < std::min(wanted.size(), most_types); ++place)
    attempt(gaps, [&] { want_parts(source.type(wanted[place].type)); });
}

}  // namespace

// A program with its DWARF, or one that is followed by its PDB.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes input(data, size);
  const std::array debug_files{from_first_match(input, "Microsoft C/C++ MSF")};
  fuzz::may_refuse([&] {
    const Image image = load_image(input.first(size - debug_files[0].size()), {});
    Gaps gaps;
    for (const auto& source : find_debug_info(image, debug_files, gaps).sources) read_all(*source);
  });
  return 0;
}
