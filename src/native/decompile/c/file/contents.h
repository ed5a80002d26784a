#pragma once

// What goes into a compilable file: some functions, and all that they lead to through code and data.

#include <map>
#include <set>

#include "native/decompile/c/file/data_plan.h"
#include "native/decompile/c/file/file.h"

namespace rea::native::c {

struct Contents {
  const CodeIndex::Function* root = nullptr;  // null for the whole program
  std::map<Address, Function> functions;
  std::map<size_t, Type> imports;  // each with a type that code uses it at; null if only data points to it
  std::set<Address> startup;       // left out, unless code that is kept names them
  DataPlan data;
  bool has_thread_data = false;  // a copy of the target's
  bool is_in_place = false;      // only the root has a body, and no data is copied
};

Contents gather_contents(const Image& image, const CodeIndex& index, const Decompile& decompile,
                         const CodeIndex::Function* root, unsigned jobs, bool is_in_place);

// Whether code may reach more than the object itself, which is a `global`, with `parent` as its only use.
bool is_address_taken(const Expression& object, const Expression* parent);
// A string of wide characters is kept as data, since compilers differ on their size.
bool is_wide_string(const Expression& expression);
bool is_exported_data(const Image& image, const CodeIndex::Symbol& symbol);

}  // namespace rea::native::c
