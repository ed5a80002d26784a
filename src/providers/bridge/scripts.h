#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "base/bytes.h"
#include "base/embedded.h"
#include "process/private_folder.h"

namespace rea {

// The files below bridges/.
std::span<const EmbeddedFile> bridge_scripts();

}  // namespace rea

namespace rea::bridge {

// Those of one engine.
void write_scripts(std::string_view engine, const std::filesystem::path& folder);
// Of this build of rea, that engine's scripts, and what tells one install of it from another.
std::string build_digest_of(std::string_view engine, std::string_view install);

// With its own name kept out of it, since an engine may misread a name, or write beside the file.
std::filesystem::path copy_target(Bytes file, const process::PrivateFolder& folder);

// Throws `resource_constraint`.
void write_private_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace rea::bridge
