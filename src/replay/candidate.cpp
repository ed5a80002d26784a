#include "replay/candidate.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "domain/names.h"
#include "native/decompile/c/file/file.h"
#include "native/discover/listing.h"
#include "native/load/demangle.h"
#include "providers/builtin/builtin.h"
#include "providers/builtin/native_view.h"
#include "replay/models/models.h"

namespace rea::replay {
namespace {

using native::Architecture;

// How floats round depends on which instructions compute them, so the candidate gets the original's kind.
std::vector<std::string> flags_for(const Subject& subject, const CodeIndex::Function& original,
                                   Candidate::Manner manner) {
  const FunctionBody body = subject.model.program().body(subject.index.facts(original));
  const auto uses = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(body.instructions, [&](const ListedInstruction& next) {
      return std::ranges::any_of(starts, [&](std::string_view start) { return next.text.starts_with(start); });
    });
  };
  const bool is_literal = manner == Candidate::Manner::literal;
  std::vector<std::string> flags{is_literal ? "-O0" : "-O2"};
  // Or a loop that is to be memset would become a call of itself.
  if (model_named(place_at(subject.index, original.entry).name) != nullptr) flags.emplace_back("-fno-builtin");
  if (is_literal) flags.insert(flags.end(), {"-fwrapv", "-fno-strict-aliasing", "-fno-builtin"});
  if (!uses({"fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls", "vfm", "vfnm"}))
    flags.emplace_back("-ffp-contract=off");
  if (subject.image.architecture == Architecture::arm) flags.emplace_back(original.is_thumb ? "-mthumb" : "-marm");
  if (subject.image.architecture == Architecture::x86) {
    if (uses({"fadd", "fsub", "fmul", "fdiv", "fiadd", "fisub", "fimul", "fidiv"}))
      flags.insert(flags.end(), {"-mno-sse", "-mfpmath=387"});
    if (uses({"adds", "subs", "muls", "divs"})) flags.insert(flags.end(), {"-msse2", "-mfpmath=sse"});
  }
  return flags;
}

// "_f@8" and "@f@8" are f on 32-bit Windows.
std::string undecorated(std::string name, const native::Image& image) {
  if (image.format != native::Format::pe || image.architecture != Architecture::x86) return name;
  if (name.starts_with('_') || name.starts_with('@')) name.erase(0, 1);
  return name.substr(0, name.find('@'));
}

bool has_private_convention(const Subject& subject, const CodeIndex::Function& function) {
  if (!subject.abi.callee_may_pop) return false;
  const native::decompile::Signature& signature = subject.decompiler.signature(function);
  return signature.convention == c::Convention::standard &&
         std::ranges::any_of(signature.parameters, [&](const auto& parameter) {
           return !subject.abi.is_standard_argument(parameter.location);
         });
}

// Whether the word stands in a declaration of the function of this name, before the name.
bool is_declared_with(std::string_view text, const std::string& name, std::string_view word) {
  for (size_t at = 0; (at = text.find(name + '(', at)) != std::string_view::npos; ++at) {
    const std::string_view before = text.substr(0, at);
    if (before.substr(before.find_last_of(";{}") + 1).contains(word)) return true;
  }
  return false;
}

std::string bare_name(std::string_view name) {
  const std::string_view plain = without_parameters(name);
  return std::string(plain.substr(0, std::min(plain.find('@', 1), plain.find("[abi:"))));
}

}  // namespace

Candidate::Candidate(World& world, const CodeIndex::Function& original, const Compiler& compiler, const Source& source,
                     Manner manner, std::span<const std::string> names)
    : world_(world),
      build_(compiler.build(source, flags_for(world.subject, original, manner), world.next_candidate_base(),
                            [&](const std::string& name) { return resolve(name, source); })),
      program_(open_builtin({as_bytes(build_.file)})),
      image_(&native_view(*program_).image),
      declared_(native::read_declared_types(*image_, {})),
      facts_(program_->analyze({}, 1, [](std::string_view) {})) {
  find_function(names, source);
  world.add_candidate(*image_);
  mirror_variables(source);
}

