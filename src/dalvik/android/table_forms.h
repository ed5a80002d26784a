#pragma once

// The two forms that resources.h reads.

#include "dalvik/android/resources.h"

namespace rea::dalvik::android {

bool is_chunked_table(Bytes file);
void read_chunked_table(Bytes file, const ResourceVisitor& visitor, Gaps& gaps);

bool is_bundle_table(Bytes file);
void read_bundle_table(Bytes file, const ResourceVisitor& visitor, Gaps& gaps);

}  // namespace rea::dalvik::android
