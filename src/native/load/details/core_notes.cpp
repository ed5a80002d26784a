#include "native/load/details/core_notes.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "native/load/details/parts.h"

namespace rea::native {
namespace {

constexpr int illegal = 4, arithmetic = 8, segmentation = 11;

// Indices in the machine's `elf_gregset_t`.
struct RegisterPlaces {
  uint16_t machine;
  size_t word_size;
  size_t pc;
  size_t sp;
};

constexpr auto register_places = std::to_array<RegisterPlaces>({{EM_X86_64, 8, 16, 19},
                                                                {EM_386, 4, 12, 15},
                                                                {EM_AARCH64, 8, 32, 31},
                                                                {EM_ARM, 4, 15, 13},
                                                                {EM_RISCV, 8, 0, 2},
                                                                {EM_RISCV, 4, 0, 2},
                                                                {EM_MIPS, 4, 40, 35},
                                                                {EM_PPC, 4, 32, 1},
                                                                {EM_PPC64, 8, 32, 1}});

// Those that dump core, and the one with which a debugger stops a process.
std::string signal_name(const elf::File& file, int number) {
  static const std::map<int, std::string> shared = {{3, "QUIT"}, {illegal, "ILL"},    {5, "TRAP"},
                                                    {6, "ABRT"}, {arithmetic, "FPE"}, {segmentation, "SEGV"}};
  static const std::map<int, std::string> usual = {{7, "BUS"}, {19, "STOP"}, {24, "XCPU"}, {25, "XFSZ"}, {31, "SYS"}};
  static const std::map<int, std::string> mips = {{10, "BUS"}, {12, "SYS"}, {23, "STOP"}, {30, "XCPU"}, {31, "XFSZ"}};
  for (const auto* names : {&shared, file.machine == EM_MIPS ? &mips : &usual}) {
    if (names->contains(number)) return "SIG" + names->at(number);
  }
  return number == 0 ? "none" : fmt::format("signal {}", number);
}

void read_status(const elf::File& file, ByteReader status, CoreNotes& notes) {
  const size_t word = file.word_size;
  const int signal = status.seek(12).u16();
  CoreThread& thread = notes.threads.emplace_back(CoreThread{status.seek(16 + 2 * word).u32()});
  if (notes.threads.size() == 1) {
    notes.crash.signal = signal_name(file, signal);
    notes.crash.thread = thread.id;
  }
  const auto* places = std::ranges::find_if(register_places, [&](const RegisterPlaces& known) {
    return known.machine == file.machine && known.word_size == word;
  });
  if (places == register_places.end()) throw damaged("the registers of " + elf::machine_name(file) + " are not read");
  const uint64_t registers = 32 + 10 * word;
  thread.pc = Address{status.seek(registers + places->pc * word).word(word)};
  thread.sp = Address{status.seek(registers + places->sp * word).word(word)};
}

void read_signal(const elf::File& file, ByteReader info, Crash& crash) {
  constexpr int32_t from_kernel = 0x80;
  static const std::map<std::pair<std::string, int32_t>, std::string> causes = {
      {{"SIGSEGV", 1}, "the address is not mapped"},
      {{"SIGSEGV", 2}, "the mapping forbids the access"},
      {{"SIGBUS", 1}, "the address is misaligned"},
      {{"SIGBUS", 2}, "nothing backs the address"},
      {{"SIGFPE", 1}, "an integer division failed"}};
  const std::string signal = signal_name(file, info.read<int32_t>());
  const auto code = info.seek(file.machine == EM_MIPS ? 4 : 8).read<int32_t>();
  if (code <= 0) crash.cause = "a process sent it";
  if (const auto cause = causes.find({signal, code}); cause != causes.end()) crash.cause = cause->second;
  const bool is_fault = signal == "SIGSEGV" || signal == "SIGBUS" || signal == "SIGILL" || signal == "SIGFPE";
  if (is_fault && code > 0 && code != from_kernel)
    crash.fault_address = Address{info.seek(8 + file.word_size).word(file.word_size)};
}

void read_command(ByteReader process, CoreNotes& notes) {
  constexpr size_t name_size = 16, arguments_size = 80;
  process.seek(process.remaining() - std::min(process.remaining(), name_size + arguments_size));
  notes.program_name = padded_text(process.take(name_size));
  notes.crash.command = row_text(trimmed(padded_text(process.take(arguments_size))));
}

void read_entry(ByteReader vector, size_t word, CoreNotes& notes) {
  while (vector.remaining() >= 2 * word) {
    const uint64_t key = vector.word(word), value = vector.word(word);
    if (key == AT_ENTRY) notes.entry = Address{value};
  }
}

void read_modules(ByteReader list, size_t word, std::vector<CoreModule>& modules) {
  const uint64_t count = list.word(word);
  list.take(word);  // the size of a page
  ByteReader paths = list;
  paths.take(std::min(count, list.remaining()) * 3 * word);
  for (uint64_t index = 0; index < count; ++index) {
    const AddressRange range{{list.word(word)}, {list.word(word)}};
    const bool is_first_page = list.word(word) == 0;
    const std::string_view path = paths.c_string();
    if (!modules.empty() && range.start < modules.back().range.end) list.fail("the mappings are out of order");
    // In a small program, several segments start in the first page.
    if (!modules.empty() && modules.back().path == path &&
        (!is_first_page || modules.back().range.end == range.start)) {
      modules.back().range.end = range.end;
    } else {
      modules.push_back({path, range});
    }
  }
}

}  // namespace

const CoreModule* CoreNotes::module_at(Address address) const {
  const auto after =
      std::ranges::upper_bound(modules, address, {}, [](const CoreModule& module) { return module.range.start; });
  return after != modules.begin() && after[-1].range.contains(address) ? &after[-1] : nullptr;
}

CoreNotes read_core_notes(const elf::File& file, Gaps& gaps) {
  constexpr size_t most_notes = 1 << 18, most_damaged = 1000;
  CoreNotes notes;
  const std::vector<elf::Note> all = file.notes(most_notes);
  if (all.size() == most_notes) add_gap(gaps, fmt::format("only the first {} notes are read", most_notes));
  size_t damaged = 0;
  for (const auto& [owner, type, contents] : all) {
    if (owner != "CORE") continue;
    const ByteReader note = file.reader(contents, "a note of the core file");
    const bool is_read = attempt(gaps, [&] {
      if (type == NT_PRSTATUS) read_status(file, note, notes);
      if (type == NT_PRPSINFO) read_command(note, notes);
      // A debugger writes one for each thread.
      if (type == NT_SIGINFO && notes.threads.size() <= 1) read_signal(file, note, notes.crash);
      if (type == NT_AUXV) read_entry(note, file.word_size, notes);
      if (type == NT_FILE) read_modules(note, file.word_size, notes.modules);
    });
    if (is_read || ++damaged < most_damaged) continue;
    gaps.push_back(fmt::format("{} notes are damaged; the rest are not read", most_damaged));
    break;
  }
  if (notes.threads.empty()) add_gap(gaps, "the core file has no note of a Linux thread");
  return notes;
}

}  // namespace rea::native
