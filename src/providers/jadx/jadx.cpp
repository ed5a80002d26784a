#include "providers/jadx/jadx.h"

#include <fmt/core.h>

#include <atomic>

#include "dalvik/pack.h"
#include "domain/pseudocode.h"
#include "providers/bridge/jdk.h"
#include "providers/bridge/script_connection.h"
#include "providers/bridge/scripts.h"
#include "providers/builtin/programs.h"

namespace rea {
namespace {

namespace fs = std::filesystem;
using bridge::Fault;

// A release has lib/jadx-1.5.1-all.jar. Maven gives jadx-core-1.5.1.jar and the others that it needs.
struct Install {
  explicit Install(const EngineSetup& setup) : folder(setup.location), jdk(setup) {
    std::error_code problem;
    const fs::path libraries = fs::is_directory(folder / "lib", problem) ? folder / "lib" : folder;
    for (fs::directory_iterator entry(libraries, problem), end; !problem && entry != end; entry.increment(problem)) {
      if (entry->path().extension() == ".jar") jars.push_back(entry->path());
    }
    std::ranges::sort(jars);
    for (const std::string& jar : jars) {
      const std::string name = fs::path(jar).stem();
      if (name.starts_with("jadx-core-")) version = name.substr(10);
      if (name.starts_with("jadx-") && name.ends_with("-all") && name.size() > 9)
        version = name.substr(5, name.size() - 9);
    }
  }

  std::optional<Fault> fault() const {
    constexpr uint64_t least_java = 17;
    if (version.empty())
      return Fault{folder.string() + " holds no JADX",
                   "Set JADX_INSTALL_DIR to the folder that has lib/jadx-VERSION-all.jar."};
    if (version.starts_with("0.") || (version.starts_with("1.") && bridge::major_of(version.substr(2)) < 5))
      return Fault{"this is JADX " + version, "Install JADX 1.5 or later."};
    if (folder.native().contains(':'))
      return Fault{"Java cannot load from " + folder.string(), "Move JADX to a folder with no colon in its path."};
    return jdk.fault("the bridge to JADX", "jadx", least_java);
  }

  // All that its answers depend on.
  std::string description() const {
    std::string text;
    std::error_code problem;
    for (const fs::path jar : jars)
      text += fmt::format("{} {}\n", jar.filename().string(), fs::file_size(jar, problem));
    return text;
  }

  fs::path folder;
  bridge::Jdk jdk;
  std::vector<std::string> jars;
  std::string version;
};

// What JADX is given, under names of ours. It keeps one class of each name, and Android loads the earliest. That is
// JADX's choice too if the earliest file comes last, or, in later versions, is named as in an APK.
struct Copy {
  std::string name;
  dalvik::AppFile file;
};

std::vector<Copy> copies_of(Bytes program) {
  std::vector<Copy> copies;
  std::optional<dalvik::AppFile> table;
  for (const dalvik::AppFile& file : dalvik::files_of(program)) {
    if (file.role == dalvik::FileRole::dex)
      copies.push_back({copies.empty() ? "classes.dex" : fmt::format("classes{}.dex", copies.size() + 1), file});
    // It reads one table, and a bundle's only with a plug-in.
    const bool is_table = file.role == dalvik::FileRole::resources && file.name.ends_with(".arsc");
    if (is_table && (!table || file.bytes.size() > table->bytes.size())) table = file;
  }
  std::ranges::reverse(copies);
  if (table) copies.push_back({"resources.arsc", *table});
  return copies;
}

bridge::Launch launch_for(const ProgramInput& input, std::span<const Copy> copies) {
  const Install install(*input.setup);
  process::PrivateFolder folder;
  bridge::write_scripts("jadx", folder.path() / "scripts");
  std::vector<std::string> files;
  for (const auto& [name, file] : copies) {
    bridge::write_private_file(folder.path() / name, as_text(file.bytes));
    files.push_back(name);
  }
  process::Command command{bridge::jvm_options(folder.path(), *input.setup)};
  command.words.insert(command.words.begin(), install.jdk.home / "bin/java");
  command.words.insert(command.words.end(),
                       {"-Djava.awt.headless=true", "-cp", joined(install.jars, ":"), "scripts/ReaJadx.java"});
  return {.name = "JADX",
          .command = std::move(command),
          .folder = std::move(folder),
          .analysis = {{"files", to_json(files)}},
          .timeout_variable = "REA_JADX_STARTUP_TIMEOUT_MS"};
}

struct JavaLine {
  std::string text;
  std::vector<uint64_t> offsets;  // of instructions, in code units from the first
};
BOOST_DESCRIBE_STRUCT(JavaLine, (), (text, offsets))

struct JavaSource {
  std::vector<JavaLine> lines;
  std::vector<std::string> limitations;
  std::optional<std::string> failure;
};
BOOST_DESCRIBE_STRUCT(JavaSource, (), (lines, limitations, failure))

// One JVM for all calls on a target. It starts when it is first needed, and again after it has failed.
class Jadx {
 public:
  explicit Jadx(ProgramInput input) : input_(std::move(input)), copies_(copies_of(input_.file)) {}

