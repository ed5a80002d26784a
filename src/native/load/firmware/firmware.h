#pragma once

// Programs with no headers: raw bytes, and the files of records that are written to a device.

#include <memory>
#include <optional>
#include <string>

#include "native/load/format_reader.h"

namespace rea::native {

class FirmwareReader : public FormatReader {
 public:
  // As Identity::guess.
  virtual std::optional<std::string> guess() const = 0;
};

// Null if the file has no records, starts with no vector table, and `options` name neither architecture nor base.
// Throws `invalid_request` if they leave one of the two unknown.
std::unique_ptr<FirmwareReader> open_firmware(Bytes file, const LoadOptions& options);

// The reader of a file of any kind, firmware included. Throws as `open_reader` does.
std::unique_ptr<FormatReader> open_program(Bytes file, const LoadOptions& options);

}  // namespace rea::native
