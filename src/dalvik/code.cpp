#include "dalvik/code.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace rea::dalvik {
namespace {

constexpr uint64_t item_header_size = 16;
constexpr uint16_t packed_payload = 0x100, sparse_payload = 0x200, array_payload = 0x300;

ArrayData read_array(ByteReader& payload) {
  const size_t width = payload.u16();
  if (width > 8 || !std::has_single_bit(width)) payload.fail(fmt::format("no array has elements of {} bytes", width));
  return {width, payload.take(width * payload.u32())};
}

class CodeReader {
 public:
  CodeReader(const DexFile& dex, uint32_t item) : dex_(dex) {
    ByteReader header = dex.reader(item, "code_item");
    code_.registers = header.u16();
    code_.argument_registers = header.u16();
    header.u16();  // how many registers its calls pass
    tries_ = header.u16();
    code_.debug_info = header.u32();
    const uint64_t size = header.u32();
    code_.start = dex.address(header.offset());
    units_ = header.take(2 * size);
    edges_left_ = 32 * size;
  }

  Code read() && {
    attempt([&] { sweep(); });
    for (const Instruction& instruction : code_.instructions) {
      if (instruction.operand == Operand::target && !code_.fault) attempt([&] { follow(instruction); });
    }
    if (tries_ != 0) attempt([&] { read_tries(); });
    return std::move(code_);
  }

 private:
  void attempt(const auto& step) {
    if (auto fault = fault_in(step); !code_.fault) code_.fault = std::move(fault);
  }

  ByteReader at(uint32_t offset) const { return ByteReader(units_, "its code").seek(2 * uint64_t{offset}); }

  // From first to last, as the runtime's verifier reads them.
  void sweep() {
    code_.instructions.reserve(units_.size() / 4);
    for (ByteReader reader = at(0); !reader.at_end();) {
      const uint64_t start = reader.offset();
      const uint16_t first = reader.u16();
      if (first == packed_payload) {
        reader.take(4 + 4 * uint64_t{reader.u16()});
      } else if (first == sparse_payload) {
        reader.take(8 * uint64_t{reader.u16()});
      } else if (first == array_payload) {
        reader.take(read_array(reader).bytes.size() % 2);
      } else {
        code_.instructions.push_back(decode(reader.seek(start), start / 2));
      }
    }
  }

  // Payloads and lists of handlers may be shared, and so cost more than their size.
  void count_edges(const ByteReader& reader, uint64_t count) {
    if (count > edges_left_) reader.fail("it has far more cases, elements and handlers than instructions");
    edges_left_ -= count;
  }

  uint32_t checked_target(const ByteReader& from, uint32_t target) const {
    const size_t position = code_.position(target);
    if (position == code_.instructions.size() || code_.instructions[position].offset != target)
      from.fail(fmt::format("no instruction starts at its target, {}", hex(code_.address(target))));
    return target;
  }

  void follow(const Instruction& instruction) {
    if (instruction.is_goto() || instruction.is_branch()) {
      checked_target(at(instruction.offset), instruction.target());
      return;
    }
    ByteReader payload = at(instruction.target());
    const uint16_t kind = payload.u16();
    if (kind != (instruction.opcode == Op::packed_switch   ? packed_payload
                 : instruction.opcode == Op::sparse_switch ? sparse_payload
                                                           : array_payload))
      payload.fail(fmt::format("this is no payload of {}", instruction.mnemonic()));
    if (kind == array_payload) {
      const ArrayData data = read_array(payload);
      count_edges(payload, data.size());
      code_.arrays[instruction.offset] = data;
      return;
    }
    const uint16_t count = payload.u16();
    count_edges(payload, count);
    std::vector<SwitchCase> cases(count);
    uint32_t next_key = kind == packed_payload ? payload.u32() : 0;
    for (SwitchCase& one : cases) one.key = static_cast<int32_t>(kind == packed_payload ? next_key++ : payload.u32());
    for (SwitchCase& one : cases) one.target = checked_target(payload, instruction.offset + payload.u32());
    code_.switches[instruction.offset] = std::move(cases);
  }

  void read_tries() {
    constexpr uint64_t try_size = 8;
    const uint64_t first = dex_.offset(code_.start) + units_.size() + units_.size() % 4;
    ByteReader tries = dex_.reader(first, "try_item");
    for (uint32_t left = tries_; left > 0; --left) {
      const uint32_t start = checked_target(tries, tries.u32());
      const uint32_t end = start + tries.u16();
      ByteReader list = dex_.reader(first + try_size * tries_ + tries.u16(), "encoded_catch_handler");
      const auto add = [&](std::string_view type) {
        count_edges(list, 1);
        code_.catches.push_back({start, end, checked_target(list, list.uleb128()), type});
      };
      const int64_t size = static_cast<int32_t>(list.sleb128());
      for (int64_t typed = std::abs(size); typed > 0; --typed) add(dex_.type(list.uleb128()));
      if (size <= 0) add({});
    }
  }

  const DexFile& dex_;
  Code code_;
  Bytes units_;
  uint32_t tries_ = 0;
  uint64_t edges_left_ = 0;
};

}  // namespace

int64_t ArrayData::at(size_t index) const {
  const unsigned unused = 64 - 8 * width;
  return static_cast<int64_t>(ByteReader(bytes, "an array").seek(index * width).word(width) << unused) >> unused;
}

size_t Code::position(uint32_t offset) const {
  return std::ranges::lower_bound(instructions, offset, {}, &Instruction::offset) - instructions.begin();
}

std::vector<uint32_t> Code::targets(const Instruction& instruction) const {
  if (instruction.is_goto() || instruction.is_branch()) return {instruction.target()};
  std::vector<uint32_t> found;
  if (const auto cases = switches.find(instruction.offset); cases != switches.end()) {
    for (const SwitchCase& one : cases->second) found.push_back(one.target);
  }
  return found;
}

AddressRange code_range(const DexFile& dex, uint32_t item) {
  ByteReader header = dex.reader(item, "code_item");
  header.take(item_header_size - 4);
  const uint64_t size = header.take(2 * uint64_t{header.u32()}).size();
  const Address start = dex.address(item + item_header_size);
  if (size == 0) header.fail("it has no instructions");
  if (!dex.extent().contains(start)) header.fail("it lies in another DEX file of the container");
  return {start, start + size};
}

Code read_code(const DexFile& dex, uint32_t item) { return CodeReader(dex, item).read(); }

}  // namespace rea::dalvik
