#pragma once

// What the engines that run on Java share.

#include <filesystem>

#include "domain/provider.h"

namespace rea::bridge {

// From a file of KEY=VALUE lines. Empty if either is missing.
std::string property(const std::filesystem::path& file, std::string_view key);
uint64_t major_of(std::string_view version);

struct Fault {
  std::string problem, remedy;
};

// That of JAVA_HOME, or else of the javac on PATH.
struct Jdk {
  explicit Jdk(const EngineSetup& setup);

  // Why it cannot run `engine`, which has this `id` in config.toml and needs the version `least`.
  std::optional<Fault> fault(std::string_view engine, std::string_view id, uint64_t least) const;

  std::filesystem::path home;  // empty if there is none
};

// They keep a JVM's files in `folder`, and its heap to half of the memory that is allowed.
std::vector<std::string> jvm_options(const std::filesystem::path& folder, const EngineSetup& setup);

}  // namespace rea::bridge
