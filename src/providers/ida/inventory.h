#pragma once

#include "native/load/image.h"
#include "providers/bridge/engine.h"
#include "providers/ida/client.h"

namespace rea::ida {

bridge::Inventory read_inventory(Client& client, const native::Image& image, const Progress& progress);

}  // namespace rea::ida
