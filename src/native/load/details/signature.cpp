#include <fmt/core.h>
#include <llvm/BinaryFormat/MachO.h>

#include <map>

#include "native/load/details/details.h"
#include "native/load/details/parts.h"
#include "native/load/details/signer.h"
#include "native/load/mach_o/file.h"
#include "native/load/pe/file.h"

namespace rea::native {
namespace {

using namespace llvm::MachO;

void add_authenticode(const pe::File& file, ProgramDetails& details) {
  constexpr uint16_t pkcs_7 = 2;
  const AddressRange directory = file.directory(pe::Directory::certificates);
  if (directory.size() == 0) return;
  details.signature = {"authenticode"};
  // This directory alone is placed by file offset.
  ByteReader table(file.bytes, "the certificate table");
  if (const uint16_t type = table.seek(directory.start - file.base + 6).u16(); type != pkcs_7)
    table.fail(fmt::format("its type is {}, and not PKCS #7", type));
  read_signer(table.take(table.remaining()), *details.signature);
}

constexpr size_t blob_header_size = 8;

// The blobs of Apple's signature by slot, each with its magic number and its length.
std::map<uint32_t, Bytes> read_blobs(Bytes signature) {
  ByteReader index(signature, "the code signature", std::endian::big);
  if (const uint32_t magic = index.u32(); magic != CSMAGIC_EMBEDDED_SIGNATURE)
    index.fail(fmt::format("its magic number is {:#x}", magic));
  std::map<uint32_t, Bytes> blobs;
  for (uint32_t left = index.seek(blob_header_size).u32(); left > 0; --left) {
    const uint32_t slot = index.u32();
    const uint64_t offset = index.u32();
    ByteReader blob = index;
    const uint32_t length = blob.seek(offset + 4).u32();
    blobs.emplace(slot, blob.seek(offset).take(length));
  }
  return blobs;
}

void read_code_directory(Bytes blob, CodeSignature& signature) {
  static const std::map<uint32_t, std::string_view> flag_names = {
      {CS_HARD, "hard"},         {CS_KILL, "kill"},
      {CS_RESTRICT, "restrict"}, {CS_REQUIRE_LV, "library-validation"},
      {CS_RUNTIME, "runtime"},   {CS_LINKER_SIGNED, "linker-signed"}};
  ByteReader directory(blob, "the code directory", std::endian::big);
  const uint32_t version = directory.seek(blob_header_size).u32(), flags = directory.u32();
  for (const auto& [flag, name] : flag_names) {
    if ((flags & flag) != 0) (signature.flags ? *signature.flags : signature.flags.emplace()).emplace_back(name);
  }
  const uint32_t identifier = directory.seek(20).u32();
  const uint32_t team = version >= CS_SUPPORTSTEAMID ? directory.seek(48).u32() : 0;
  signature.identifier = row_text(directory.seek(identifier).c_string());
  if (team != 0) signature.team = row_text(directory.seek(team).c_string());
}

void add_apple_signature(const mach_o::File& file, ProgramDetails& details) {
  constexpr uint32_t der_entitlements = 7;
  if (!file.command(LC_CODE_SIGNATURE)) return;
  std::map<uint32_t, Bytes> blobs = read_blobs(file.table(LC_CODE_SIGNATURE, "the code signature"));
  const Bytes message = clipped(blobs[CSSLOT_SIGNATURESLOT], blob_header_size);
  details.signature = {message.empty() ? "ad hoc" : "certificate"};
  attempt(details.gaps, [&] { read_code_directory(blobs[CSSLOT_CODEDIRECTORY], *details.signature); });
  if (!message.empty()) attempt(details.gaps, [&] { read_signer(message, *details.signature); });
  if (blobs.contains(der_entitlements) && !blobs.contains(CSSLOT_ENTITLEMENTS))
    throw damaged("the entitlements are only in DER form, which is not read");
}

}  // namespace

Bytes entitlements_of(const Image& image) {
  Bytes plist;
  Gaps told_with_the_signature;
  attempt(told_with_the_signature, [&] {
    if (image.format != Format::mach_o) return;
    const mach_o::File file(image.file);
    if (file.command(LC_CODE_SIGNATURE))
      plist = read_blobs(file.table(LC_CODE_SIGNATURE, "the code signature"))[CSSLOT_ENTITLEMENTS];
  });
  return clipped(plist, blob_header_size);
}

void add_signature(const Image& image, ProgramDetails& details) {
  attempt(details.gaps, [&] {
    if (image.format == Format::pe) add_authenticode(pe::File(image.file), details);
    if (image.format == Format::mach_o) add_apple_signature(mach_o::File(image.file), details);
  });
  if (details.signature) details.limitations.emplace_back("the signature is given as declared, and is not verified");
}

}  // namespace rea::native
