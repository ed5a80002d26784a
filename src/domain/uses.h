#pragma once

// Who uses an address, directly or through a table that holds it.

#include <optional>
#include <vector>

#include "domain/code_model.h"

namespace rea {

struct Use {
  const CodeIndex::Function* function;
  Address site;
  Address to;
  ReferenceKind kind;
  Confidence confidence;
  std::optional<Address> via;  // where the function refers only to a table or a header: the way on from there
};

// The string or the sized data symbol that holds `address`, or else that one address.
AddressRange object_at(const CodeIndex& index, Address address);

// Every instruction that refers into `range`, then up to `most_indirect` that refer to a table with a pointer into it.
// With none, those that take an address a little below it, as of its array or its length.
// The usual bound keeps a table that all functions share from costing each of its entries a list of them all.
std::vector<Use> uses_of(const CodeIndex& index, AddressRange range, size_t most_indirect = 64);
// The first of each function.
std::vector<Use> one_for_each_function(std::vector<Use> uses);

// The pointers of the table that an instruction refers to at `address`, if it is one.
std::span<const CodeIndex::Edge> table_at(const CodeIndex& index, Address address);

// The string that nothing refers to, just after the address that an instruction takes; null if there is none.
const CodeIndex::String* string_after_header(const CodeIndex& index, const CodeIndex::Edge& edge);

// The instructions and data that hold a function's address other than to call it.
std::vector<Address> where_address_is_taken(const CodeIndex& index, Address function);

// Why a function may have callers that no call instruction in this file shows, other than through a pointer.
std::optional<std::string> outside_caller(const CodeModel& model, Address function);
// Declares those callers, and any through a pointer.
void declare_hidden_callers(const CodeModel& model, Address function, Coverage& coverage);
// Declares what a function may go on to that was not followed. Calls matter only to an answer that lists callees.
void declare_unfollowed_flow(const CodeIndex& index, const CodeIndex::Function& function, bool with_calls,
                             Coverage& coverage, std::span<const Reference> resolved = {});

}  // namespace rea
