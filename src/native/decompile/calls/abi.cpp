#include "native/decompile/calls/abi.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea::native::decompile {
namespace {

class Describer {
 public:
  explicit Describer(ir::RegisterFile registers) : abi_{.registers = registers} {}

  Abi system_v() && {
    describe_x86(64, "rsp", "rbx rbp r12 r13 r14 r15", "fs_base");
    abi_.red_zone = 128;
    abi_.integer_arguments = list("rdi rsi rdx rcx r8 r9");
    abi_.float_arguments = vectors("ymm", 0, 8);
    abi_.private_arguments = list("r10");
    abi_.float_count = named("rax");
    abi_.integer_results = list("rax rdx");
    abi_.float_results = vectors("ymm", 0, 2);
    abi_.mixes_results = true;
    abi_.guard_offset = 0x28;
    abi_.system_call = list("rax rdi rsi rdx r10 r8 r9");
    return std::move(abi_);
  }

  Abi windows_x64() && {
    describe_x86(64, "rsp", "rbx rbp rsi rdi r12 r13 r14 r15", "gs_base");
    preserve(vectors("ymm", 6, 16));
    preserve(vectors("ymm", 6, 16, 1));
    abi_.home_area = 32;
    abi_.integer_arguments = list("rcx rdx r8 r9");
    abi_.float_arguments = vectors("ymm", 0, 4);
    abi_.arguments_share_places = true;
    abi_.integer_results = list("rax");
    abi_.float_results = vectors("ymm", 0, 1);
    abi_.system_call = list("rax r10 rdx r8 r9");
    return std::move(abi_);
  }

  Abi x86(Format format) && {
    describe_x86(32, "esp", "ebx ebp esi edi", format == Format::pe ? "fs_base" : "gs_base");
    abi_.private_arguments = list("eax ecx edx ymm0.0 ymm1.0 ymm2.0 ymm3.0");
    abi_.fastcall_arguments = list("ecx edx");
    abi_.callee_may_pop = true;
    abi_.integer_results = list("eax edx");
    abi_.float_results = vectors("ymm", 0, 1);
    abi_.returns_floats_extended = true;
    if (format == Format::elf) abi_.guard_offset = 0x14;
    abi_.system_call = list("eax ebx ecx edx esi edi ebp");
    return std::move(abi_);
  }

  Abi aarch64(Format format) && {
    abi_.stack_pointer = named("sp");
    abi_.link_register = named("x30");
    abi_.integer_arguments = list("x0 x1 x2 x3 x4 x5 x6 x7");
    abi_.float_arguments = vectors("v", 0, 8);
    abi_.passes_unnamed_on_stack = format == Format::mach_o;
    abi_.result_address = named("x8");
    abi_.private_arguments = list("x8");
    abi_.integer_results = list("x0 x1");
    abi_.float_results = vectors("v", 0, 4);
    abi_.thread_pointer = named("tpidr");
    preserve(list("sp tpidr x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29"));
    preserve(vectors("v", 8, 16));
    for (const Location reg : vectors("v", 0, 32)) abi_.floats.set(reg);
    abi_.system_call = list(format == Format::mach_o ? "x16 x0 x1 x2 x3 x4 x5" : "x8 x0 x1 x2 x3 x4 x5");
    return std::move(abi_);
  }

  Abi arm(const Image& image) && {
    describe_risc(image, 32, FloatPassing::back_filled, "lr");
    abi_.aligns_pairs = true;
    abi_.integer_arguments = list("r0 r1 r2 r3");
    abi_.integer_results = list("r0 r1");
    use_floats(numbered("s", 0, 16), 8);
    abi_.thread_pointer = named("tpidr");
    preserve(list("r4 r5 r6 r7 r8 r9 r10 r11 tpidr"));
    preserve(numbered("s", 16, 32));
    abi_.system_call = list("r7 r0 r1 r2 r3 r4 r5");
    return std::move(abi_);
  }

  Abi mips(const Image& image) && {
    describe_risc(image, 32, FloatPassing::leading, "ra");
    abi_.aligns_pairs = true;
    abi_.home_area = 16;
    abi_.has_delay_slots = true;
    abi_.integer_arguments = list("a0 a1 a2 a3");
    abi_.private_arguments = numbered("t", 0, 9);
    abi_.integer_results = list("v0 v1");
    use_floats(list("f12 f14"), 0);
    if (abi_.widest_float != 0) abi_.float_results = list("f0");
    for (const Location reg : abi_.float_results) abi_.floats.set(reg);
    abi_.thread_pointer = named("ulr");
    abi_.global_pointer = named("gp");
    abi_.own_address = named("t9");
    // A callee may change gp, but then its caller loads it again before any use.
    preserve(list("s0 s1 s2 s3 s4 s5 s6 s7 fp gp ulr f20 f22 f24 f26 f28 f30"));
    abi_.system_call = list("v0 a0 a1 a2 a3");
    abi_.system_call_failed = named("a3");
    return std::move(abi_);
  }

