#pragma once

// How an analyst's words appear in results, and are told from the target's.

#include <memory>

#include "domain/annotations.h"
#include "domain/answer.h"
#include "domain/pseudocode.h"

namespace rea {

// The same pseudocode, with the analyst's comments above their lines. `annotations` must outlive it.
std::unique_ptr<PseudocodeSource> with_comments(std::unique_ptr<PseudocodeSource> source, const CodeIndex& index,
                                                const Annotations& annotations);

// A sentence that lists the analyst's names in a result, if it has any.
std::optional<std::string> analyst_names_in(const Json& result, const Annotations& annotations);

// Says what an answer owes to the analyst, which makes it no stronger than an inference.
void declare_annotations(const Annotations& annotations, Answer<Json>& answer);

}  // namespace rea
