#pragma once

// How each kind of record is shown.

#include "report/document.h"
#include "report/selection.h"

namespace rea::report {

Card finding_card(const Selection& selection, const Finding& finding);
Card record_card(const Selection& selection, const Exhibit& exhibit);

// Pseudocode beside assembly, and the control-flow graph.
std::vector<Block> code_blocks(const Exhibit& dossier);
// Of trace_call_path or trace_feature. It has no node if the result has no edge.
Graph call_graph(const Selection& selection, const Exhibit& trace);

}  // namespace rea::report
