#include "native/decompile/calls/go_convention.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "native/load/details/parts.h"
#include "native/load/go_table.h"

namespace rea::native::decompile {
namespace {

Location named(const Abi& abi, std::string_view name) {
  return static_cast<Location>(std::ranges::find(abi.registers, name, &ir::RegisterInfo::name) - abi.registers.begin());
}

// Before Go 1.21 it has no number, and does the store itself.
bool is_write_barrier(const Subject& subject, Callee callee) {
  constexpr std::string_view stem = "runtime.gcWriteBarrier";
  const std::string_view name = subject.name_of(callee);
  return name.size() == stem.size() + 1 && name.starts_with(stem) && name.back() >= '1' && name.back() <= '8';
}

bool is_all_go(const Image& image, const CodeIndex& index) {
  constexpr size_t most_strays = 8;
  if (image.architecture != Architecture::x86_64) return false;
  const std::optional<std::string> version = go_version(image);
  if (!version || version->starts_with("go1.16")) return false;
  Gaps told_with_the_names;
  const std::vector<GoFunction> functions = read_go_functions(image, told_with_the_names);
  if (functions.empty()) return false;
  const AddressRange go_code{functions.front().range.start, functions.back().range.end};
  const auto is_foreign = [&](const CodeIndex::Function& function) {
    return function.origin != FunctionOrigin::stub && !go_code.contains(function.entry);
  };
  return static_cast<size_t>(std::ranges::count_if(index.functions(), is_foreign)) <= most_strays;
}

}  // namespace

Abi with_go_convention(Abi platform, const Image& image, const CodeIndex& index) {
  if (!is_all_go(image, index)) return platform;
  Abi abi = std::move(platform);
  abi.integer_arguments.clear();
  for (const std::string_view name : split("rax rbx rcx rdi rsi r8 r9 r10 r11", ' '))
    abi.integer_arguments.push_back(named(abi, name));
  abi.integer_results = abi.integer_arguments;
  abi.float_arguments.clear();
  for (int number = 0; number < 8; ++number) abi.float_arguments.push_back(named(abi, fmt::format("ymm{}.0", number)));
  abi.private_arguments = {named(abi, "rdx")};  // a closure
  abi.float_count.reset();
  abi.guard_offset.reset();
  abi.home_area = abi.red_zone = 0;
  abi.arguments_share_places = false;
  abi.preserved.reset();
  for (const std::string_view name : split("rsp rbp r14 fs_base gs_base df fcw ymm15.0 ymm15.1", ' '))
    abi.preserved.set(named(abi, name));
  for (const char* zero : {"ymm15.0", "ymm15.1"}) abi.fixed.emplace_back(named(abi, zero), 0);
  return abi;
}

std::optional<Location> goroutine_register(const Abi& abi) {
  const bool is_go = abi.pushed_by_call != 0 && abi.integer_results.size() > 2;
  return is_go ? std::optional(named(abi, "r14")) : std::nullopt;
}

std::optional<Registers> go_arguments(const Subject& subject, FunctionRow function) {
  constexpr int most_reloads = 32;
  if (!goroutine_register(subject.abi)) return std::nullopt;
  if (is_write_barrier(subject, {function})) return Registers();
  const auto edges = subject.index.edges(*function);
  const auto growth = std::ranges::find_if(edges, [&](const CodeIndex::Edge& edge) {
    return edge.kind == ReferenceKind::call &&
           subject.name_of(subject.callee_at(edge.to)).starts_with("runtime.morestack");
  });
  if (growth == edges.end()) return std::nullopt;
  ir::Code code;
  Address address = growth->from + subject.lifter.lift(subject.image.bytes_at(growth->from), growth->from, code);
  Registers loaded;
  for (int count = 0; count < most_reloads; ++count) {
    code.truncate(0);
    const size_t length = subject.lifter.lift(subject.image.bytes_at(address), address, code);
    if (length == 0) break;
    for (const ir::Node& node : code.nodes()) {
      if (node.op == ir::Op::jump) return loaded;
      if (node.op == ir::Op::set && subject.abi.is_standard_argument(node.immediate)) loaded.set(node.immediate);
    }
    address = address + length;
  }
  return std::nullopt;
}

std::optional<Address> write_barrier_flag(const Subject& subject, FunctionRow function) {
  if (!goroutine_register(subject.abi)) return std::nullopt;
  std::optional<Address> tested;
  for (const CodeIndex::Edge& edge : subject.index.edges(*function)) {
    // cmp dword ptr [flag], 0
    const std::string_view code = as_text(subject.image.bytes_at(edge.from));
    if (code.size() > 6 && code.starts_with("\x83\x3d") && code[6] == 0) tested = edge.to;
    if (edge.kind == ReferenceKind::call && is_write_barrier(subject, subject.callee_at(edge.to))) return tested;
  }
  return std::nullopt;
}

}  // namespace rea::native::decompile
