#include "compiled.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "process/owned_process.h"

namespace rea::native {

const std::vector<Target>& targets() {
  static const std::vector<Target> all{{"x86_64-linux-gnu", {Architecture::x86_64, System::gnu, {8, 8}}},
                                       {"i686-linux-gnu", {Architecture::x86, System::gnu, {4, 4}}},
                                       {"aarch64-linux-gnu", {Architecture::aarch64, System::gnu, {8, 8}}},
                                       {"x86_64-w64-mingw32", {Architecture::x86_64, System::windows, {8, 4}}},
                                       {"i686-w64-mingw32", {Architecture::x86, System::windows, {4, 4}}}};
  return all;
}

std::optional<std::string> failure_in(const process::PrivateFolder& folder, const std::string& script) {
  process::OwnedProcess shell({.words = {"sh", "-c", "cd \"$0\" && exec >log 2>&1 && " + script, folder.path()}});
  const process::Exit exit = shell.wait(process::never);
  if (!exit.by_signal && exit.number == 0) return std::nullopt;
  return read_text_file(folder.path() / "log");
}

void write_file(const process::PrivateFolder& folder, const std::string& name, std::string_view text) {
  if (!replace_file(folder.path() / name, {as_bytes(text)})) throw std::runtime_error("cannot write " + name);
}

Compiled::Compiled(std::string_view source, const std::string& script) {
  write_file(folder_, "in", source);
  if (const auto failure = failure_in(folder_, script)) throw std::runtime_error(script + ": " + *failure);
  files_.emplace_back(FileVersion::of(folder_.path() / "out"));
  image_ = load_image(files_.front().bytes(), {});
  std::vector<Bytes> debug_files;
  if (auto pdb = MappedFile::open(folder_.path() / "out.pdb"))
    debug_files.push_back(files_.emplace_back(std::move(*pdb)).bytes());
  symbols = read_names(image_, debug_files).symbols;
  types_ = read_declared_types(image_, debug_files);
}

Compiled::Compiled(std::string_view source, const Target& target, std::string_view filter)
    : Compiled(source,
               fmt::format("clang-19 --target={0} -w -E -x c in | {1} >in.i && clang-19 --target={0} -w -g -c in.i && "
                           "{0}-gcc -shared -nostdlib in.o -o out.so && mv out.so out",
                           target.triple, filter)) {}

Address Compiled::address_of(std::string_view name) const {
  const auto found = std::ranges::find_if(symbols, [&](const SymbolFacts& symbol) {
    return symbol.name.starts_with(name) && (symbol.name.size() == name.size() || symbol.name[name.size()] == '(');
  });
  if (found == symbols.end()) throw std::runtime_error(fmt::format("there is no symbol {}", name));
  return found->address;
}

c::Type Compiled::global(std::string_view name) const {
  const auto global = types_->global_containing(address_of(name));
  return global ? global->type : nullptr;
}

c::Type Compiled::function(std::string_view name) const {
  const Prototype* prototype = types_->function_at(address_of(name));
  return prototype != nullptr ? prototype->type : nullptr;
}

std::string text_of(c::Type type) {
  if (type == nullptr) return "unknown";
  std::vector<std::string> members;
  for (const c::Member& member : type->members) {
    members.push_back(text_of(member.type) + (member.name.empty() ? "" : " " + member.name));
    if (type->is(c::TypeKind::record)) members.back() += fmt::format("@{}", member.offset);
  }
  if (type->is_variadic) members.emplace_back("...");
  switch (type->kind) {
    case c::TypeKind::none:
      return "void";
    case c::TypeKind::boolean:
      return "bool";
    case c::TypeKind::integer:
      return fmt::format("{}{}", type->is_signed ? 'i' : 'u', type->size);
    case c::TypeKind::floating:
      return fmt::format("f{}", type->size);
    case c::TypeKind::pointer:
      return "*" + (type->target->is(c::TypeKind::record) && !type->target->name.empty() ? type->target->name
                                                                                         : text_of(type->target));
    case c::TypeKind::array:
      return fmt::format("[{}]{}", type->size / type->target->size, text_of(type->target));
    case c::TypeKind::record:
      return fmt::format("{{{}}}{}", joined(members, ", "), type->size);
    default:
      constexpr std::array conventions{"", "stdcall", "fastcall", "thiscall"};
      return fmt::format("{}({}) {}", conventions.at(std::to_underlying(type->convention)),
                         type->has_prototype ? joined(members, ", ") : "?", text_of(type->target));
  }
}

}  // namespace rea::native
