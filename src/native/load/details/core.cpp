#include "native/load/details/core.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "domain/made_up_names.h"
#include "native/load/details/core_notes.h"
#include "native/load/details/parts.h"
#include "native/load/format_reader.h"

namespace rea::native {
namespace {

constexpr uint64_t page_size = 0x1000;

std::optional<std::string> build_id_of(Bytes file) {
  std::optional<std::string> id;
  Gaps unread;
  if (as_text(file).starts_with("\177ELF")) attempt(unread, [&] { id = open_elf(file)->build_id(); });
  return id;
}

// The kernel dumps the first page of each ELF file, where its build id is.
std::optional<std::string> build_id_in(const Image& core, const CoreModule& module) {
  return build_id_of(clipped(core.bytes_at(module.range.start), 0, page_size));
}

// A file whose code some thread may be in.
struct Wanted {
  const CoreModule* module = nullptr;  // null for the program, where the core file lists no mappings
  std::optional<std::string> name;
  std::optional<std::string> build_id;
};

std::vector<Wanted> wanted_files(const Image& core, const CoreNotes& notes) {
  constexpr size_t most_files = 4;
  constexpr std::string_view deleted = " (deleted)";
  if (notes.modules.empty()) return {{nullptr, plain_file_name(notes.program_name)}};
  std::vector<Wanted> wanted;
  for (const CoreThread& thread : notes.threads) {
    const CoreModule* module = thread.pc ? notes.module_at(*thread.pc) : nullptr;
    if (module == nullptr || wanted.size() == most_files || std::ranges::count(wanted, module, &Wanted::module) != 0)
      continue;
    const std::string_view path =
        module->path.substr(0, module->path.size() - (module->path.ends_with(deleted) ? deleted.size() : 0));
    wanted.push_back({module, plain_file_name(path), build_id_in(core, *module)});
  }
  return wanted;
}

// The functions of a file that was mapped.
class Functions {
 public:
  Functions(const Image& image, DebugFiles files) : tables_(read_code_tables(image, files)) {
    for (SymbolFacts& symbol : read_names(image, files).symbols) {
      if (symbol.kind == SymbolKind::function && (symbols_.empty() || symbols_.back().address != symbol.address))
        symbols_.push_back(std::move(symbol));
    }
  }

  Observed<std::string> name_at(Address address) const {
    const auto symbol = std::ranges::upper_bound(symbols_, address, {}, &SymbolFacts::address);
    if (symbol != symbols_.begin() && address - symbol[-1].address < symbol[-1].size) return row_text(symbol[-1].name);
    const auto code =
        std::ranges::upper_bound(tables_.ranges, address, {}, [](const CodeRange& row) { return row.range.start; });
    if (code == tables_.ranges.begin() || !code[-1].range.contains(address)) return std::nullopt;
    const Address start = code[-1].range.start;
    return symbol != symbols_.begin() && symbol[-1].address == start ? row_text(symbol[-1].name) : made_up_name(start);
  }

 private:
  CodeTables tables_;
  std::vector<SymbolFacts> symbols_;
};

// How far the file was moved when it was loaded. Nothing if it is not the one that is wanted.
std::optional<uint64_t> shift_of(const Image& file, const Wanted& wanted, const CoreNotes& notes) {
  const uint64_t base = file.base.value & -page_size;
  if (wanted.build_id)
    return wanted.build_id == file.reader->build_id() ? std::optional(wanted.module->range.start.value - base)
                                                      : std::nullopt;
  if (!notes.entry || !file.entry) return std::nullopt;
  // The low bit marks Thumb code.
  const uint64_t shift = (notes.entry->value | 1) - (file.entry->value | 1);
  const bool fits =
      wanted.module != nullptr ? shift == wanted.module->range.start.value - base : shift % page_size == 0;
  return fits ? std::optional(shift) : std::nullopt;
}

// False if the file is not the one that is wanted.
bool name_functions(const Image& core, const Wanted& wanted, Bytes candidate, DebugFiles files, CoreNotes& notes) {
  if (wanted.build_id && wanted.build_id != build_id_of(candidate)) return false;
  const Image file = load_image(candidate, {});
  const auto shift = shift_of(file, wanted, notes);
  if (!shift || file.format != Format::elf || file.architecture != core.architecture) return false;
  // The candidate is no debug file for itself.
  std::vector<Bytes> others;
  std::ranges::copy_if(files, std::back_inserter(others),
                       [&](Bytes other) { return other.data() != candidate.data(); });
  const Functions functions(file, others);
  for (CoreThread& thread : notes.threads) {
    if (!thread.pc || notes.module_at(*thread.pc) != wanted.module || !file.is_executable(*thread.pc - *shift))
      continue;
    if (!thread.file) thread.file = row_text(notes.program_name);
    thread.address = *thread.pc - *shift;
    thread.function = functions.name_at(*thread.address);
  }
  return true;
}

void find_functions(const Image& core, DebugFiles files, CoreNotes& notes, ProgramDetails& details) {
  for (const Wanted& wanted : wanted_files(core, notes)) {
    const std::string name = row_text(wanted.name.value_or("the program"));
    const bool is_found = std::ranges::any_of(files, [&](Bytes candidate) {
      bool is_it = false;
      Gaps is_another;
      attempt(is_another, [&] { is_it = name_functions(core, wanted, candidate, files, notes); });
      return is_it;
    });
    if (!is_found) {
      add_gap(details.gaps,
              fmt::format("no copy of {} that matches the core file was found, so its functions are unknown; "
                          "put one beside the core file",
                          name));
      continue;
    }
    details.rest_on(wanted.build_id ? Confidence::derived : Confidence::inferred);
    details.limitations.push_back(
        fmt::format("functions in {} are read from a separate file with the same {}", name,
                    wanted.build_id ? "build id" : "entry point, which may be of another build"));
  }
}

}  // namespace

bool is_core(const Image& image) {
  return image.format == Format::elf &&
         ByteReader(image.file, "ELF header", image.data_model.byte_order).seek(EI_NIDENT).u16() == ET_CORE;
}

std::vector<std::string> mapped_file_paths(const Image& core) {
  Gaps told_with_the_details;
  const CoreNotes notes = read_core_notes(elf::File(core.file), told_with_the_details);
  std::vector<std::string> paths;
  for (const auto& [module, name, build_id] : wanted_files(core, notes)) {
    if (name) paths.push_back(*name);
    if (!build_id) continue;
    for (const std::string_view folder :
         {"bin", "sbin", "local/bin", "lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
      if (name) paths.push_back(fmt::format("/usr/{}/{}", folder, *name));
    }
    paths.push_back(fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", build_id->substr(0, 2), build_id->substr(2)));
  }
  return paths;
}

void add_crash(const Image& core, DebugFiles files, ProgramDetails& details) {
  CoreNotes notes = read_core_notes(elf::File(core.file), details.gaps);
  if (!notes.modules.empty()) details.mapped_files.emplace();
  for (const CoreModule& module : notes.modules)
    details.mapped_files->push_back({row_text(module.path), module.range.start, build_id_in(core, module)});
  details.crash = notes.crash;
  if (notes.threads.empty()) return;
  for (CoreThread& thread : notes.threads) {
    if (const CoreModule* module = thread.pc ? notes.module_at(*thread.pc) : nullptr)
      thread.file = row_text(module->path);
  }
  find_functions(core, files, notes, details);
  details.crash->function = notes.threads.front().function;
  details.threads = std::move(notes.threads);
  details.limitations.emplace_back("stacks are not unwound, so callers are unknown");
}

}  // namespace rea::native
