#pragma once

#include "workspace/annotation_log.h"

namespace rea {

// Where the batch that an undo would take back stands among those of all targets. Zero if there is none.
uint64_t standing_batch_order(Store& store, const AnnotationLog::Revision& revision);

}  // namespace rea
