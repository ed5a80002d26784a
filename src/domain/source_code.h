#pragma once

// What a program that is text has beyond any other. Each of its files is a region, named as the member is, and an
// address is the region's start plus an offset in the text.

#include "domain/application.h"
#include "domain/function_shape.h"

namespace rea {

struct SourcePosition {
  std::string member;  // empty for a file alone
  uint64_t line = 1;
  uint64_t column = 1;                  // in UTF-16 units, as editors and stack traces count
  std::optional<std::string> original;  // "src/main.ts:12:5", by a source map
};

// Threads may share it.
class SourceCode : public ShapeSource {
 public:
  // Nothing for an address that stands for an import or a channel.
  virtual std::optional<SourcePosition> position_of(Address address) const = 0;
  // Reads "12", "12:5", "main.js:12:5" or a position in an original source.
  virtual std::optional<Address> address_of(std::string_view position) const = 0;
  virtual ApplicationFacts application(const CodeIndex& index) const = 0;
  // The text of an original source, where a source map holds it.
  virtual std::optional<std::string> embedded_source(std::string_view name) const = 0;
};

}  // namespace rea