std::optional<uint64_t> Candidate::defined_in_target(const std::string& name) const {
  const Subject& subject = world_.subject;
  const bool is_librarys = model_named(name) != nullptr || subject.declared->library_function(name) != nullptr;
  for (const std::string& spelling : {name, bare_name(native::demangled(name))}) {
    try {
      const Address address = subject.index.destination(rea::resolve(subject.model, spelling));
      const auto is_exact = [&](const CodeIndex::Symbol& symbol) {
        return subject.index.text(symbol.name) == name || subject.index.text(symbol.mangled) == name;
      };
      if (is_librarys && std::ranges::none_of(subject.index.symbols_at(address), is_exact)) return std::nullopt;
      if (const Import* import = world_.import_at(world_.loaded(address))) return import->address;
      return world_.pointer_to(address);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::ambiguous && !is_librarys) throw;
    }
  }
  return std::nullopt;
}

uint64_t Candidate::resolve(std::string name, const Source& source) {
  const bool wants_slot = name.starts_with("__imp_");
  name = undecorated(name.substr(wants_slot ? 6 : 0), world_.subject.image);
  if (name == c::image_symbol) return world_.loaded(world_.subject.image.base);
  if (wants_slot) return world_.slot_of(world_.import_named(name));
  for (const std::string& spelling : {name, bare_name(native::demangled(name))}) {
    if (const Import* import = world_.find_import(spelling)) return world_.object_address(*import);
  }
  if (const std::optional<uint64_t> address = defined_in_target(name)) {
    if (*address == world_.entry)
      throw Error(ErrorCode::invalid_request, "the source uses the original itself, as " + in_quotes(name),
                  "Define that function in the source.");
    const CodeIndex::Function* callee = world_.subject.index.function_at(world_.in_file(world_.code_at(*address)));
    if (callee != nullptr && world_.subject.is_resolver(callee->entry) && model_named(name) != nullptr)
      return world_.import_named(name).address;
    if (callee != nullptr && !source.text.contains("regparm") && has_private_convention(world_.subject, *callee))
      return world_.adapter_for(*callee).address;
    return world_.thread_instance(*address);
  }
  const native::DeclaredTypes& declared = *world_.subject.declared;
  if (model_named(name) != nullptr || declared.library_function(name) != nullptr ||
      declared.library_object(name) != nullptr || name.starts_with("std") || name.starts_with("__") ||
      name.starts_with("_Z"))
    return world_.import_named(name).address;
  throw Error(
      ErrorCode::invalid_request,
      fmt::format("the source uses {}, which neither it nor the target defines", in_quotes(name)),
      "Use the name that rea shows, such as sub_401000 or g_404010, or give the target this one with annotate.");
}

void Candidate::find_function(std::span<const std::string> names, const Source& source) {
  std::vector<const SymbolFacts*> written;
  for (const SymbolFacts& symbol : facts_.symbols) {
    // libgcc's routines and the compiler's thunks are not the author's.
    const std::string name = bare_name(symbol.name);
    const bool is_defined = symbol.kind == SymbolKind::function && symbol.source == NameSource::symbol_table &&
                            image_->is_executable(symbol.address);
    if (is_defined && !name.contains('.') && !name.starts_with("std::") &&
        source.text.contains(name.substr(name.rfind(':') + 1)))
      written.push_back(&symbol);
  }
  const SymbolFacts* found = nullptr;
  for (const std::string& name : names) {
    const auto named = std::ranges::find_if(written, [&](const SymbolFacts* symbol) {
      const std::string own = bare_name(symbol->name);
      return symbol->name == name || own == name || own.ends_with("::" + name);
    });
    if (found == nullptr && named != written.end()) found = *named;
  }
  if (found == nullptr) {
    // What is left when its helpers are taken away.
    std::vector<const SymbolFacts*> roots = written;
    for (const FunctionFacts& function : facts_.functions) {
      for (const Reference& reference : function.references)
        std::erase_if(roots, [&](const SymbolFacts* symbol) {
          return symbol->address == reference.to && reference.to != function.entry;
        });
    }
    if (roots.size() > 1) std::erase_if(roots, [](const SymbolFacts* symbol) { return symbol->name == "main"; });
    if (roots.size() == 1) found = roots[0];
  }
  const auto function = found != nullptr ? std::ranges::find(facts_.functions, found->address, &FunctionFacts::entry)
                                         : facts_.functions.end();
  if (function == facts_.functions.end()) {
    std::vector<std::string> defined;
    for (const SymbolFacts* symbol : written | std::views::take(20)) defined.push_back(symbol->name);
    throw Error(ErrorCode::invalid_request,
                fmt::format("the source has no function {} that is not static; it has {}", in_quotes(names.front()),
                            defined.empty() ? "none" : joined(defined, ", ")),
                "Remove static or inline from it, or name the one that you mean in signature.");
  }
  function_ = &*function;
  const native::Prototype* prototype = declared_->function_at(function_->entry);
  if (prototype == nullptr) return;
  // GCC's debug information does not tell thiscall.
  c::TypeNode* type = world_.subject.types.add(*prototype->type);
  const bool is_method =
      !type->members.empty() && type->members[0].name == "this" && image_->format == native::Format::pe;
  if (world_.abi.callee_may_pop && type->convention == c::Convention::standard && !type->is_variadic &&
      (is_method || is_declared_with(source.text, bare_name(found->name), "thiscall")))
    type->convention = c::Convention::thiscall;
  type_ = type;
}

