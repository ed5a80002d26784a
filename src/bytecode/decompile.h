#pragma once

#include <functional>
#include <memory>
#include <span>

#include "bytecode/method.h"
#include "domain/annotations.h"
#include "domain/pseudocode.h"

namespace rea::bytecode {

// Text for reading. A method that is inconsistent or too large gives a `failure`.
Pseudocode decompile(Method method, std::span<const VariableNote> notes = {});

// Threads may call it at once. An Error that it throws becomes the failure of that one function.
using Lift = std::function<Method(Address entry)>;

// With the analyst's names for variables. The annotations must outlive it.
std::unique_ptr<PseudocodeSource> open_pseudocode(Lift lift, const Annotations& annotations);

}  // namespace rea::bytecode
