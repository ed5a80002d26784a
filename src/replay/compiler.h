#pragma once

// Turns a candidate's source into a linked image for the target's architecture and ABI. Nothing that is built runs
// on the host.

#include <filesystem>
#include <functional>

#include "process/private_folder.h"
#include "replay/subject.h"

namespace rea::replay {

struct Source {
  std::string text;
  std::optional<std::filesystem::path> path;
  bool is_cxx = false;
  std::string prelude;  // for pseudocode
};

struct Build {
  std::string file;
  std::vector<std::filesystem::path> headers;  // other than the system's
};

inline constexpr std::string_view does_not_compile = "the source does not compile: ";

class Compiler {
 public:
  // Prefers the target's own kind. Throws `provider_unavailable`, naming a package.
  Compiler(const Subject& subject, bool is_cxx, std::string search_path);

  // The address of a name that the source leaves undefined. It throws if there is none.
  using Resolver = std::function<uint64_t(const std::string& name)>;
  // Throws `invalid_request` with the compiler's message.
  Build build(const Source& source, std::vector<std::string> flags, uint64_t base, const Resolver& resolve) const;

  std::string version() const;

 private:
  struct Output {
    bool succeeded = false;
    std::string text;
  };

  Output run(std::span<const std::string> arguments) const;
  std::vector<std::string> target_flags(uint64_t base) const;
  std::string link(uint64_t base, const Resolver& resolve) const;

  const Subject& subject_;
  const std::string search_path_;
  std::vector<std::string> command_;
  bool is_clang_ = false;
  process::PrivateFolder folder_;
};

}  // namespace rea::replay
