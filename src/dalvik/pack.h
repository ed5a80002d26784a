#pragma once

// The files of one app in one run of bytes: `pack_magic`, then for each file its `packed_header` and its bytes.

#include <string>
#include <vector>

#include "base/bytes.h"
#include "domain/bytecode_files.h"

namespace rea::dalvik {

inline constexpr std::string_view pack_magic = app_pack_magic;

// The bytes of an `unread` file are a sentence that says why.
enum class FileRole : uint8_t { dex, manifest, resources, unread };

struct AppFile {
  std::string_view name;  // of the member; empty for a DEX file alone
  FileRole role = FileRole::dex;
  Bytes bytes;
};

std::string packed_header(std::string_view name, FileRole role, uint64_t size);

bool is_dex(Bytes file);
// A DEX file or a pack.
bool is_program(Bytes file);
// Of either. Where two DEX files define a class, the earlier one's is used.
std::vector<AppFile> files_of(Bytes program);

}  // namespace rea::dalvik
