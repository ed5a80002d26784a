#include "providers/bridge/script_engine.h"

#include <fmt/core.h>

namespace rea::bridge {
namespace {

constexpr size_t longest_inventory = 512 << 20;

class ScriptEngine final : public Engine {
 public:
  ScriptEngine(Launch launch, const EngineSetup& setup, const Progress& progress)
      : script_(std::move(launch), setup, progress) {}

  std::optional<Address> image_base() const { return parse_address(text_of(member(script_.analysed(), "image_base"))); }

  Inventory inventory() override { return script_.ask<Inventory>("inventory", {}, longest_inventory); }
  Listing listing(Address entry) override { return script_.ask<Listing>("listing", {{"entry", hex(entry)}}); }
  EnginePseudocode pseudocode(Address entry) override {
    return script_.ask<EnginePseudocode>("pseudocode", {{"entry", hex(entry)}});
  }
  std::vector<std::string> apply(const Annotations& annotations) override {
    // Each typed variable costs a decompilation.
    return script_.ask<std::vector<std::string>>("apply", {{"entries", annotations.entries()}},
                                                 ScriptConnection::longest_reply,
                                                 ScriptConnection::Wait::as_for_analysis);
  }

 private:
  ScriptConnection script_;
};

}  // namespace

std::unique_ptr<Engine> start_script_engine(Launch launch, const EngineSetup& setup, const Progress& progress) {
  const std::string name = launch.name;
  const Address own_base = launch.image_base;
  auto engine = std::make_unique<ScriptEngine>(std::move(launch), setup, progress);
  if (const auto base = engine->image_base(); base != own_base)
    throw Error(ErrorCode::unsupported_target,
                fmt::format("{} put the target at {}, and its own address is {}", name,
                            base ? hex(*base) : "no address", hex(own_base)),
                "Use another provider.");
  return engine;
}

}  // namespace rea::bridge
