#pragma once

// Reads the objects that a language's runtime keeps in a program's data.

#include <string_view>
#include <unordered_map>
#include <vector>

#include "native/load/damage.h"
#include "native/load/image.h"

namespace rea::native {

class Objects {
 public:
  // `structure` must outlive this.
  Objects(const Image& image, std::string_view structure);

  const Image& image;
  const size_t word;

  // Each of these is paid for from an allowance, and throws `unsupported_target` where the file has no such bytes.
  uint64_t number(Address address, size_t size);
  int64_t signed_number(Address address, size_t size);
  std::string_view text(Address address);
  // Zero where it is null, or another file supplies it.
  Address pointer(Address slot);

  // The import that the word at `slot` points to or into. Empty if there is none.
  std::string_view import_at(Address slot) const;

  void spend(uint64_t bytes) { allowance_.spend(bytes); }

 private:
  std::string_view structure_;
  Allowance allowance_;
  std::unordered_map<Address, const Import*> imports_;  // by slot
};

// What the file's own pointers to an imported object point to: an ELF program's copy of it, or the slot by which
// MinGW's runtime will patch them.
std::optional<Address> stand_in(const Image& image, const Import& import);

// The sections that hold the program's own data.
bool holds_data(const Section& section);

// Where `text` stands in the program's data.
std::vector<Address> find_text(const Image& image, std::string_view text);

// The pointers in the program's data, in order of slot. Where nothing marks them, each word that lands in the image.
std::vector<Relocation> data_pointers(const Image& image);

}  // namespace rea::native
