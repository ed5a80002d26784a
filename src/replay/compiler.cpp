#include "replay/compiler.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "native/decompile/c/syntax.h"
#include "process/host.h"
#include "process/owned_process.h"
#include "replay/world.h"

namespace rea::replay {
namespace {

namespace fs = std::filesystem;
using native::Architecture;
using native::Format;

constexpr std::chrono::seconds longest_step{30};
constexpr uint64_t most_memory = uint64_t{2} << 30, longest_output = 4 << 20, longest_message = 2000;

// Debian has no compiler for Windows on AArch64.
bool is_built_as_pe(const native::Image& image) {
  return image.format == Format::pe && image.architecture != Architecture::aarch64;
}

// Mach-O's conventions are near enough to Linux's, and Placer knows the rest.
std::string triple_of(const native::Image& image) {
  if (image.architecture == Architecture::arm) return "arm-linux-gnueabihf";
  if (image.architecture == Architecture::riscv32) return "riscv64-linux-gnu";
  if (image.architecture == Architecture::mips && image.data_model.byte_order == std::endian::little)
    return "mipsel-linux-gnu";
  const std::string machine =
      image.architecture == Architecture::x86 ? "i686" : std::string(name_of(image.architecture));
  return machine + (is_built_as_pe(image) ? "-w64-mingw32" : "-linux-gnu");
}

// One compiler serves every convention of its processor.
std::vector<std::string> processor_flags(const native::Image& image) {
  const unsigned floats = image.float_argument_size;
  const std::string suffix = floats == 8 ? "d" : floats == 4 ? "f" : "";
  switch (image.architecture) {
    case Architecture::aarch64:
      return {"-mno-outline-atomics"};
    case Architecture::arm:
      // Only the address of one of the target's functions tells its instruction set.
      return {"-mfpu=vfpv4-d16", floats != 0 ? "-mfloat-abi=hard" : "-mfloat-abi=softfp", "-mlong-calls"};
    case Architecture::mips:
      return {floats != 0 ? "-mhard-float" : "-msoft-float"};
    case Architecture::riscv32:
      return {"-march=rv32imafdc", "-mabi=ilp32" + suffix};
    case Architecture::riscv64:
      return {"-mabi=lp64" + suffix};
    default:
      return {};
  }
}

// Otherwise its helpers are the target's, or models. ARM's are the same for every convention.
bool suits_libgcc(const native::Image& image) {
  const bool may_differ = image.architecture == Architecture::mips || image.architecture == Architecture::riscv64;
  return image.architecture != Architecture::riscv32 && (!may_differ || image.float_argument_size == 8);
}

bool is_host(const std::string& triple) {
  utsname host{};
  return uname(&host) == 0 && triple == std::string(host.machine) + "-linux-gnu";
}

std::string package_of(std::string triple, bool is_cxx) {
  std::string compiler = is_cxx ? "g++" : "gcc";
  if (is_host(triple)) return compiler;
  if (triple.ends_with("mingw32")) triple = "mingw-w64-" + triple.substr(0, triple.find('-'));
  std::ranges::replace(triple, '_', '-');
  return compiler + '-' + triple;
}

// What stands between each `before` and the next of `ends`.
void add_quoted(std::string_view text, std::string_view before, std::string_view ends, std::set<std::string>& found) {
  for (size_t at = 0; (at = text.find(before)) != std::string_view::npos;) {
    text.remove_prefix(at + before.size());
    found.emplace(text.substr(0, text.find_first_of(ends)));
  }
}

// From a rule for make.
std::vector<fs::path> prerequisites(std::string_view rule) {
  std::vector<std::string> words{""};
  for (size_t at = rule.find(": ") + 1; at < rule.size(); ++at) {
    const bool is_escape = at + 1 < rule.size() && (rule[at] == '\\' ? std::string_view(" #\n").contains(rule[at + 1])
                                                                     : rule.substr(at, 2) == "$$");
    at += is_escape ? 1 : 0;
    if (rule[at] == '\n' || (rule[at] == ' ' && !is_escape)) {
      words.emplace_back();
    } else {
      words.back() += rule[at];
    }
  }
  std::erase(words, "");
  return {words.begin(), words.end()};
}

void write_file(const fs::path& path, std::string_view text) {
  if (!replace_file(path, {as_bytes(text)}))
    throw Error(ErrorCode::resource_constraint, with_errno("cannot write " + path.string()));
}

}  // namespace

Compiler::Compiler(const Subject& subject, bool is_cxx, std::string search_path)
    : subject_(subject), search_path_(std::move(search_path)) {
  const std::string triple = triple_of(subject.image), gcc = is_cxx ? "g++" : "gcc",
                    clang = is_cxx ? "clang++" : "clang";
  std::vector<std::string> names{triple + '-' + gcc};
  if (is_host(triple)) names.push_back(gcc);
  // Clang needs lld, which cannot give names addresses in a PE file.
  if (!is_built_as_pe(subject.image)) {
    const auto toolchain = subject.model.program().overview().toolchain.value_or(std::vector<std::string>());
    const bool is_clangs =
        subject.image.format == Format::mach_o ||
        std::ranges::any_of(toolchain, [](const std::string& tool) { return lowercase(tool).contains("clang"); });
    // For 32-bit RISC-V, Clang would not find the headers.
    const bool comes_first = is_clangs && subject.image.architecture != Architecture::riscv32;
    names.insert(comes_first ? names.begin() : names.end(), {clang + "-19", clang});
  }
  for (const std::string& name : names) {
    const std::optional<std::string> path = process::find_program(name, search_path_);
    is_clang_ = name.starts_with("clang");
    std::error_code problem;
    if (!path || (is_clang_ && !process::find_program("ld.lld", fs::canonical(*path, problem).parent_path().string() +
                                                                    ':' + search_path_)))
      continue;
    command_ = {*path};
    if (is_clang_) command_.push_back("--target=" + triple);
    std::ranges::copy(processor_flags(subject.image), std::back_inserter(command_));
    return;
  }
  const std::string package = package_of(triple, is_cxx);
  throw Error(ErrorCode::provider_unavailable,
              fmt::format("PATH has no {} compiler for {}, which the package {} provides", is_cxx ? "C++" : "C", triple,
                          package),
              "Install it: apt-get install " + package)
      .with("package", Json(package));
}

Compiler::Output Compiler::run(std::span<const std::string> arguments) const {
  process::Command command{command_, {{"PATH", search_path_ + ":/usr/bin:/bin"}, {"LC_ALL", "C"}}, most_memory, true};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  const process::Deadline deadline = std::chrono::steady_clock::now() + longest_step;
  process::OwnedProcess compiler(command);
  compiler.close_input();
  Output output;
  std::array<char, 4096> buffer{};
  try {
    while (const size_t count = compiler.read(buffer, deadline)) {
      if (output.text.size() < longest_output) output.text.append(buffer.data(), count);
    }
    const process::Exit exit = compiler.wait(deadline);
    output.succeeded = !exit.by_signal && exit.number == 0;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::provider_timeout) throw;
    throw Error(error.code(), fmt::format("the compiler took over {} s", longest_step.count()),
                "Give a smaller source, which includes only files.");
  }
  const std::string own_folder = folder_.path().string() + '/';
  for (size_t at = 0; !output.succeeded && (at = output.text.find(own_folder, at)) < longest_message;)
    output.text.erase(at, own_folder.size());
  return output;
}

