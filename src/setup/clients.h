#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/reflect.h"

namespace rea::setup {

BOOST_DEFINE_ENUM_CLASS(Level, user, project)

// How a client spells the entry of a server.
struct Dialect {
  std::string_view table = "mcpServers";
  std::string_view type;  // none is written if this is empty
  std::string_view environment = "env";
  bool command_is_list = false;  // and holds the arguments too
  std::string_view inner_table;  // newer files have the servers in this, inside `table`
};

// What a client was seen to refuse in its JSON.
struct Strictness {
  bool refuses_comments = false;
  bool refuses_trailing_commas = false;
  bool refuses_mark = false;
};

// Where one installation of a client keeps its configuration.
struct Location {
  std::filesystem::path folder;              // there once the client has run
  std::vector<std::filesystem::path> files;  // it reads any of them
  std::filesystem::path skills;              // empty if it reads none from the disk
};

struct Client {
  std::string id, name;
  std::vector<std::string> programs;
  Dialect dialect;
  Strictness strictness;
  std::vector<Location> user, project;

  const std::vector<Location>& locations(Level level) const { return level == Level::user ? user : project; }
  bool is_detected() const;
};

// One file of one client.
struct Place {
  const Client* client;
  Level level;
  std::filesystem::path file, skills;
};

// The project is the current folder.
std::span<const Client> clients();
// In the order of `clients`, and each once. Throws `invalid_request`.
std::vector<const Client*> clients_named(std::span<const std::string> names);
std::vector<const Client*> all_clients();
std::vector<const Client*> detected_clients();

// Every file that the client may read.
std::vector<Place> places_of(const Client& client, Level level);

}  // namespace rea::setup
