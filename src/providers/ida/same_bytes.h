#pragma once

// ida-pro-mcp does not give the digest that a database recorded when it was made: it hashes whatever file now lies at
// the input path. So that digest can only refute, and it is the bytes in the database that confirm.

#include "native/load/image.h"
#include "providers/ida/client.h"

namespace rea::ida {

// The first address in the ranges at which the database differs from the target, other than as a loader makes it.
std::optional<Address> first_difference(Client& client, const native::Image& image,
                                        std::span<const AddressRange> ranges);

// A database that somebody else has open, and may patch, rebase or replace at any time.
class AttachedDatabase {
 public:
  // Waits for its analysis. Throws `artifact_integrity_mismatch` unless all its code and data are the target's.
  AttachedDatabase(Client& client, const native::Image& image, const Progress& progress);

  // Each throws `artifact_changed`.
  void require_same_database() const;
  void require_same_bytes(std::vector<AddressRange> ranges) const;

 private:
  void require_same_digest() const;

  Client& client_;
  const native::Image& image_;
  std::string identity_;
  std::vector<AddressRange> compared_;
};

}  // namespace rea::ida
