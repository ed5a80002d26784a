#pragma once

// How a record is named and summed up wherever it is mentioned.

#include "report/document.h"
#include "report/selection.h"

namespace rea::report {

// With the start of its digest, where two files of the report have one name.
std::string file_name(const Selection& selection, const Subject& subject);
// "search `not in gzip format` in gzip"
Line question_line(const Selection& selection, const Question& question);
Line title_of(const Selection& selection, const Exhibit& exhibit);
// Its verdict or how many hits it has, and whether it was imported: what a quote from it could leave out.
Line outcome_of(const Exhibit& exhibit);
// "finding 2" or its short id, which leads to its card if it has one.
Span record_link(const Selection& selection, const std::string& id);
// Its link, its title and its outcome.
Line mention_of(const Selection& selection, const std::string& id);

std::vector<Block> caveats_of(const Exhibit& exhibit);

}  // namespace rea::report
