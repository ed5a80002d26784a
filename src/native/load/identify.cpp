#include "native/load/identify.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "native/load/firmware/firmware.h"
#include "native/load/mach_o/fat.h"

namespace rea::native {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view magic;
  std::string_view description;
  size_t offset = 0;
};

constexpr auto foreign_signatures = std::to_array<Signature>({
    {"#!", "a script"},
    {"PK\3\4", "a zip archive"},
    {"PK\5\6", "a zip archive"},
    {"!<arch>\n", "an ar archive (a static library or a Debian package)"},
    {"!<thin>\n", "a thin ar archive"},
    {"ustar", "a tar archive", 257},
    {"7z\xbc\xaf\x27\x1c", "a 7z archive"},
    {"\x1f\x8b", "gzip data"},
    {"\xfd\x37zXZ", "xz data"},
    {"\x28\xb5\x2f\xfd", "zstd data"},
    {"BZh", "bzip2 data"},
    {"hsqs", "a SquashFS image"},
    {"\0asm"sv, "a WebAssembly module"},
    {"dex\n", "a Dalvik executable"},
    {"\xca\xfe\xba\xbe", "a Java class"},
    {"BC\xc0\xde", "LLVM bitcode"},
    {"Microsoft C/C++ MSF", "a PDB, which is read when it lies beside its program"},
    {"\xce\xfa\xed\xfe", "a 32-bit Mach-O file, which is not supported"},
    {"\xfe\xed\xfa", "a big-endian Mach-O file, which is not supported"},
    {"\x64\x86", "a COFF object file, which must be linked first"},
    {"\x4c\x01", "a COFF object file, which must be linked first"},
    {"\x64\xaa", "a COFF object file, which must be linked first"},
    {"bplist00", "a property list"},
    {"%PDF-", "a PDF document"},
    {"\x89PNG", "a PNG image"},
    {"SQLite format 3", "an SQLite database"},
});

bool is_text(Bytes file) {
  constexpr size_t sample = 1024;
  return std::ranges::all_of(clipped(file, 0, sample),
                             [](uint8_t byte) { return byte >= ' ' || (byte >= '\t' && byte <= '\r'); });
}

const Signature* foreign_signature(Bytes file) {
  const auto* found = std::ranges::find_if(foreign_signatures, [&](const Signature& signature) {
    return as_text(clipped(file, signature.offset)).starts_with(signature.magic);
  });
  return found == foreign_signatures.end() ? nullptr : found;
}

Error refusal(Bytes file) {
  if (file.empty()) return damaged("the file is empty");
  if (mach_o::is_fat(file)) return damaged("the file is a fat Mach-O file, of which one slice must be named");
  const Signature* known = foreign_signature(file);
  const std::string cause = known != nullptr ? "the file looks like " + std::string(known->description)
                            : is_text(file)
                                ? "the file looks like text"
                                : "the file is of no known format: it starts with " + hex_digits(clipped(file, 0, 8));
  return {
      ErrorCode::unsupported_target, cause,
      R"(For raw code, give load with architecture and base. To search or read its bytes, give load {"architecture": "data", "base": "0x0"}.)"};
}

// Null if the file starts as no native format does.
std::unique_ptr<FormatReader> open_by_header(Bytes file) {
  const std::string_view start = as_text(file);
  if (start.starts_with("\177ELF")) return open_elf(file);
  if (start.starts_with("MZ")) return is_dos(file) ? open_dos(file) : open_pe(file);
  if (start.starts_with("\xcf\xfa\xed\xfe")) return open_mach_o(file);
  return nullptr;
}

bool overrides_headers(const LoadOptions& options) { return options.architecture || options.base; }

}  // namespace

std::unique_ptr<FormatReader> open_reader(Bytes file) {
  if (auto reader = open_by_header(file)) return reader;
  throw refusal(file);
}

std::unique_ptr<FormatReader> open_program(Bytes file, const LoadOptions& options) {
  if (auto reader = overrides_headers(options) ? nullptr : open_by_header(file)) return reader;
  if (auto reader = open_firmware(file, options)) return reader;
  throw refusal(file);
}

std::optional<std::string> plain_file_name(std::string_view path) {
  constexpr size_t longest = 255;
  const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
  if (name.empty() || name.size() > longest || name == "." || name == ".." || name.contains('{')) return std::nullopt;
  return valid_utf8(name);
}

Identity identify(Bytes file) { return identify(file, {}); }

Identity identify(Bytes file, const LoadOptions& options) {
  const auto reader = open_program(file, options);
  const auto* firmware = dynamic_cast<const FirmwareReader*>(reader.get());
  return {name_of(reader->format()), reader->architecture(), reader->debug_paths(),
          firmware != nullptr ? firmware->guess() : std::nullopt};
}

}  // namespace rea::native
