#include <algorithm>

#include "base/enum_names.h"
#include "native/load/format_reader.h"
#include "native/load/traces.h"

namespace rea::native {
namespace {

constexpr size_t most_entry_points = 8;

// A section that was divided by the roles of its parts is one row again.
void list_layout(const Image& image, Overview& overview) {
  for (const Section& section : image.sections) {
    LayoutRow row{section.name,
                  section.range.start,
                  section.range.size(),
                  {'r', section.writable ? 'w' : '-', section.executable ? 'x' : '-'}};
    LayoutRow* last = overview.layout.empty() ? nullptr : &overview.layout.back();
    if (last != nullptr && last->name == row.name && last->permissions == row.permissions &&
        last->address + last->size == row.address) {
      last->size += row.size;
    } else {
      overview.layout.push_back(std::move(row));
    }
  }
}

void list_entry_points(const Image& image, Overview& overview) {
  if (image.entry) overview.entry_points.push_back({*image.entry, "entry"});
  const size_t listed = std::min(image.other_entries.size(), most_entry_points);
  for (const auto& [address, kind] : std::span(image.other_entries).first(listed))
    overview.entry_points.push_back({address, kind});
  if (listed < image.other_entries.size()) overview.more_entry_points = image.other_entries.size() - listed;
}

}  // namespace

Overview read_overview(const Image& image) {
  Overview overview{.format = name_of(image.format),
                    .architecture = image.reader->architecture(),
                    .size = image.file.size(),
                    .image_base = image.base,
                    .stripped = true,
                    .build_id = image.reader->build_id()};
  list_layout(image, overview);
  list_entry_points(image, overview);
  overview.looks_packed = signs_of_packing(image);
  image.reader->describe(image, overview);
  add_language_traces(image, overview);
  return overview;
}

}  // namespace rea::native
