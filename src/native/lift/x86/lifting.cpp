#include "native/lift/x86/lifting.h"

namespace rea::native::x86 {
namespace {

constexpr unsigned words_in_vector = 4;

bool is_high_byte(ZydisRegister reg) { return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH; }

size_t general_number(ZydisRegister reg) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) - ZYDIS_REGISTER_RAX;
}

size_t first_word(ZydisRegister reg) { return first_vector + words_in_vector * ZydisRegisterGetId(reg); }
unsigned width_of(ZydisRegister reg) { return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg); }

}  // namespace

boost::container::static_vector<size_t, 5> registers_of(ZydisRegister reg) {
  switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
      return {general_number(reg)};
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
      if (first_word(reg) >= register_count) return {};
      return {first_word(reg), first_word(reg) + 1, first_word(reg) + 2, first_word(reg) + 3};
    case ZYDIS_REGCLASS_FLAGS:
      return {cf, pf, zf, sf, of};
    default:
      return {};
  }
}

Term parity(Term result) { return ~bit(apply(Op::popcount, extract(result, 8)), 0); }

bool Lifting::is_vector(size_t operand) const {
  if (operands_[operand].type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
  const ZydisRegisterClass kind = ZydisRegisterGetClass(operands_[operand].reg.value);
  return kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM;
}

bool Lifting::are_same(size_t one, size_t other) const {
  return operands_[one].type == ZYDIS_OPERAND_TYPE_REGISTER && operands_[other].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         operands_[one].reg.value == operands_[other].reg.value;
}

unsigned Lifting::size(size_t operand) const {
  const ZydisDecodedOperand& decoded = operands_[operand];
  return decoded.type == ZYDIS_OPERAND_TYPE_REGISTER ? width_of(decoded.reg.value) : decoded.size;
}

void Lifting::set_part(size_t reg, Term value) {
  set(reg, value.width >= 32 ? zext(value, mode()) : insert(get(reg), value));
}

Term Lifting::read_register(ZydisRegister reg) {
  return extract(get(general_number(reg)), static_cast<Width>(width_of(reg)), is_high_byte(reg) ? 8 : 0);
}

Term Lifting::offset(size_t operand) {
  ZydisDecodedOperandMem memory = operands_[operand].mem;
  // Zydis 4.0 gives R13D as the base of a 32-bit address that has none, and drops its displacement.
  if (memory.base == ZYDIS_REGISTER_R13D && instruction.raw.modrm.mod == 0) {
    memory.base = ZYDIS_REGISTER_NONE;
    memory.disp.value = instruction.raw.disp.value;
  }
  const Width width = instruction.address_width;
  if (ZydisRegisterGetClass(memory.base) == ZYDIS_REGCLASS_IP)
    return zext(extract(next(), width) + memory.disp.value, mode());
  std::optional<Term> sum;
  const auto add = [&](Term term) { sum = sum ? *sum + term : term; };
  if (memory.base != ZYDIS_REGISTER_NONE) add(read_register(memory.base));
  if (memory.index != ZYDIS_REGISTER_NONE)
    add(memory.scale > 1 ? read_register(memory.index) * memory.scale : read_register(memory.index));
  if (memory.disp.value != 0 || !sum) add(constant(memory.disp.value, width));
  return zext(*sum, mode());
}

Term Lifting::address(size_t operand) {
  if (!memory_address_) {
    const ZydisRegister segment = operands_[operand].mem.segment;
    memory_address_ = offset(operand);
    if (segment == ZYDIS_REGISTER_FS || segment == ZYDIS_REGISTER_GS) {
      memory_address_ = get(segment == ZYDIS_REGISTER_FS ? fs_base : gs_base) + *memory_address_;
    }
  }
  return *memory_address_;
}

Term Lifting::read(size_t operand, Width width) {
  const ZydisDecodedOperand& decoded = operands_[operand];
  if (is_memory(operand)) return load(address(operand), width);
  if (is_immediate(operand))
    return decoded.imm.is_relative != 0 ? next() + decoded.imm.value.u : constant(decoded.imm.value.u, width);
  return extract(is_vector(operand) ? get(first_word(decoded.reg.value)) : read_register(decoded.reg.value), width);
}

void Lifting::write(size_t operand, Term value) {
  if (is_memory(operand)) return store(address(operand), value);
  const ZydisRegister reg = operands_[operand].reg.value;
  if (is_high_byte(reg)) return set(general_number(reg), insert(get(general_number(reg)), value, 8));
  set_part(general_number(reg), value);
}

Term Lifting::modify(Op op, Term value) {
  if (has(ZYDIS_ATTRIB_HAS_LOCK)) {
    const Op atomic = op == Op::bit_and   ? Op::fetch_and
                      : op == Op::bit_or  ? Op::fetch_or
                      : op == Op::bit_xor ? Op::fetch_xor
                                          : Op::fetch_add;
    return emit(atomic, value.width, {address(0), op == Op::sub ? -value : value});
  }
  const Term old = read(0);
  write(0, apply(op, old, value));
  return old;
}

Lanes Lifting::lanes(size_t operand, Width width) {
  const unsigned bits = size(operand);
  Lanes words;
  if (is_memory(operand)) {
    // Memory is read in lanes, which is how the source most likely had it.
    for (unsigned at = 0; at < bits; at += width)
      words.push_back(load(at == 0 ? address(operand) : address(operand) + at / 8, width));
    return words;
  }
  for (unsigned word = 0; word < bits / 64; ++word)
    words.push_back(get(first_word(operands_[operand].reg.value) + word));
  return regroup(words, width);
}

void Lifting::write_lanes(size_t operand, const Lanes& lanes) {
  if (is_memory(operand)) {
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      store(lane == 0 ? address(operand) : address(operand) + lane * lanes[lane].width / 8, lanes[lane]);
    }
    return;
  }
  Lanes words = regroup(lanes, 64);
  if (is_vex()) words.resize(words_in_vector, constant(0, 64));
  for (size_t word = 0; word < words.size(); ++word) set(first_word(operands_[operand].reg.value) + word, words[word]);
}

