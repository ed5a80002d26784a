#pragma once

// The devices that a value is for, spelled as in the name of a resource folder: "de-rAT-land-xhdpi". Empty for all.

#include "dalvik/android/message.h"

namespace rea::dalvik::android {

// From a ResTable_config of any size.
std::string configuration_text(Bytes structure);
std::string configuration_text(const Message& message);

}  // namespace rea::dalvik::android