std::string Compiler::version() const {
  const std::string text = run(std::array<std::string, 1>{"--version"}).text;
  return text.substr(0, text.find('\n'));
}

std::vector<std::string> Compiler::target_flags(uint64_t base) const {
  const native::Image& image = subject_.image;
  // Thread-local variables become plain ones, since there is one thread.
  std::vector<std::string> flags{
      "-g", "-w", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-D__thread=", "-D_Thread_local=", "-Dthread_local="};
  const bool is_far =
      base >> 30 != 0 || (image.architecture == Architecture::mips && (base | image.base.value) >> 28 != 0);
  if (!is_built_as_pe(image)) flags.emplace_back(image.relocatable || is_far ? "-fPIE" : "-fno-PIE");
  if (image.format == Format::mach_o || image.format == Format::pe) flags.emplace_back("-fsigned-char");
  flags.insert(flags.end(), {"-idirafter", folder_.path()});
  return flags;
}

Build Compiler::build(const Source& source, std::vector<std::string> flags, uint64_t base,
                      const Resolver& resolve) const {
  const fs::path copy = folder_.path() / (source.is_cxx ? "candidate.cpp" : "candidate.c"),
                 rule = folder_.path() / "rule";
  write_file(copy, fmt::format("{}#line 1 {}\n{}\n", source.prelude,
                               c::string_literal(
                                   source.path ? source.path->filename().string() : copy.filename().string(), true),
                               source.text));
  // glibc has one of these, which only lists what it lacks, for each convention that it was built for.
  fs::create_directory(folder_.path() / "gnu");
  for (const char* convention : {"soft", "o32_soft", "ilp32", "ilp32d", "lp64"})
    write_file(folder_.path() / fmt::format("gnu/stubs-{}.h", convention), "");
  std::ranges::copy(target_flags(base), std::back_inserter(flags));
  if (source.is_cxx) flags.emplace_back("-std=gnu++20");
  if (!source.prelude.empty())
    flags.insert(flags.end(), {"-std=gnu17", "-fno-builtin", "-fno-strict-aliasing", "-fwrapv",
                               "-Wno-error=int-conversion", "-Wno-error=incompatible-pointer-types"});
  if (source.path) flags.insert(flags.end(), {"-iquote", source.path->parent_path()});
  flags.insert(flags.end(), {"-MD", "-MF", rule, "-MT", "unit", "-c", copy, "-o", folder_.path() / "candidate.o"});
  if (const Output output = run(flags); !output.succeeded) {
    const std::string message = shortened(valid_utf8(trimmed(output.text)), longest_message);
    throw Error(ErrorCode::invalid_request, std::string(does_not_compile) + message,
                "Mend the source, and call again.");
  }
  Build build{link(base, resolve), prerequisites(read_text_file(rule))};
  std::erase_if(build.headers, [&](const fs::path& header) {
    return header.string().starts_with(folder_.path().string()) || header.string().starts_with("/usr/");
  });
  return build;
}

// The first attempt only lists what is undefined.
std::string Compiler::link(uint64_t base, const Resolver& resolve) const {
  const bool is_pe = is_built_as_pe(subject_.image);
  const fs::path linked = folder_.path() / "candidate.exe", script = folder_.path() / "names.ld";
  std::vector<std::string> words{
      "-nostdlib",
      "-static",
      folder_.path() / "candidate.o",
      "-o",
      linked,
      fmt::format("-Wl,--no-demangle,-e,0,{}={}", is_pe || is_clang_ ? "--image-base" : "-Ttext-segment", hex(base))};
  words.emplace_back(is_pe ? "-Wl,--disable-auto-import,--disable-reloc-section" : "-Wl,--no-relax");
  words.emplace_back(is_clang_ ? "-fuse-ld=lld" : "-fno-use-linker-plugin");
  words.emplace_back(is_clang_ ? "-Wl,--error-limit=0" : "-Wl,--warn-once");
  if (subject_.image.architecture == Architecture::arm) words.emplace_back("-Wl,--no-warn-mismatch");
  if (suits_libgcc(subject_.image)) words.emplace_back("-lgcc");
  Output output = run(words);
  if (output.text.contains("-lgcc")) words.pop_back(), output = run(words);

  std::set<std::string> names;
  add_quoted(output.text, "undefined reference to `", "'", names);
  for (const std::string_view before : {"undefined symbol: ", "undefined hidden symbol: "})
    add_quoted(output.text, before, "\n", names);
  if (!output.succeeded && !names.empty()) {
    std::string definitions;
    for (const std::string& name : names) {
      if (name.contains('"')) throw Error(ErrorCode::invalid_request, "the source uses the name " + in_quotes(name));
      definitions += fmt::format("\"{}\" = {};\n", name, hex(resolve(name)));
    }
    write_file(script, definitions);
    words.push_back(script);
    output = run(words);
  }
  if (!output.succeeded)
    throw Error(ErrorCode::invalid_request,
                "the source does not link: " + shortened(valid_utf8(trimmed(output.text)), longest_message),
                "Mend the source, and call again.");
  const FileVersion file = FileVersion::of(linked);
  if (file.size > 2 * World::candidate_room)
    throw Error(ErrorCode::resource_constraint, "the candidate takes more than 32 MiB");
  return std::string(as_text(MappedFile(file).bytes()));
}

}  // namespace rea::replay
