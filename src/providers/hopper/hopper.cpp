#include "providers/hopper/hopper.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "native/load/load.h"
#include "process/host.h"
#include "providers/bridge/bridged_program.h"
#include "providers/bridge/script_engine.h"
#include "providers/bridge/scripts.h"

namespace rea {
namespace {

namespace fs = std::filesystem;
using native::Format;
using native::SectionRole;

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::unsupported_target, "Hopper is not given this file: " + problem,
              "Use another provider. docs/hopper.md has the files that Hopper is given.");
}

const native::Section& first_code(const native::Image& image) {
  const auto code = std::ranges::find_if(
      image.sections, [](const native::Section& section) { return section.executable && !section.bytes.empty(); });
  if (code == image.sections.end()) refuse("it has no code");
  return *code;
}

// Unless it is told both the loader and the processor, Hopper asks in a dialog.
std::vector<std::string> loader_options(const native::Image& image) {
  static const std::map<Format, std::string> loaders{
      {Format::elf, "ELF"}, {Format::pe, "WinPE"}, {Format::mach_o, "Mach-O"}};
  static const std::map<std::string, std::string> processors{{"x86_64", "--intel-64"},
                                                             {"x86", "--intel-32"},
                                                             {"aarch64", "--aarch64"},
                                                             {"arm", "--armv7"},
                                                             {"armv7", "--armv7"}};
  const Overview overview = native::read_overview(image);
  if (!loaders.contains(image.format)) refuse("its format is " + overview.format);
  if (!processors.contains(overview.architecture)) refuse("its architecture is " + overview.architecture);
  if (overview.kind == "object file") refuse("it is an object file, which Hopper lays out in its own way");
  first_code(image);
  return {"-l", loaders.at(image.format), processors.at(overview.architecture)};
}

// A second Hopper may hand its file and its script to the first, which is not ours to use.
void require_only_instance(const fs::path& launcher) {
  if (const std::optional<std::string> other = process::process_running(launcher)) {
    throw Error(
        ErrorCode::provider_unavailable,
        fmt::format("Hopper is already running, as process {}, and a second one may hand the target to it", *other),
        "Quit that Hopper. If rea started it, call close_binary on its target.");
  }
}

// Hopper needs a display, and keeps its licence below HOME.
std::map<std::string, std::string> environment_for(const EngineSetup& setup) {
  std::map<std::string, std::string> environment;
  for (const char* name : {"HOME", "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "QT_QPA_PLATFORM"}) {
    if (const Json& value = member(setup.environment, name); value.is_string()) environment[name] = text_of(value);
  }
  if (!environment.contains("WAYLAND_DISPLAY")) environment.erase("XDG_RUNTIME_DIR");
  return environment;
}

// What the script cannot learn from Hopper's API: how to find the image base, which pointers the loader fixes, and
// where the linker may have put stubs.
JsonObject layout_of(const native::Image& image) {
  const auto is_in_table = [&](Address slot) {
    const native::Section* section = image.section_at(slot);
    return section != nullptr && section->role == SectionRole::slots;
  };
  JsonObject import_slots, own_slots;
  for (const native::Import& import : image.imports) {
    for (const Address slot : import.slots) {
      if (is_in_table(slot) || (image.format == Format::pe && slot == import.slots.front()))
        import_slots[hex(slot)] = import.name;
    }
  }
  for (const auto& [slot, target] : image.relocations) {
    if (is_in_table(slot)) own_slots[hex(slot)] = hex(target);
  }
  std::vector<bridge::EngineRange> stub_areas;
  for (const native::Section& section : image.sections) {
    if (section.role == SectionRole::stubs || section.role == SectionRole::mixed || image.format == Format::pe)
      stub_areas.push_back({section.range.start, section.range.end});
  }
  const native::Section& code = first_code(image);
  return {{"code_offset", code.file_offset.value},
          {"code_past_base", code.range.start - image.base},
          {"import_slots", std::move(import_slots)},
          {"own_slots", std::move(own_slots)},
          {"stub_areas", to_json(stub_areas)}};
}

bridge::Launch launch_for(const native::Image& image, const std::vector<std::string>& loader,
                          const EngineSetup& setup) {
  const std::string launcher = bridge::find_engine(setup).value_or(setup.location);
  require_only_instance(launcher);
  process::PrivateFolder folder;
  const std::string target = bridge::copy_target(image.file, folder);
  bridge::write_scripts("hopper", folder.path() / "scripts");
  process::Command command{{launcher}, environment_for(setup)};
  command.environment["REA_BRIDGE_FOLDER"] = folder.path();
  command.words.insert(command.words.end(), loader.begin(), loader.end());
  command.words.insert(command.words.end(),
                       {"--analysis", "--python", folder.path() / "scripts/rea_bridge.py", "--executable", target});
  JsonObject analysis = layout_of(image);
  analysis["target"] = target;
  return {"Hopper",          std::move(command),
          std::move(folder), std::move(analysis),
          image.base,        "REA_HOPPER_STARTUP_TIMEOUT_MS"};
}

}  // namespace

Provider hopper_provider(const EngineSetup& setup) {
  const std::optional<std::string> launcher = bridge::find_engine(setup);
  // Only a running Hopper tells its version, so the launcher's stamp stands for it.
  Provider provider{
      .identity = {"hopper", "Hopper", "unknown"},
      .build_digest = bridge::build_digest_of("hopper", current_stamp(launcher.value_or("")).value_or("")),
      .formats = {"elf", "pe", "mach-o"},
      .setup = setup,
      .limitations = {bridge::never_run("Hopper")}};
  if (!launcher) {
    provider.unusable = setup.location + " is no program that can be run";
    provider.remedy =
        "Set HOPPER_LAUNCHER_PATH, or launcher under [hopper] in config.toml, to Hopper's program, which is usually "
        "/opt/hopper/bin/Hopper.";
  }
  return provider;
}

std::unique_ptr<Program> open_hopper(const ProgramInput& input) {
  const std::vector<std::string> loader = loader_options(native::load_image(input.file, input.load));
  return bridge::open_bridged(input, {"Hopper", false, [input, loader](const native::Image& image) {
                                        return bridge::start_script_engine(launch_for(image, loader, *input.setup),
                                                                           *input.setup, input.progress);
                                      }});
}

}  // namespace rea
