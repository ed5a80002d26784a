#include "providers/ida/ida.h"

#include <fmt/core.h>

#include "process/host.h"
#include "providers/bridge/bridged_program.h"
#include "providers/bridge/scripts.h"
#include "providers/ida/inventory.h"
#include "providers/ida/listing.h"
#include "providers/ida/pseudocode.h"
#include "providers/ida/replies.h"
#include "providers/ida/same_bytes.h"

namespace rea {
namespace ida {
namespace {

namespace fs = std::filesystem;

bool is_url(const EngineSetup& setup) { return setup.location.contains("://"); }

std::string variable(const EngineSetup& setup, std::string_view name) {
  return std::string(text_of(member(setup.environment, name)));
}

// Workers announce themselves under HOME, where any supervisor may adopt them. So HOME stays the private folder, and
// only what IDA and Python need of the user's is pointed at.
process::Command headless_command(const EngineSetup& setup) {
  // The deadlines are rea's, so those of ida-pro-mcp are turned off.
  process::Command command{{bridge::find_engine(setup).value_or(setup.location), "--stdio"},
                           {{"IDA_MCP_OPEN_TIMEOUT", "0"}, {"IDA_MCP_TOOL_TIMEOUT_SEC", "0"}}};
  for (const char* name : {"PATH", "IDADIR", "IDAUSR"}) {
    if (setup.environment.contains(name)) command.environment[name] = variable(setup, name);
  }
  if (const fs::path home = variable(setup, "HOME"); !home.empty())
    command.environment.insert({{"IDAUSR", home / ".idapro"}, {"PYTHONUSERBASE", home / ".local"}});
  return command;
}

// Nobody else knows of this database, so it is enough that IDA put the code where the file says.
void require_own_addresses(Client& client, const native::Image& image) {
  constexpr uint64_t sample = 4096;
  std::vector<AddressRange> starts;
  for (const native::Section& section : image.sections) {
    if (section.executable)
      starts.push_back({section.range.start, section.range.start + std::min(sample, section.range.size())});
  }
  if (const auto difference = first_difference(client, image, starts))
    throw Error(ErrorCode::unsupported_target,
                fmt::format("IDA did not load the target as its headers say: the code differs at {}", hex(*difference)),
                "Use another provider.");
}

std::unique_ptr<Client> start_headless(const native::Image& image, const EngineSetup& setup, const Progress& progress) {
  process::PrivateFolder folder;
  const fs::path copy = bridge::copy_target(image.file, folder);
  progress("starting IDA");
  auto client = std::make_unique<Client>(stdio_transport(headless_command(setup), std::move(folder)), setup);
  progress("waiting for IDA's analysis");
  client->open_headless(copy);
  require_own_addresses(*client, image);
  return client;
}

// An attached database is checked after it has answered, so that a change in the meantime is caught too.
class IdaEngine final : public bridge::Engine {
 public:
  IdaEngine(const native::Image& image, const EngineSetup& setup, Progress progress)
      : image_(image),
        progress_(std::move(progress)),
        client_(is_url(setup) ? std::make_unique<Client>(http_transport(Url::parse(setup.location).value()), setup)
                              : start_headless(image, setup, progress_)) {
    if (is_url(setup)) attached_.emplace(*client_, image, progress_);
    client_->started();
  }

  bridge::Inventory inventory() override {
    bridge::Inventory found = read_inventory(*client_, image_, progress_);
    if (attached_) {
      attached_->require_same_database();
      attached_->require_same_bytes({{Address{0}, Address{UINT64_MAX}}});
    }
    return found;
  }

  bridge::Listing listing(Address entry) override {
    if (attached_) attached_->require_same_database();
    FlowChart chart = read_flow_chart(*client_, entry);
    std::vector<bridge::EngineInstruction> instructions = read_instructions(*client_, entry, chart);
    if (attached_) attached_->require_same_bytes(chart.ranges());
    return {std::move(instructions), std::move(chart.blocks)};
  }

  bridge::EnginePseudocode pseudocode(Address entry) override {
    const Json result = client_->call(Reading::decompile, {{"addr", hex(entry)}});
    if (attached_) {
      attached_->require_same_database();
      std::vector<AddressRange> sources = read_flow_chart(*client_, entry).ranges();
      std::ranges::copy(data_shown_in(result), std::back_inserter(sources));
      attached_->require_same_bytes(std::move(sources));
    }
    return pseudocode_in(result, image_);
  }

 private:
  const native::Image& image_;
  const Progress progress_;
  const std::unique_ptr<Client> client_;
  std::optional<AttachedDatabase> attached_;
};

}  // namespace
}  // namespace ida

Provider ida_provider(const EngineSetup& setup) {
  Provider provider{
      .identity = {"ida", "IDA", "unknown"},
      .formats = {"elf", "pe", "mach-o"},
      .setup = setup,
      .limitations =
          {bridge::never_run("IDA"),
           "ida-pro-mcp does not tell reads from writes, and gives no landing pads and no version of IDA",
           "IDA's pointers in data are listed only if they lead to a function, string, name or relocation's target"},
      .is_live = ida::is_url(setup)};
  std::string install = setup.location;
  if (ida::is_url(setup)) {
    if (!ida::Url::parse(setup.location)) {
      provider.unusable = ida::quoted_words(setup.location) + " is no http:// URL of a loopback host";
      provider.remedy =
          "Set REA_IDA_MCP to a URL such as http://127.0.0.1:13337/mcp. To reach another machine, forward a local "
          "port.";
    }
  } else if (const std::optional<std::string> program = bridge::find_engine(setup)) {
    // Installing another release writes the program anew.
    std::error_code problem;
    install = fmt::format("{} {} {} {}", *program,
                          std::filesystem::last_write_time(*program, problem).time_since_epoch().count(),
                          ida::variable(setup, "IDADIR"), ida::variable(setup, "IDAUSR"));
  } else {
    provider.unusable = "there is no program " + ida::quoted_words(setup.location);
    provider.remedy =
        "Install ida-pro-mcp 2, and set REA_IDA_MCP to its idalib-mcp, or to the URL that its plugin serves.";
  }
  provider.build_digest = bridge::build_digest_of("ida", install);
  return provider;
}

std::unique_ptr<Program> open_ida(const ProgramInput& input) {
  return bridge::open_bridged(input, {"IDA", false, [input](const native::Image& image) {
                                        return std::make_unique<ida::IdaEngine>(image, *input.setup, input.progress);
                                      }});
}

}  // namespace rea
