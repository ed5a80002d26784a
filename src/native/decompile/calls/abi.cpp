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
  if (image.architecture == Architecture::aarch64) return Describer(registers).aarch64(image.format);
  if (image.architecture == Architecture::x86) return Describer(registers).x86(image.format);
  return image.format == Format::pe ? Describer(registers).windows_x64() : Describer(registers).system_v();
}

}  // namespace rea::native::decompile