// A source that was copied whole defines the variables that it shares with the original.
void Candidate::mirror_variables(const Source& source) {
  for (const SymbolFacts& symbol : facts_.symbols) {
    if (symbol.kind == SymbolKind::function || symbol.name.starts_with('.')) continue;
    const auto global = declared_->global_containing(symbol.address);
    const uint64_t size = global && global->address == symbol.address ? global->type->size : symbol.size;
    if (size != 0 && size <= world_.memory.view(symbol.address.value).size())
      world_.constant_sizes[symbol.address.value] = size;
    // The linker's own names, such as that of the start of .bss, are the same in every file.
    const bool is_linkers = symbol.name.starts_with("__") || symbol.name.ends_with("__");
    if (symbol.kind != SymbolKind::data || (is_linkers && !source.text.contains(symbol.name)) ||
        !world_.memory.is_writable(symbol.address.value))
      continue;
    std::optional<uint64_t> address;
    try {
      if (size != 0) address = defined_in_target(symbol.name);
    } catch (const Error&) {
      continue;
    }
    if (!address || !world_.memory.is_writable(*address)) continue;
    address = world_.thread_instance(*address);
    if (!world_.memory.is_writable(*address + size - 1)) continue;
    world_.memory.mirrors.push_back({{*address, size}, symbol.address.value});
    if (image_->bytes_at(symbol.address).empty())
      world_.memory.set(symbol.address.value, world_.memory.view(*address).first(size));
  }
}

Side Candidate::side(c::Type type) const {
  const native::System system = native::platform_of(*image_).system;
  return {entry(), Placer(world_.abi, system, type->convention).interface(type), system};
}

std::vector<native::Instruction> Candidate::instructions() const {
  return native::decode_function(*image_, *native::decoder_for(*image_), *function_);
}

bool Candidate::has_bytes_of(const CodeIndex::Function& original) const {
  const native::Image& target = world_.subject.image;
  const auto ones = native::list_portably(target, world_.subject.index.facts(original)),
             others = native::list_portably(*image_, *function_);
  const auto length_at = [](const native::Image& image, Address address) {
    native::Instruction instruction;
    return native::decoder_for(image)->decode(image.bytes_at(address), address, instruction) ? instruction.length
                                                                                             : size_t{0};
  };
  return std::ranges::equal(ones, others, [&](const PortableInstruction& one, const PortableInstruction& other) {
    const uint64_t length = length_at(target, one.address);
    if (one.text != other.text || length != length_at(*image_, other.address)) return false;
    const bool stays_inside = one.target && world_.subject.index.function_containing(*one.target) == &original;
    const bool holds_address = one.text.contains('?') && !stays_inside;
    return holds_address || std::ranges::equal(target.bytes_at(one.address).first(length),
                                               image_->bytes_at(other.address).first(length));
  });
}

}  // namespace rea::replay
