// What Ghidra's and Hopper's bridges and IDA say of a program. The topic of a line is the request that it answers.

#include <fmt/core.h>

#include "base/error.h"
#include "driver.h"
#include "providers/bridge/bridged_program.h"
#include "providers/ida/inventory.h"
#include "providers/ida/listing.h"
#include "providers/ida/pseudocode.h"

namespace {

using namespace rea;

std::optional<fuzz::Replies> replies;

// As ScriptConnection does, it refuses a reply of another shape.
template <class Reply>
Reply reply_to(std::string_view topic) {
  try {
    return from_json<Reply>(parse_json(replies->next(topic).value_or(""), topic));
  } catch (const std::exception& error) {
    throw Error(ErrorCode::provider_unavailable, error.what());
  }
}

class PlayedBridge final : public bridge::Engine {
 public:
  bridge::Inventory inventory() override { return reply_to<bridge::Inventory>("inventory"); }
  bridge::Listing listing(Address /*entry*/) override { return reply_to<bridge::Listing>("listing"); }
  bridge::EnginePseudocode pseudocode(Address /*entry*/) override {
    return reply_to<bridge::EnginePseudocode>("pseudocode");
  }
};

class PlayedTransport final : public ida::Transport {
 public:
  void send(std::string_view message, process::Deadline /*deadline*/) override {
    request_ = parse_json(message, "a request");
  }

  std::string receive(process::Deadline /*deadline*/) override {
    return fmt::format(R"({{"id": {}, "result": {{"structuredContent": {}}}}})", json_text(member(request_, "id")),
                       replies->next(text_of(member(member(request_, "params"), "name"))).value_or("{}"));
  }

  // The input must not choose a port to connect to.
  ida::Url download_server(std::string_view /*named*/) const override {
    throw Error(ErrorCode::provider_unavailable, "no download");
  }

 private:
  Json request_;
};

class PlayedIda final : public bridge::Engine {
 public:
  explicit PlayedIda(const native::Image& image) : image_(image) {}

  bridge::Inventory inventory() override {
    return ida::read_inventory(client_, image_, [](std::string_view) {});
  }
  bridge::Listing listing(Address entry) override {
    const ida::FlowChart chart = ida::read_flow_chart(client_, entry);
    chart.ranges();
    return {ida::read_instructions(client_, entry, chart), chart.blocks};
  }
  bridge::EnginePseudocode pseudocode(Address /*entry*/) override {
    const Json result = client_.call(ida::Reading::decompile);
    ida::data_shown_in(result);
    return ida::pseudocode_in(result, image_);
  }

 private:
  const native::Image& image_;
  ida::Client client_{std::make_unique<PlayedTransport>(), {}};
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<uint8_t> returns(0x800, 0xc3);
  static bool is_ida = false;
  is_ida = as_text({data, size}).starts_with("entity_query");
  replies.emplace(Bytes(data, size));
  const auto open = [](const ProgramInput& input) {
    const auto start = [](const native::Image& image) -> std::unique_ptr<bridge::Engine> {
      if (is_ida) return std::make_unique<PlayedIda>(image);
      return std::make_unique<PlayedBridge>();
    };
    return bridge::open_bridged(input, {"an engine", false, start});
  };
  fuzz::may_refuse([&] { fuzz::exercise(open, returns, {.architecture = "x86_64", .base = Address{0x1000}}); });
  return 0;
}
