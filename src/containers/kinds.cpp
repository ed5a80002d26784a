#include "containers/kinds.h"

#include <algorithm>

#include "base/text.h"
#include "containers/codecs.h"
#include "containers/formats/readers.h"
#include "containers/regions.h"
#include "containers/signatures.h"
#include "dalvik/android/resources.h"
#include "dalvik/android/xml.h"
#include "domain/capture_kinds.h"
#include "dotnet/metadata/assembly.h"
#include "native/load/identify.h"
#include "native/load/mach_o/fat.h"

namespace rea::containers {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view kind;
  Reader read = nullptr;
};

struct Magic {
  std::string_view bytes;
  Format format;
  uint32_t offset = 0;
};

constexpr auto magics = std::to_array<Magic>({
    {"PK\3\4", {"zip", read_zip}},
    {"PK\5\6", {"zip", read_zip}},
    {"!<arch>\n", {"ar", read_archive}},
    {"7z\xbc\xaf\x27\x1c", {"7z", read_archive}},
    {"MSCF\0\0\0\0"sv, {"cab", read_archive}},
    {"\xed\xab\xee\xdb", {"rpm", read_rpm}},
    {"\1CD001", {"iso", read_archive}, 0x8000},
    {"Rar!\x1a\x07", {"rar", read_with_unpacker}},
    {"ANDROID!", {"android-boot", read_regions}},
    {"\x3a\xff\x26\xed", {"android-sparse", read_with_unpacker}},
    {"\xe2\xe1\xf5\xe0", {"erofs", read_with_unpacker}, 1024},
    {"\x89LZO\0"sv, {"lzo", read_with_unpacker}},
    {"\x1f\x9d\x90", {"compress", read_with_unpacker}},
    {"\xd0\xcf\x11\xe0\xa1\xb1", {"compound-file", read_with_unpacker}},
    {"xar!\0"sv, {"xar", read_with_unpacker}},
    {"bplist00", {"plist"}},
    {"SQLite format 3\0"sv, {"sqlite"}},
    {"dex\n0", {"dex"}},
    {"\0asm\x0d\0\1\0"sv, {"wasm-component", read_wasm_component}},
    {"\0asm"sv, {"wasm"}},
    {"\xca\xfe\xba\xbe\0\0"sv, {"java-class"}},
    {"Microsoft C/C++ MSF", {"pdb"}},
    {"\x89PNG", {"png", read_embedded}},
    {"\xff\xd8\xff", {"jpeg", read_embedded}},
    {"GIF8", {"gif", read_embedded}},
    {"%PDF-", {"pdf", read_embedded}},
});

// One whose header says where it ends, if nothing but padding follows.
std::optional<Format> measured_format(Bytes bytes) {
  Budget budget(0);
  Effort effort{budget, UINT64_MAX};
  for (const Signature& signature : signatures()) {
    const bool may_have_more = signature.kind == "zip" && has_at(bytes, 0, signature.magic) && !ends_as_zip(bytes);
    const auto size = signature.read != nullptr || may_have_more ? measured(signature, bytes, effort) : std::nullopt;
    if (!size) continue;
    if (!is_padding(clipped(bytes, *size))) return Format{"firmware", read_regions};
    if (signature.read == nullptr) continue;
    if (signature.read != read_fit) return Format{signature.kind, signature.read};
    return is_fit(bytes) ? Format{"fit", read_fit} : Format{signature.kind};
  }
  return std::nullopt;
}

std::optional<Format> known_format(Bytes bytes) {
  if (bytes.empty()) return Format{"empty"};
  if (native::mach_o::is_fat(bytes)) return Format{"mach-o-fat", read_fat_mach_o};
  if (const auto capture = capture_kind(bytes)) return Format{*capture};
  if (is_tar(bytes)) return Format{"tar", read_archive};
  if (const auto format = measured_format(bytes)) return format;
  for (const Magic& magic : magics) {
    if (has_at(bytes, magic.offset, magic.bytes)) return magic.format;
  }
  if (dalvik::android::is_compiled_xml(bytes)) return Format{"android-xml"};
  if (dalvik::android::is_resource_table(bytes)) return Format{"android-resources"};
  if (is_cpio(bytes)) return Format{"cpio", read_archive};
  if (is_asar(bytes)) return Format{"asar", read_asar};
  if (const auto codec = codec_of(bytes)) return Format{name_of(*codec), read_stream};
  return std::nullopt;
}

std::optional<Format> text_format(Bytes bytes) {
  constexpr size_t sample = 1024;
  const std::string_view start = as_text(clipped(bytes, 0, sample));
  const auto is_control = [](uint8_t byte) { return byte < '\t' || (byte > '\r' && byte < ' ' && byte != '\x1b'); };
  const bool is_utf16 = start.starts_with("\xff\xfe") && start.size() >= 4 && start[3] == 0;
  if (!is_utf16 && (std::ranges::any_of(start, is_control) || as_text(bytes).contains('\0') || is_padding(bytes)))
    return std::nullopt;
  return Format{start.starts_with("#!")                               ? "script"
                : start.contains("<plist") && start.contains("<?xml") ? "plist"
                                                                      : "text"};
}

bool classify_program(Bytes bytes, MemberFacts& facts) {
  try {
    native::Identity identity = native::identify(bytes);
    facts.kind = std::move(identity.format);
    if (!identity.architecture.empty()) facts.architecture = std::move(identity.architecture);
    facts.debug_paths = std::move(identity.debug_paths);
    facts.guess = std::move(identity.guess);
    facts.is_assembly = dotnet::is_assembly(bytes);
    facts.load.reset();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_target) throw;
    if (has_at(bytes, 0, "\177ELF") || has_at(bytes, 0, "\xcf\xfa\xed\xfe"))
      facts.problem = facts.problem.value_or(error.message());
    return false;
  }
}

}  // namespace

Reader classify(Bytes bytes, MemberFacts& facts) {
  std::optional<Format> format = known_format(bytes);
  if (!format && (classify_program(bytes, facts) || facts.load)) {
    facts.role = MemberRole::program;
    if (facts.load) {
      facts.kind = "raw";
      facts.architecture = facts.load->architecture;
    }
    return read_embedded;
  }
  if (!format) format = text_format(bytes);
  facts.load.reset();
  facts.guess.reset();
  facts.kind = format ? format->kind : "data";
  if (format && format->read != nullptr && format->read != read_embedded) facts.role = MemberRole::container;
  if (facts.kind == "dex" || facts.kind == "wasm") facts.role = MemberRole::program;
  return format ? format->read : read_regions;
}

}  // namespace rea::containers