void Lifting::write_low(Term value) {
  Lanes words = lanes(first(), 64);
  words[0] = insert(words[0], value);
  write_lanes(0, is_vex() ? words : Lanes{words[0]});
}

Term Lifting::condition(size_t number) {
  if (number % 2 != 0) return ~condition(number - 1);
  const std::string_view name = condition_names[number];
  if (name == "be") return get(cf) | get(zf);
  if (name == "l") return get(sf) ^ get(of);
  if (name == "le") return (get(sf) ^ get(of)) | get(zf);
  return get(name == "o" ? of : name == "b" ? cf : name == "z" ? zf : name == "s" ? sf : pf);
}

void Lifting::set_result_flags(Term result) {
  set(zf, eq(result, 0));
  set(sf, is_negative(result));
  set(pf, parity(result));
}

void Lifting::set_flags(const Arithmetic& arithmetic) {
  set(cf, arithmetic.carry);
  set(of, arithmetic.overflow);
  set_result_flags(arithmetic.result);
}

void Lifting::set_logic_flags(Term result) {
  clear({cf, of});
  set_result_flags(result);
}

void Lifting::clear(std::initializer_list<Reg> flags) {
  for (const Reg flag : flags) set(flag, constant(0, 1));
}

void Lifting::spoil(std::initializer_list<Reg> flags) {
  for (const Reg flag : flags) set(flag, unspecified(1));
}

void Lifting::set_float_flags(Term left, Term right, Reg below, Reg unordered, Reg equal) {
  const Term is_unordered = apply(Op::funordered, left, right);
  set(below, ~apply(Op::fle, right, left));
  set(unordered, is_unordered);
  set(equal, apply(Op::feq, left, right) | is_unordered);
}

void Lifting::push(Term value) {
  const Term top = get(sp) - value.width / 8;
  store(top, value);
  set(sp, top);
}

Term Lifting::pop(Width width) {
  const Term top = get(sp);
  const Term value = load(top, width);
  set(sp, top + width / 8);
  return value;
}

Handler by_half(Width width, std::function<Lanes(Lifting&, const Lanes&, const Lanes&, size_t half)> operation) {
  return [width, operation = std::move(operation)](Lifting& x) {
    const Lanes left = x.lanes(x.first(), width);
    const Lanes right = x.lanes(x.second(), width);
    const size_t count = 128 / width;
    Lanes result;
    for (size_t half = 0; half < left.size() / count; ++half) {
      result =
          concatenate(result, operation(x, slice(left, half * count, count), slice(right, half * count, count), half));
    }
    x.write_lanes(0, result);
  };
}

Handler by_lane(Width width, Binary operation) {
  return by_half(width, [operation = std::move(operation)](Lifting&, const Lanes& left, const Lanes& right, size_t) {
    return each(left, right, operation);
  });
}

}  // namespace rea::native::x86
