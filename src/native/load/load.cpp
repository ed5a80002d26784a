#include "native/load/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/enum_names.h"
#include "base/text.h"
#include "native/load/entries.h"
#include "native/load/format_reader.h"
#include "native/load/layout.h"

namespace rea::native {
namespace {

// Those that have no decoder here are for other engines.
const std::map<std::string, DataModel, std::less<>> raw_architectures{{"x86_64", {}},
                                                                      {"aarch64", {}},
                                                                      {"x86", {4, 4}},
                                                                      {"x86_16", {2, 4}},
                                                                      {"6502", {2, 4}},
                                                                      {"mipsel", {4, 4}},
                                                                      {"mips", {4, 4, std::endian::big}},
                                                                      {"ppc", {4, 4, std::endian::big}}};

Image load_raw(Bytes file, const LoadOptions& options) {
  constexpr std::string_view remedy =
      "For raw code give both: architecture (x86_64, x86, aarch64, x86_16, 6502, mips, mipsel or ppc) and base.";
  const auto refusal = [&](std::string cause) {
    return Error(ErrorCode::invalid_request, std::move(cause), std::string(remedy));
  };
  if (!options.architecture) throw refusal("load has a base but no architecture; a file is never rebased");
  Image image{.file = file,
              .architecture = architecture_named(lowercase(*options.architecture)),
              .raw_architecture = raw_architecture_named(*options.architecture)};
  if (!raw_architectures.contains(image.raw_architecture)) {
    throw refusal(fmt::format("load names the unknown architecture {}", in_quotes(*options.architecture)));
  }
  if (!options.base) throw refusal("load has an architecture but no base");
  if (file.empty()) throw damaged("the file is empty");

  image.base = *options.base;
  image.data_model = raw_architectures.at(image.raw_architecture);
  const uint64_t top =
      image.data_model.pointer_size < 8 ? uint64_t{1} << 8 * image.data_model.pointer_size : UINT64_MAX;
  if (image.base.value > top || file.size() > top - image.base.value) {
    throw refusal(
        fmt::format("{} at base {} pass the end of the address space", counted(file.size(), "byte"), hex(image.base)));
  }
  image.sections = map_sections(
      file, {{"raw", image.base, file.size(), 0, file.size(), true, false, SectionRole::mixed}}, image.gaps);
  return image;
}

void list_unknown_slots(Image& image) {
  for (const Import& import : image.imports) {
    image.unknown_slots.insert(image.unknown_slots.end(), import.slots.begin(), import.slots.end());
  }
  for (const Relocation& ifunc : image.ifunc_slots) image.unknown_slots.push_back(ifunc.slot);
  std::ranges::sort(image.unknown_slots);
  // A slot that is bound lazily starts out pointing at the code that binds it.
  auto unknown = image.unknown_slots.begin();
  std::erase_if(image.relocations, [&](const Relocation& relocation) {
    while (unknown != image.unknown_slots.end() && *unknown < relocation.slot) ++unknown;
    return unknown != image.unknown_slots.end() && *unknown == relocation.slot;
  });
}

void keep_entries_in_code(Image& image) {
  if (image.entry && !image.is_executable(*image.entry)) {
    add_gap(image.gaps, fmt::format("the entry point {} is not in executable memory", hex(*image.entry)));
  }
  std::unordered_set<Address> seen;
  std::erase_if(image.other_entries, [&](const Place& place) {
    return !image.is_executable(place.address) || !seen.insert(place.address).second;
  });
}

}  // namespace

Architecture architecture_named(std::string_view name) {
  if (name == "arm64" || name == "arm64e") return Architecture::aarch64;
  if (name == "x86-64" || name == "amd64" || name == "x64") return Architecture::x86_64;
  if (name == "i386" || name == "i686" || name == "x86-32") return Architecture::x86;
  return enum_named<Architecture>(name).value_or(Architecture::other);
}

std::string raw_architecture_named(std::string_view name) {
  const Architecture known = architecture_named(lowercase(name));
  return known != Architecture::other ? std::string(name_of(known)) : lowercase(name);
}

Image load_image(Bytes file, const LoadOptions& options) {
  if (options.architecture || options.base) return load_raw(file, options);

  std::unique_ptr<FormatReader> reader = open_reader(file);
  Image image{.file = file, .format = reader->format(), .architecture = architecture_named(reader->architecture())};
  reader->map(image);
  if (image.sections.empty()) {
    throw damaged("nothing in the file can be mapped: " +
                  (image.gaps.empty() ? "it has no contents to load" : image.gaps.front()));
  }
  image.reader = std::move(reader);
  sort_by_slot(image.ifunc_slots);
  list_unknown_slots(image);
  keep_entries_in_code(image);
  return image;
}

}  // namespace rea::native
