#include "native/decompile/c/file/startup.h"

#include <algorithm>
#include <array>

namespace rea::native::c {
namespace {

using Function = CodeIndex::Function;
using Edge = CodeIndex::Edge;

bool has_startup_name(const CodeIndex& index, Address address) {
  constexpr auto names = std::to_array<std::string_view>(
      {"frame_dummy", "register_tm_clones", "deregister_tm_clones", "__do_global_dtors_aux", "__do_global_ctors_aux",
       "call_weak_fn", "_dl_relocate_static_pie", "__libc_csu_init", "__libc_csu_fini", "__gmon_start__",
       "_ITM_registerTMCloneTable", "_ITM_deregisterTMCloneTable"});
  return std::ranges::any_of(index.symbols_at(address), [&](const CodeIndex::Symbol& symbol) {
    return std::ranges::count(names, index.text(symbol.name)) != 0 ||
           index.text(symbol.name).contains(".get_pc_thunk.");
  });
}

// mov (%esp), REGISTER; ret
bool is_pc_thunk(const Image& image, Address entry) {
  const Bytes code = image.bytes_at(entry);
  return image.architecture == Architecture::x86 && code.size() >= 4 && code[0] == 0x8b && (code[1] & 0xc7) == 0x04 &&
         code[2] == 0x24 && code[3] == 0xc3;
}

// GCC's __do_global_dtors_aux sets a flag and calls a function just before it. frame_dummy, a mere jump, comes next.
bool is_gcc_pair(const CodeIndex& index, const Function& destructor, const Function& constructor) {
  constexpr uint64_t largest_distance = 256;
  const auto edges = index.edges(destructor);
  const auto leads_just_before = [&](const Edge& edge) {
    return edge.transfers_control() && destructor.entry - edge.to <= largest_distance;
  };
  const auto is_write = [](const Edge& edge) { return edge.kind == ReferenceKind::write; };
  const bool jumps_back = index.ranges(constructor).front().start < destructor.entry ||
                          std::ranges::any_of(index.edges(constructor), leads_just_before);
  return jumps_back && std::ranges::count_if(edges, is_write) == 1 && std::ranges::any_of(edges, leads_just_before) &&
         index.ranges(constructor).back().end - constructor.entry <= 16;
}

std::set<Address> roots_of(const Image& image, const CodeIndex& index, std::optional<Address> main) {
  std::set<Address> roots;
  if (main && image.entry && image.entry != main) roots.insert(*image.entry);
  std::set<Address> constructors;
  for (const Place& entry : image.other_entries) {
    if (entry.name.starts_with("init_array")) constructors.insert(entry.address);
    if (main && entry.name.starts_with("tls_callback")) roots.insert(entry.address);
    const Section* section = image.section_at(entry.address);
    // With no section headers, these two are taken to be the usual ones.
    if ((entry.name == "init" || entry.name == "fini") && section != nullptr && section->name != ".text")
      roots.insert(entry.address);
  }
  for (const Place& entry : image.other_entries) {
    const Function* destructor = entry.name.starts_with("fini_array") ? index.function_at(entry.address) : nullptr;
    if (destructor == nullptr || destructor == &index.functions().back()) continue;
    if (constructors.contains(destructor[1].entry) && is_gcc_pair(index, *destructor, destructor[1]))
      roots.insert({destructor->entry, destructor[1].entry});
  }
  for (const Function& function : index.functions()) {
    const auto uses_hook = [&](const Edge& edge) {
      return index.function_at(edge.to) == nullptr && has_startup_name(index, edge.to);
    };
    if (has_startup_name(index, function.entry) || is_pc_thunk(image, function.entry) ||
        std::ranges::any_of(index.edges(function), uses_hook))
      roots.insert(function.entry);
  }
  return roots;
}

// Adds all that the functions lead to, but for those that `stops` holds of.
void spread(const CodeIndex& index, std::set<Address>& functions, const auto& stops) {
  for (std::vector<Address> work(functions.begin(), functions.end()); !work.empty();) {
    const Function* function = index.function_at(work.back());
    work.pop_back();
    if (function == nullptr) continue;
    for (const Edge& edge : index.edges(*function)) {
      if (index.function_at(edge.to) != nullptr && !stops(edge.to) && functions.insert(edge.to).second)
        work.push_back(edge.to);
    }
  }
}

}  // namespace

std::optional<Address> main_of(const CodeIndex& index) {
  for (const CodeIndex::Symbol& symbol : index.symbols()) {
    if (symbol.kind == SymbolKind::function && index.text(symbol.name) == "main") return symbol.address;
  }
  return std::nullopt;
}

std::set<Address> startup_functions(const Image& image, const CodeIndex& index) {
  const std::optional<Address> main = main_of(index);
  const std::set<Address> roots = roots_of(image, index, main);
  std::set<Address> startup = roots;
  spread(index, startup, [&](Address entry) {
    return entry == main || std::ranges::any_of(index.symbols_at(entry), &CodeIndex::Symbol::exported);
  });
  std::set<Address> own;
  for (const Function& function : index.functions()) {
    const bool is_stored =
        std::ranges::count(index.edges_into(function.entry), ReferenceKind::pointer, &Edge::kind) != 0;
    if (!startup.contains(function.entry) || (is_stored && !roots.contains(function.entry))) own.insert(function.entry);
  }
  spread(index, own, [&](Address entry) { return roots.contains(entry); });
  std::erase_if(startup, [&](Address entry) {
    const Function* function = index.function_at(entry);
    return own.contains(entry) || function == nullptr || function->origin == FunctionOrigin::stub;
  });
  return startup;
}

}  // namespace rea::native::c
