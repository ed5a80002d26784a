// Prints the listing that analyze_function gives of each method of an assembly, without a call for each.

#include <fmt/core.h>

#include <fstream>
#include <iterator>

#include "dotnet/code/listing.h"
#include "dotnet/metadata/names.h"

int main(int count, char** arguments) try {
  using namespace rea;
  using namespace rea::dotnet;
  if (count != 2) return 2;
  std::ifstream stream(arguments[1], std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(stream), {});
  const Assembly assembly(as_bytes(file));
  for (Token method{Table::method, 1}; assembly.tables.has(method); ++method.row) {
    const Address first = read_body(assembly, method.row).code.start;
    fmt::print("method {} {} {}\n", hex(assembly.address_of(method)), hex(first),
               Speller(assembly).definition(read_member(assembly, method)));
    for (const ListedInstruction& line : list_method(assembly, method.row).instructions)
      fmt::print("{} {}\n", hex(line.address), line.text);
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
