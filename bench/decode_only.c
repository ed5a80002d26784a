// The least that any analysis must do: decode each instruction once. Takes a file, an offset and a size.
#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int count, char** words) {
  if (count != 4) return 2;
  const size_t start = strtoul(words[2], NULL, 0), end = start + strtoul(words[3], NULL, 0);
  const char* bytes = mmap(NULL, end, PROT_READ, MAP_PRIVATE, open(words[1], O_RDONLY), 0);
  if (bytes == MAP_FAILED) return 1;
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  size_t decoded = 0;
  for (size_t at = start; at < end; ++decoded) {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const ZyanStatus status = ZydisDecoderDecodeFull(&decoder, bytes + at, end - at, &instruction, operands);
    at += ZYAN_SUCCESS(status) ? instruction.length : 1;
  }
  return printf("%zu\n", decoded) < 0;
}
