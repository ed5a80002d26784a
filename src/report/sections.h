#pragma once

#include "report/document.h"
#include "report/selection.h"

namespace rea::report {

Document document_of(const Selection& selection);

}  // namespace rea::report
