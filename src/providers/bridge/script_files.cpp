#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "providers/bridge/scripts.h"
#include "providers/builtin/build_identity.h"

namespace rea::bridge {

void write_private_file(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code problem;
  std::filesystem::create_directories(path.parent_path(), problem);
  if (!replace_file(path, {as_bytes(bytes)}))
    throw Error(ErrorCode::resource_constraint, with_errno("cannot write " + path.string()),
                "Set TMPDIR to a folder that has room.");
}

std::filesystem::path copy_target(Bytes file, const process::PrivateFolder& folder) {
  write_private_file(folder.path() / "target", as_text(file));
  return folder.path() / "target";
}

void write_scripts(std::string_view engine, const std::filesystem::path& folder) {
  for (const auto& [path, text] : bridge_scripts()) {
    if (path.starts_with(engine)) write_private_file(folder / std::filesystem::path(path).filename(), text);
  }
}

std::string build_digest_of(std::string_view engine, std::string_view install) {
  Sha256 digest;
  digest.add(as_bytes(build_digest));
  digest.add(as_bytes(install));
  for (const auto& [path, text] : bridge_scripts()) {
    if (path.starts_with(engine)) digest.add(as_bytes(text));
  }
  return digest.finish();
}

}  // namespace rea::bridge
