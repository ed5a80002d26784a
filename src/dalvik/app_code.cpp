#include "dalvik/app_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "domain/bytecode_files.h"

namespace rea::dalvik {
namespace {

constexpr uint64_t member_spacing = first_app_address.value;
// An app's own package is 0x7f, and those of its feature splits lie on either side.
constexpr uint32_t lowest_resource = 0x40010000, highest_resource = 0xfeffffff;

bool may_be_resource(int64_t number) {
  const auto id = static_cast<uint32_t>(number);
  return id >= lowest_resource && id <= highest_resource;
}

}  // namespace

const Definitions& Dex::definitions() const {
  std::call_once(reading_, [&] { definitions_.emplace(*this); });
  return definitions_.value();
}

std::string Dex::about(std::string_view sentence) const {
  return member_.empty() ? std::string(sentence) : fmt::format("{}: {}", member_, sentence);
}

Code MethodView::code() const {
  if (method.instructions.size() != 0) return read_code(dex, method.code);
  if (method.access.has(Access::is_abstract | Access::is_native)) return {};
  return {.fault =
              method.code == 0 ? "it has no code, and is neither abstract nor native" : "its code_item is damaged"};
}

AppCode::AppCode(Bytes program) : files_(files_of(program)), app_(files_) {
  Address base{is_alone() ? 0 : member_spacing};
  for (const AppFile& file : files_) {
    if (file.role == FileRole::unread)
      gaps_.push_back(fmt::format("{} is not read: {}", file.name, as_text(file.bytes)));
    if (file.role != FileRole::dex) continue;
    regions_.push_back({is_alone() ? "dex" : std::string(file.name),
                        {base, base + file.bytes.size()},
                        {static_cast<uint64_t>(file.bytes.data() - program.data())},
                        file.bytes,
                        true});
    add_member(file, base);
    base = base + (file.bytes.size() / member_spacing + 1) * member_spacing;
  }
}

void AppCode::add_member(const AppFile& file, Address base) {
  constexpr size_t most_in_container = 256;
  const size_t first = dexes_.size();
  try {
    for (uint64_t header = 0; header < file.bytes.size() || header == 0;) {
      if (header > UINT32_MAX || dexes_.size() - first == most_in_container)
        throw Error(ErrorCode::resource_constraint, "it passes the limit of 256 DEX files or 4 GiB for one container");
      const Dex& dex = dexes_.emplace_back(DexFile(file.bytes, header, base), file.name, dexes_.size());
      for (const std::string& gap : dex.gaps()) gaps_.push_back(dex.about(gap));
      header = dex.offset(dex.extent().end);
    }
  } catch (const Error& error) {
    if (is_alone() && dexes_.empty()) throw;
    gaps_.push_back(fmt::format("{} is not read{}: {}", is_alone() ? "the file" : file.name,
                                dexes_.size() > first ? " in full" : "", error.message()));
  }
}

const Dex* AppCode::dex_at(Address address) const {
  const auto found = std::ranges::upper_bound(dexes_, address, {}, [](const Dex& dex) { return dex.extent().end; });
  return found != dexes_.end() && found->extent().contains(address) ? &*found : nullptr;
}

std::optional<MethodView> AppCode::method_at(Address entry) const {
  const Dex* dex = dex_at(entry);
  const DefinedMethod* method = dex != nullptr ? dex->definitions().method_at(entry) : nullptr;
  return method != nullptr ? std::optional(MethodView{*dex, *method}) : std::nullopt;
}

std::optional<std::string> AppCode::resource_name(int64_t number) const {
  return may_be_resource(number) ? app_.resource_name(static_cast<uint32_t>(number)) : std::nullopt;
}

std::optional<Constant> initial_constant(const AppCode& app, Address field) {
  const Dex* dex = app.dex_at(field);
  const auto id = dex != nullptr ? dex->row_at(DexFile::fields, field) : std::nullopt;
  const uint32_t offset = id ? dex->definitions().initial_values[*id] : 0;
  return offset != 0 ? std::optional(constant_at(*dex, offset)) : std::nullopt;
}

bool may_load_resource(const Instruction& instruction) {
  return instruction.is_in(Op::const_4, Op::const_wide_16 - 1) && may_be_resource(instruction.value);
}

}  // namespace rea::dalvik