  Abi risc_v(const Image& image, ir::Width word) && {
    describe_risc(image, word, FloatPassing::overflowing, "ra");
    abi_.extends_by_sign = word == 64;
    abi_.integer_arguments = numbered("a", 0, 8);
    abi_.private_arguments = numbered("t", 2, 7);
    abi_.integer_results = list("a0 a1");
    use_floats(numbered("fa", 0, 8), 2);
    abi_.mixes_results = word == 64 && abi_.widest_float == 64;
    abi_.thread_pointer = named("tp");
    abi_.global_pointer = named("gp");
    preserve(list("gp tp"));
    preserve(numbered("s", 0, 12));
    preserve(numbered("fs", 0, 12));
    abi_.system_call = list("a7 a0 a1 a2 a3 a4 a5");
    return std::move(abi_);
  }

 private:
  void describe_x86(ir::Width word, std::string_view stack, std::string_view preserved, std::string_view thread) {
    abi_.word = word;
    abi_.stack_pointer = named(stack);
    abi_.pushed_by_call = word / 8;
    abi_.extended_result = named("st0");
    abi_.thread_pointer = named(thread);
    abi_.fixed = {{named("df"), 0}, {named("fcw"), 0x37f}};
    preserve(list(preserved));
    preserve(list("fs_base gs_base df fcw"));
    abi_.preserved.set(abi_.stack_pointer);
    for (const Location reg : vectors("ymm", 0, 16)) abi_.floats.set(reg);
    abi_.floats.set(named("st0"));
  }

  void describe_risc(const Image& image, ir::Width word, FloatPassing floats, std::string_view link) {
    abi_.word = word;
    abi_.byte_order = image.data_model.byte_order;
    abi_.stack_pointer = named("sp");
    abi_.link_register = named(link);
    abi_.float_passing = floats;
    abi_.widest_float = static_cast<ir::Width>(8 * std::min<unsigned>(image.float_argument_size, 8));
    abi_.adjoins_arguments = abi_.builds_addresses = true;
    abi_.writes_parts = false;
    abi_.preserved.set(abi_.stack_pointer);
  }

  // The first few hold results too.
  void use_floats(const std::vector<Location>& arguments, ptrdiff_t results) {
    if (abi_.widest_float == 0) return;
    abi_.float_arguments = arguments;
    abi_.float_results = {arguments.begin(), arguments.begin() + results};
    for (const Location reg : arguments) abi_.floats.set(reg);
  }

  Location named(std::string_view name) const {
    return static_cast<Location>(std::ranges::find(abi_.registers, name, &ir::RegisterInfo::name) -
                                 abi_.registers.begin());
  }

  std::vector<Location> list(std::string_view names) const {
    std::vector<Location> locations;
    for (const std::string_view name : split(names, ' ')) locations.push_back(named(name));
    return locations;
  }

  std::vector<Location> vectors(std::string_view prefix, int first, int end, int word = 0) const {
    std::vector<Location> locations;
    for (int number = first; number < end; ++number)
      locations.push_back(named(fmt::format("{}{}.{}", prefix, number, word)));
    return locations;
  }

  std::vector<Location> numbered(std::string_view prefix, int first, int end) const {
    std::vector<Location> locations;
    for (int number = first; number < end; ++number) locations.push_back(named(fmt::format("{}{}", prefix, number)));
    return locations;
  }

  void preserve(const std::vector<Location>& locations) {
    for (const Location reg : locations) abi_.preserved.set(reg);
  }

  Abi abi_;
};

}  // namespace

bool Abi::is_standard_argument(Location location) const {
  return is_on_stack(location) || std::ranges::count(integer_arguments, location) != 0 ||
         std::ranges::count(float_arguments, location) != 0;
}

bool Abi::starts_pair(Location location) const {
  if (!pairs_registers() || !is_standard_argument(location) || width_of(location) != 32) return false;
  const Location first =
      is_on_stack(location) ? first_stack_word : (is_float(location) ? float_arguments : integer_arguments)[0];
  return (location - first) % 2 == 0 ||
         (!aligns_pairs && !is_on_stack(location) && location != integer_arguments.back());
}

std::vector<Location> Abi::arguments() const {
  std::vector<Location> all = private_arguments;
  all.insert(all.end(), integer_arguments.begin(), integer_arguments.end());
  all.insert(all.end(), float_arguments.begin(), float_arguments.end());
  return all;
}

std::vector<Location> Abi::results() const {
  std::vector<Location> all = integer_results;
  all.insert(all.end(), float_results.begin(), float_results.end());
  if (extended_result) all.push_back(*extended_result);
  return all;
}

Abi abi_of(const Image& image, ir::RegisterFile registers) {
  if (image.architecture == Architecture::arm) return Describer(registers).arm(image);
  if (image.architecture == Architecture::mips) return Describer(registers).mips(image);
  if (image.architecture == Architecture::riscv32) return Describer(registers).risc_v(image, 32);
  if (image.architecture == Architecture::riscv64) return Describer(registers).risc_v(image, 64);
  if (image.architecture == Architecture::aarch64) return Describer(registers).aarch64(image.format);
  if (image.architecture == Architecture::x86) return Describer(registers).x86(image.format);
  return image.format == Format::pe ? Describer(registers).windows_x64() : Describer(registers).system_v();
}

}  // namespace rea::native::decompile
