#pragma once

// The files of one JavaScript program: a script alone, or all that bear on the scripts of a container.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"

namespace rea::javascript {

// The last three have no text.
enum class FileRole : uint8_t { script, page, json, source_map, bytecode, addon, unread };

struct SourceFile {
  std::string name;  // as a member is named; empty for a file alone
  FileRole role = FileRole::script;
  std::string_view text;  // UTF-8, with no byte-order mark
  // Of its first byte. One more address than its text has is its own, and stands for its top-level code.
  Address base;
  std::string problem;  // why it is unread, or what is wrong with it

  Address top_level() const { return base + text.size(); }
  bool has_code() const { return role == FileRole::script || role == FileRole::page; }
};

class Sources {
 public:
  // `bytes` are one script or page as it was saved, or a pack of files. They must outlive this.
  explicit Sources(Bytes bytes);

  // In order of address. Those with code come first, so that their addresses are short.
  const std::vector<SourceFile>& files() const { return files_; }
  // Each is null if there is none.
  const SourceFile* file_at(Address address) const;
  // By its path, as `path_of` gives it.
  const SourceFile* find(std::string_view path) const;
  // Addresses from here on are in no file.
  Address end() const;

 private:
  struct Paths;

  std::vector<SourceFile> files_;
  std::shared_ptr<const std::string> decoded_;
  std::shared_ptr<Paths> paths_;
};

// A pack is this, and then each file as `packed` gives it.
inline constexpr std::string_view pack_magic{"\0rea scripts\0", 13};
// `saved` is the file as it was saved, and is not looked at for a role with no text.
std::string packed(std::string_view name, FileRole role, Bytes saved, std::string_view problem);

// As the running program would name it from the target's root: "/resources/app.asar/main.js".
std::string path_of(const SourceFile& file);

}  // namespace rea::javascript
