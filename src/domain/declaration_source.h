#pragma once

#include "domain/function_shape.h"

namespace rea {

// A Program whose file declares things that are in no function's shape, such as constants, is also one of these.
class DeclarationSource {
 public:
  virtual ~DeclarationSource() = default;
  virtual std::vector<LooseData> declared_data(std::vector<std::string>& gaps) const = 0;
};

}  // namespace rea
