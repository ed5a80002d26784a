#pragma once

#include "domain/unpacker.h"
#include "session/caller.h"
#include "workspace/cache.h"

namespace rea {

// The file or folder on disk that a target is, or lies in.
struct Source {
  FileVersion file;
  std::optional<std::string> sha256;  // of a file
  std::optional<Unpacker> unpacker;
  std::string key;  // changes whenever any member could

  static Source of(const std::filesystem::path& path, const Cache& cache, const Caller& caller);
};

// It is remembered by the file's stamp. Throws `resource_constraint` past 4 GiB.
std::string digest_of(const FileVersion& file, const Cache& cache, const Caller& caller);

}  // namespace rea
