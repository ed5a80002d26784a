#pragma once

#include <map>

#include "setup/clients.h"
#include "setup/edit/document.h"

namespace rea::setup {

// What a client starts.
struct Launch {
  std::vector<std::string> words;  // none if the entry names no program
  std::map<std::string, std::string> environment;

  auto operator<=>(const Launch&) const = default;
};

// The entry named `rea` in one file of one client, whether or not it is there.
class Entry {
 public:
  // Throws if the file cannot be parsed, or has no room for an entry.
  Entry(const Place& place, std::string_view bytes);

  const Keys& keys() const { return keys_; }
  const Json& value() const { return document_.at(keys_); }
  bool exists() const { return document_.has(keys_); }
  Launch launch() const;
  // `known_command` is what setup wrote there, if that is known.
  bool is_ours(std::string_view known_command) const;
  bool is_disabled() const;

  // Each gives what it wrote, and nothing that the file held.
  JsonObject write_anew(const Launch& launch);
  JsonObject update(const Launch& launch);

  Document& document() { return document_; }

 private:
  Keys below(std::initializer_list<std::string_view> names) const;

  Dialect dialect_;
  Document document_;
  Keys keys_;
};

// This executable, and the variables that it needs to find this workspace.
Launch own_launch(const std::filesystem::path& workspace);

}  // namespace rea::setup
