#include "dalvik/pack.h"

#include <algorithm>

namespace rea::dalvik {

std::string packed_header(std::string_view name, FileRole role, uint64_t size) {
  std::string header(1, static_cast<char>(role));
  for (const uint64_t number : {uint64_t{name.size()}, size}) {
    for (unsigned shift = 0; shift < 64; shift += 8) header += static_cast<char>(number >> shift);
  }
  return header.append(name);
}

bool is_dex(Bytes file) { return as_text(file).starts_with("dex\n0"); }

bool is_program(Bytes file) { return is_dex(file) || as_text(file).starts_with(pack_magic); }

std::vector<AppFile> files_of(Bytes program) {
  if (!as_text(program).starts_with(pack_magic)) return {{.bytes = program}};
  std::vector<AppFile> files;
  ByteReader reader(program, "the files of an app");
  reader.seek(pack_magic.size());
  while (!reader.at_end()) {
    const FileRole role = std::min(FileRole{reader.u8()}, FileRole::unread);
    const uint64_t name_size = reader.u64();
    const uint64_t size = reader.u64();
    files.push_back({as_text(reader.take(name_size)), role, reader.take(size)});
  }
  return files;
}

}  // namespace rea::dalvik
