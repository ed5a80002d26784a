#pragma once

// One `Reader` for each family of formats.

#include <filesystem>

#include "containers/directory.h"

namespace rea::containers {

void read_zip(const Content& content, Surroundings& surroundings, Directory& directory);
// tar, cpio, ar and deb, 7z, ISO 9660 and cab.
void read_archive(const Content& content, Surroundings& surroundings, Directory& directory);
// A compressed tar or cpio gives its members. Any other stream gives one, `data`.
void read_stream(const Content& content, Surroundings& surroundings, Directory& directory);
void read_rpm(const Content& content, Surroundings& surroundings, Directory& directory);
void read_asar(const Content& content, Surroundings& surroundings, Directory& directory);
void read_squashfs(const Content& content, Surroundings& surroundings, Directory& directory);
void read_uimage(const Content& content, Surroundings& surroundings, Directory& directory);
void read_fit(const Content& content, Surroundings& surroundings, Directory& directory);
void read_wasm_component(const Content& content, Surroundings& surroundings, Directory& directory);
void read_fat_mach_o(const Content& content, Surroundings& surroundings, Directory& directory);
// A PE file's resources, and whatever else is embedded in a program, a picture or a document.
void read_embedded(const Content& content, Surroundings& surroundings, Directory& directory);
// The files of a single-file .NET application, and an assembly's managed resources. Each stored one has its `offset`.
void read_dotnet_members(const Content& content, Directory& directory);
// Through unblob or binwalk.
void read_with_unpacker(const Content& content, Surroundings& surroundings, Directory& directory);

// `owner` is kept for as long as an entry is.
void read_folder(const std::filesystem::path& folder, Directory& directory,
                 const std::shared_ptr<const void>& owner = nullptr);

bool is_tar(Bytes bytes);
bool is_cpio(Bytes bytes);
bool is_asar(Bytes bytes);
bool is_fit(Bytes bytes);

// How long a whole one is, or nothing if the bytes do not start one.
std::optional<uint64_t> zip_size(Bytes bytes, uint64_t end_record);
std::optional<uint64_t> device_tree_size(Bytes bytes);
// With its own end record, and no comment.
bool ends_as_zip(Bytes bytes);

}  // namespace rea::containers
