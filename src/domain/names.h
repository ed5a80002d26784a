#pragma once

// How addresses are named, and how every such name is read back.

#include <optional>
#include <string>

#include "domain/code_model.h"

namespace rea {

// "int ns::f<char>(int) const" gives "int ns::f<char>". Go's "main.(*T).Check" has no parameters.
std::string_view without_parameters(std::string_view name);

// A name that symbols at several addresses share has its address added: helper@0x1130.
std::string name_of(const CodeIndex& index, const CodeIndex::Symbol& symbol);
// A symbol, sub_1130 for a function with none, or either with an offset: table+0x10.
std::optional<std::string> name_at(const CodeIndex& index, Address address);
// The name is the address itself where there is no other.
Place place_at(const CodeIndex& index, Address address);

// Where something leads, which may have no name.
struct Referent {
  Address address;
  std::optional<std::string> name;
};
BOOST_DESCRIBE_STRUCT(Referent, (), (address, name))

// The text from `address` to the end of the string that holds it, shortened to about `limit` bytes.
std::optional<std::string> string_at(const CodeIndex& index, Address address, size_t limit);
bool is_import(const CodeIndex& index, Address address);
// Executable and in no string, whether or not a function was found there.
bool may_be_code(const CodeModel& model, Address address);

// Reads a name (mangled, demangled, or less its parameters or scope) or an address in any usual spelling.
// Throws `not_found` with near names, or `ambiguous` with the candidates.
Address resolve(const CodeModel& model, std::string_view text);
// Throws `unsupported_target` if the file is cut short before an address in `region`.
void require_bytes(const Region& region, Address address);
// The function that holds what `text` names; a stub for a function defined in this file gives that function.
const CodeIndex::Function& resolve_function(const CodeModel& model, std::string_view text);

}  // namespace rea
