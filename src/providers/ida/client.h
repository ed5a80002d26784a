#pragma once

#include <boost/describe/enum.hpp>

#include "domain/provider.h"
#include "providers/ida/transport.h"

namespace rea::ida {

// The allow-list. No other tool or resource of ida-pro-mcp can be named, so nothing is changed, saved or closed.
BOOST_DEFINE_ENUM_CLASS(Reading, server_health, get_bytes, entity_query, analyze_batch, xref_query, basic_blocks,
                        disasm, decompile)
BOOST_DEFINE_ENUM_CLASS(Resource, metadata, segments)

// An MCP client of ida-pro-mcp. All calls share the deadline of the start until `started`, and then each has its own.
class Client {
 public:
  Client(std::unique_ptr<Transport> transport, const EngineSetup& setup);

  // Has idalib-mcp analyse the file in a worker of its own. Later calls are about that database.
  void open_headless(const std::filesystem::path& file);
  void started() { is_starting_ = false; }

  // The whole result, however long.
  Json call(Reading tool, JsonObject arguments = {});
  // Only a GUI serves these.
  Json read(Resource resource);

 private:
  Json call_tool(std::string_view name, JsonObject arguments);
  Json request(std::string_view method, JsonObject parameters);
  auto in_time(const auto& work);

  const std::unique_ptr<Transport> transport_;
  const std::chrono::milliseconds startup_time_, request_time_;
  const process::Deadline startup_deadline_;
  bool is_starting_ = true;
  std::optional<std::string> database_;
  int64_t last_id_ = 0;
};

}  // namespace rea::ida
