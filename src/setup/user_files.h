#pragma once

// Files that belong to the user or to a client. Every failure throws, with the cause.

#include <filesystem>
#include <optional>
#include <string>

namespace rea::setup {

// A dangling link is there too.
bool is_there(const std::filesystem::path& path);
bool is_same_file(const std::filesystem::path& left, const std::filesystem::path& right);
// With every link followed, even one that leads to no file yet.
std::filesystem::path resolved(const std::filesystem::path& path);
// With ~ for the home folder, and safe on a terminal.
std::string shown(const std::filesystem::path& path);
// The program at an absolute path, or of that name on PATH.
std::optional<std::string> program_at(const std::string& command);

// Nothing if there is no such file.
std::optional<std::string> read_bytes(const std::filesystem::path& path);
// Of the file, or of the folders that it would be made in.
void require_writable(const std::filesystem::path& path);

enum class Readers : bool { owner, usual };

// Writes the file whole, or deletes it, if it still holds `before`. Its owner and mode stay. `readers` is for a new
// one.
void exchange_bytes(const std::filesystem::path& path, const std::optional<std::string>& before,
                    const std::optional<std::string>& after, Readers readers);

}  // namespace rea::setup
