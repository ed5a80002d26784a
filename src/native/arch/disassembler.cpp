#include "native/arch/disassembler.h"

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/text.h"

namespace rea::native {
namespace {

void register_targets() {
  for (const auto initialize :
       {LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64Disassembler,
        LLVMInitializeARMTargetInfo, LLVMInitializeARMTargetMC, LLVMInitializeARMDisassembler,
        LLVMInitializeMipsTargetInfo, LLVMInitializeMipsTargetMC, LLVMInitializeMipsDisassembler,
        LLVMInitializePowerPCTargetInfo, LLVMInitializePowerPCTargetMC, LLVMInitializePowerPCDisassembler,
        LLVMInitializeRISCVTargetInfo, LLVMInitializeRISCVTargetMC, LLVMInitializeRISCVDisassembler}) {
    initialize();
  }
}

const llvm::Target& target_for(const std::string& triple) {
  static std::once_flag registered;
  std::call_once(registered, register_targets);
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw Error(ErrorCode::internal_error, "LLVM cannot print " + triple + ": " + problem);
  return *target;
}

}  // namespace

struct Disassembler::Parts {
  Parts(const std::string& name, const std::string& processor, const std::string& features)
      : triple(name), subtarget(target.createMCSubtargetInfo(name, processor, features)) {}

  bool read(Bytes bytes, Address address, llvm::MCInst& instruction) const {
    uint64_t size = 0;
    return reader->getInstruction(instruction, size, {bytes.data(), bytes.size()}, address.value, llvm::nulls()) !=
           llvm::MCDisassembler::Fail;
  }

  llvm::Triple triple;
  const llvm::Target& target = target_for(triple.str());
  std::unique_ptr<llvm::MCRegisterInfo> registers{target.createMCRegInfo(triple.str())};
  std::unique_ptr<llvm::MCAsmInfo> syntax{target.createMCAsmInfo(*registers, triple.str(), llvm::MCTargetOptions())};
  std::unique_ptr<llvm::MCInstrInfo> instructions{target.createMCInstrInfo()};
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  llvm::MCContext context{triple, syntax.get(), registers.get(), subtarget.get()};
  std::unique_ptr<llvm::MCDisassembler> reader{target.createMCDisassembler(*subtarget, context)};
  std::unique_ptr<llvm::MCInstPrinter> printer{
      target.createMCInstPrinter(triple, 0, *syntax, *instructions, *registers)};
  std::mutex mutex;
};

Disassembler::Disassembler(const std::string& triple, const std::string& processor, const std::string& features)
    : parts_(std::make_unique<Parts>(triple, processor, features)) {
  parts_->syntax->setFullRegisterNames(true);
  parts_->printer->setPrintImmHex(true);
  parts_->printer->setPrintBranchImmAsAddress(true);
}

Disassembler::~Disassembler() = default;

std::string Disassembler::text(Bytes bytes, Address address, Bytes before) const {
  const std::scoped_lock lock(parts_->mutex);
  // Thumb's reader remembers the last `it`, which may not be the one before this instruction.
  if (parts_->triple.isThumb())
    parts_->reader.reset(parts_->target.createMCDisassembler(*parts_->subtarget, parts_->context));
  llvm::MCInst earlier;
  if (!before.empty()) parts_->read(before, address - before.size(), earlier);
  llvm::MCInst instruction;
  if (!parts_->read(bytes, address, instruction)) return "(bad)";
  std::string text;
  llvm::raw_string_ostream stream(text);
  parts_->printer->printInst(&instruction, address.value, "", *parts_->subtarget, stream);
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  return std::string(trimmed(text));
}

}  // namespace rea::native