  JavaSource source_of(std::string_view member, std::string_view descriptor) {
    const auto copy = std::ranges::find_if(
        copies_, [&](const Copy& one) { return one.file.name.empty() || one.file.name == member; });
    if (copy == copies_.end()) return {.failure = "JADX was not given its file"};
    const size_t failures_before = failures_;
    const std::lock_guard lock(mutex_);
    // Or each thread that waited would start one in turn, and fail the same way.
    if (failures_ != failures_before) std::rethrow_exception(last_failure_);
    try {
      if (!script_) script_.emplace(launch_for(input_, copies_), *input_.setup, input_.progress);
      return script_->ask<JavaSource>("source", {{"file", copy->name}, {"descriptor", valid_utf8(descriptor)}});
    } catch (const std::exception&) {
      script_.reset();
      last_failure_ = std::current_exception();
      ++failures_;
      throw;
    }
  }

 private:
  const ProgramInput input_;
  const std::vector<Copy> copies_;
  std::mutex mutex_;
  std::optional<bridge::ScriptConnection> script_;
  std::atomic<size_t> failures_ = 0;
  std::exception_ptr last_failure_;
};

class JavaPseudocode final : public PseudocodeSource {
 public:
  JavaPseudocode(std::shared_ptr<Jadx> jadx, const Program& program, const CodeIndex& index)
      : jadx_(std::move(jadx)), regions_(program.regions()), index_(index) {}

  Pseudocode pseudocode(const CodeIndex::Function& function, unsigned /*jobs*/) const override {
    const auto symbols = index_.symbols_at(function.entry);
    const auto method = std::ranges::find_if(
        symbols, [&](const CodeIndex::Symbol& symbol) { return index_.text(symbol.mangled).contains("->"); });
    const auto region =
        std::ranges::find_if(regions_, [&](const Region& one) { return one.range.contains(function.entry); });
    if (method == symbols.end() || region == regions_.end())
      return {.failure = "it is no method that JADX could be asked for"};
    JavaSource source = jadx_->source_of(region->name, index_.text(method->mangled));
    Pseudocode code{.limitations = std::move(source.limitations), .failure = std::move(source.failure)};
    code.assumptions = {"it is JADX's source, with none of an analyst's names, and has not been checked by running"};
    for (const auto& [text, offsets] : source.lines) {
      SourceLine& line = code.lines.emplace_back(SourceLine{escaped(text)});
      for (const uint64_t offset : offsets) {
        const Address address = function.entry + 2 * offset;
        if (index_.function_containing(address) == &function) line.addresses.push_back(address);
      }
    }
    return code;
  }

  std::string compilable(const CodeIndex::Function* /*function*/, unsigned /*jobs*/,
                         const Progress& /*progress*/) const override {
    throw Error(ErrorCode::capability_unavailable, "JADX's source is for reading, and is not made to compile alone",
                "Leave out --compilable.");
  }

  bool resolves_calls() const override { return false; }

 private:
  const std::shared_ptr<Jadx> jadx_;
  const std::vector<Region>& regions_;
  const CodeIndex& index_;
};

}  // namespace

Provider jadx_provider(const EngineSetup& setup) {
  const Install install(setup);
  Provider provider{.identity = {"jadx", "JADX", install.version.empty() ? "unknown" : install.version},
                    .build_digest = bridge::build_digest_of("jadx", install.description()),
                    .formats = {"dex"},
                    .setup = setup,
                    .limitations = {"only pseudocode is JADX's; the rest is read by rea"}};
  if (const auto fault = install.fault())
    std::tie(provider.unusable, provider.remedy) = std::tie(fault->problem, fault->remedy);
  return provider;
}

std::unique_ptr<Program> open_jadx(const ProgramInput& input) {
  return open_dalvik_with(input,
                          [jadx = std::make_shared<Jadx>(input)](const Program& program, const CodeIndex& index) {
                            return std::make_unique<JavaPseudocode>(jadx, program, index);
                          });
}

}  // namespace rea
