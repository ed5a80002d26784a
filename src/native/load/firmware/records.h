#pragma once

// The files that a device programmer takes: records that each say "put these bytes there".

#include <optional>
#include <string>
#include <vector>

#include "native/load/damage.h"
#include "native/load/image.h"

namespace rea::native::firmware {

struct Records {
  struct Piece {
    Address address;
    uint64_t offset = 0;  // in `bytes`
    uint64_t size = 0;
  };

  Format format = Format::raw;
  std::vector<uint8_t> bytes;
  std::vector<Piece> pieces;  // in the order of their bytes
  std::optional<Address> entry;
  std::string architecture;  // where the file declares it
  std::string label;         // what the file says of itself
  Gaps gaps;

  // Joins the bytes to the last piece if they follow it.
  void add(Address address, Bytes data);
};

// Nothing if the file is of none of the formats. The pieces are in address order, and none touches another.
std::optional<Records> read_records(Bytes file);

// These give the pieces in the file's order.
std::optional<Records> read_text_records(Bytes file);
std::optional<Records> read_uf2(Bytes file);

}  // namespace rea::native::firmware
