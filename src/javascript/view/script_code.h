#pragma once

#include "domain/source_code.h"
#include "javascript/view/files.h"

namespace rea::javascript {

class ScriptCode final : public SourceCode {
 public:
  explicit ScriptCode(const Files& files) : files_(files) {}

  std::optional<SourcePosition> position_of(Address address) const override;
  std::optional<Address> address_of(std::string_view position) const override;
  FunctionShape shape(const CodeIndex& index, const CodeIndex::Function& function) const override;
  ApplicationFacts application(const CodeIndex& index) const override;
  std::optional<std::string> embedded_source(std::string_view name) const override;

 private:
  const Files& files_;
};

}  // namespace rea::javascript
