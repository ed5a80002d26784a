#include "replay/machine.h"

#include <fmt/core.h>
#include <unicorn/unicorn.h>

#include "base/error.h"

namespace rea::replay {
namespace {

using native::Architecture;
using namespace std::string_view_literals;

void require(uc_err status) {
  if (status == UC_ERR_OK) return;
  throw Error(status == UC_ERR_NOMEM ? ErrorCode::resource_constraint : ErrorCode::internal_error,
              fmt::format("the emulator failed: {}", uc_strerror(status)));
}

// Zero for a register that carries no argument and no result.
int register_id(std::string_view name) {
  static const std::map<std::string_view, int> x86{
      {"eax", UC_X86_REG_EAX}, {"ecx", UC_X86_REG_ECX}, {"edx", UC_X86_REG_EDX}, {"ebx", UC_X86_REG_EBX},
      {"esp", UC_X86_REG_ESP}, {"ebp", UC_X86_REG_EBP}, {"esi", UC_X86_REG_ESI}, {"edi", UC_X86_REG_EDI},
      {"rax", UC_X86_REG_RAX}, {"rcx", UC_X86_REG_RCX}, {"rdx", UC_X86_REG_RDX}, {"rbx", UC_X86_REG_RBX},
      {"rsp", UC_X86_REG_RSP}, {"rbp", UC_X86_REG_RBP}, {"rsi", UC_X86_REG_RSI}, {"rdi", UC_X86_REG_RDI}};
  if (x86.contains(name)) return x86.at(name);
  if (name == "sp") return UC_ARM64_REG_SP;
  if (name.ends_with(".0")) name.remove_suffix(2);
  const size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const std::optional<uint64_t> number = parse_unsigned(name.substr(digits), 10);
  if (!number) return 0;
  const std::string_view family = name.substr(0, digits);
  const int n = static_cast<int>(*number);
  if (family == "x") return n < 29 ? UC_ARM64_REG_X0 + n : UC_ARM64_REG_X29 + n - 29;
  return family == "r"     ? UC_X86_REG_R8 + n - 8
         : family == "ymm" ? UC_X86_REG_XMM0 + n
         : family == "v"   ? UC_ARM64_REG_Q0 + n
                           : 0;
}

}  // namespace

const Routines& routines_for(Architecture architecture) {
  // mov rax, [rax+8]; ret        fstp qword [esp-16]        fld qword [esp-16]; ret        ldr x0, [x0, 8]; ret
  static const Routines x86_64{as_bytes("\xcc"), as_bytes("\x48\x8b\x40\x08\xc3")};
  static const Routines x86{as_bytes("\xcc"), as_bytes("\x8b\x40\x04\xc3"), as_bytes("\xdd\x5c\x24\xf0"),
                            as_bytes("\xdd\x44\x24\xf0\xc3")};
  static const Routines aarch64{as_bytes("\0\0\0\0"sv), as_bytes("\x00\x04\x40\xf9\xc0\x03\x5f\xd6"sv)};
  return architecture == Architecture::aarch64 ? aarch64 : architecture == Architecture::x86 ? x86 : x86_64;
}

std::string emulator_name() {
  unsigned major = 0, minor = 0;
  const unsigned patch = uc_version(&major, &minor) >> 8 & 0xff;
  return fmt::format("unicorn {}.{}.{}", major, minor, patch);
}

struct Machine::Hooks {
  static void block(uc_engine* /*engine*/, uint64_t address, uint32_t size, Machine* self) {
    self->enter({address, size});
  }

  static void read(uc_engine* /*engine*/, uc_mem_type /*type*/, uint64_t address, int size, int64_t /*value*/,
                   Machine* self) {
    if (!self->memory_.try_read(address, size)) self->halt(Stop::at(Stop::Cause::read, address));
  }

  // Unicorn takes all memory to be read-only, and leaves the write to this. Its own stores are several times slower,
  // and its hook for them spoils the flags of some shifts.
  static bool write(uc_engine* /*engine*/, uc_mem_type /*type*/, uint64_t address, int size, uint64_t value,
                    Machine* self) {
    if (self->memory_.try_write(address, bytes_of(value, size))) return true;
    self->halt(Stop::at(Stop::Cause::write, address));
    return false;
  }

  static bool bad_access(uc_engine* /*engine*/, uc_mem_type type, uint64_t address, int /*size*/, int64_t /*value*/,
                         Machine* self) {
    using enum Stop::Cause;
    self->halt(Stop::at(type == UC_MEM_READ_UNMAPPED    ? read
                        : type == UC_MEM_WRITE_UNMAPPED ? write
                                                        : Stop::Cause::fetch,
                        address));
    return false;
  }

  // Unicorn aborts in translating some bytes that are no x86 instruction, so it must ask before it reads any code.
  static bool fetch(uc_engine* /*engine*/, uc_mem_type /*type*/, uint64_t address, int /*size*/, int64_t /*value*/,
                    Machine* self) {
    if (!self->halt_ && address == self->program_counter() && !self->is_trap(address) && !self->is_code(address))
      self->halt(Stop::at(Stop::Cause::fetch, address));
    return !self->halt_;
  }

  static void system_call(uc_engine* /*engine*/, Machine* self) {
    try {
      self->on_system_call();
    } catch (const Stop& stop) {
      self->halt(stop);
    }
  }

  static void interrupt(uc_engine* engine, uint32_t number, Machine* self) {
    constexpr uint32_t arm_undefined = 1, arm_supervisor_call = 2, x86_divide_error = 0, x86_system_call = 0x80;
    if (number == (self->is_arm_ ? arm_supervisor_call : x86_system_call)) return system_call(engine, self);
    if (self->is_arm_ && number == arm_undefined) return self->halt(self->refusal_at(self->program_counter()));
    self->halt(Stop{RunStatus::faulted, !self->is_arm_ && number == x86_divide_error
                                            ? "a division overflows or is by zero"
                                            : "the processor traps"});
  }

  static void x86_compare(uc_engine* /*engine*/, uint64_t address, uint64_t left, uint64_t right, uint32_t bits,
                          Machine* self) {
    self->trace.add_comparison(address,
                               {native::truncated(left, bits / 8), native::truncated(right, bits / 8), bits / 8},
                               self->block_->is_own);
  }

  // Unicorn reports no comparisons of AArch64, whose adds, subs and ccmp are simple to read.
  static void arm_instruction(uc_engine* engine, uint64_t address, uint32_t /*size*/, Machine* self) {
    if (self->halt_) return;
    const uint64_t word = number_in({self->block_->bytes + (address - self->block_->span.start), 4});
    const bool is_immediate = (word & 0x3f800000) == 0x31000000, is_conditional = (word & 0x3fe00410) == 0x3a400000;
    if (!is_immediate && !is_conditional && (word & 0x3f000000) != 0x2b000000) return;
    const auto value_of = [&](uint64_t number) {
      uint64_t value = 0;
      if (number < 29) uc_reg_read(engine, UC_ARM64_REG_X0 + static_cast<int>(number), &value);
      return value;
    };
    const uint64_t size = word >> 31 != 0 ? 8 : 4;
    const uint64_t right = is_immediate                            ? (word >> 10 & 0xfff) << (word >> 22 & 1) * 12
                           : is_conditional && (word & 0x800) != 0 ? word >> 16 & 31
                                                                   : value_of(word >> 16 & 31);
    self->trace.add_comparison(address,
                               {native::truncated(value_of(word >> 5 & 31), size),
                                native::truncated((word >> 30 & 1) != 0 ? right : -right, size), size},
                               self->block_->is_own);
  }
};

Machine::Machine(const native::Image& image, const Abi& abi, Memory& memory, uint64_t thread_pointer,
                 uint64_t descriptor_table)
    : image_(image),
      abi_(abi),
      memory_(memory),
      decoder_(*native::decoder_for(image)),
      is_arm_(image.architecture == Architecture::aarch64) {
  require(uc_open(is_arm_ ? UC_ARCH_ARM64 : UC_ARCH_X86,
                  is_arm_          ? UC_MODE_ARM
                  : abi.word == 32 ? UC_MODE_32
                                   : UC_MODE_64,
                  &engine_));
  require(uc_ctl_set_cpu_model(engine_, is_arm_ ? int{UC_CPU_ARM64_MAX} : int{UC_CPU_X86_BROADWELL}));
  for (const auto& reg : abi.registers) register_ids_.push_back(register_id(reg.name));
  for (const auto& area : memory.areas()) map(*area);
  set_segments(thread_pointer, descriptor_table);
  const auto hook = [&](int kind, auto* callback, auto... details) {
    uc_hook handle = 0;
    require(uc_hook_add(engine_, &handle, kind, reinterpret_cast<void*>(callback), this, 1, 0, details...));
  };
  hook(UC_HOOK_BLOCK, Hooks::block);
  hook(UC_HOOK_MEM_READ, Hooks::read);
  hook(UC_HOOK_MEM_WRITE_PROT, Hooks::write);
  hook(UC_HOOK_MEM_UNMAPPED, Hooks::bad_access);
  hook(UC_HOOK_MEM_FETCH_PROT, Hooks::fetch);
  hook(UC_HOOK_INTR, Hooks::interrupt);
  if (is_arm_) {
    hook(UC_HOOK_CODE, Hooks::arm_instruction);
  } else {
    hook(UC_HOOK_TCG_OPCODE, Hooks::x86_compare, UC_TCG_OP_SUB, UC_TCG_OP_FLAG_CMP);
    for (const int instruction : {UC_X86_INS_SYSCALL, UC_X86_INS_SYSENTER})
      hook(UC_HOOK_INSN, Hooks::system_call, instruction);
  }
  save_settings();
}

Machine::~Machine() {
  for (uc_context* context : settings_) uc_context_free(context);
  uc_close(engine_);
}

void Machine::map(const Memory::Area& area) {
  require(uc_mem_map_ptr(engine_, area.start, area.size, UC_PROT_READ, area.bytes.get()));
}

void Machine::set_segments(uint64_t thread_pointer, uint64_t descriptor_table) {
  if (is_arm_) {
    for (const int id : {UC_ARM64_REG_TPIDR_EL0, UC_ARM64_REG_TPIDRRO_EL0})
      require(uc_reg_write(engine_, id, &thread_pointer));
    return;
  }
  if (abi_.word == 64) {
    for (const int id : {UC_X86_REG_FS_BASE, UC_X86_REG_GS_BASE}) require(uc_reg_write(engine_, id, &thread_pointer));
    return;
  }
  // 32-bit code gets a base only from a descriptor. The first is flat, for the stack, and the second is the thread's.
  constexpr uint64_t flat_data = 0x00cf93000000ffff;
  const uint64_t thread = flat_data | (thread_pointer & 0xffffff) << 16 | thread_pointer >> 24 << 56;
  memory_.set(descriptor_table + 8, bytes_of(flat_data, 8));
  memory_.set(descriptor_table + 16, bytes_of(thread, 8));
  const uc_x86_mmr table{.base = descriptor_table, .limit = 23};
  require(uc_reg_write(engine_, UC_X86_REG_GDTR, &table));
  for (const auto& [id, selector] : {std::pair(UC_X86_REG_SS, 8), {UC_X86_REG_FS, 16}, {UC_X86_REG_GS, 16}})
    require(uc_reg_write(engine_, id, &selector));
}

void Machine::save_settings() {
  for (size_t setting = 0; setting < settings_.size(); ++setting) {
    const bool is_other = Setting(setting) == Setting::other_junk;
    for (size_t location = 0; location < register_ids_.size(); ++location) {
      if (register_ids_[location] != 0)
        set(location, (is_other ? 0x3b1dc6a492e7f508 : 0xc4e2395b6d180af7) + location * 0x01010101010100);
    }
    if (!is_arm_) {
      const uint64_t usual = image_.format == native::Format::pe && abi_.word == 32 ? 0x27f : 0x37f;
      const uint64_t control = std::array<uint64_t, 5>{usual, usual, usual, 0x27f, 0x07f}.at(setting);
      const uint64_t empty_tags = 0xffff, masked_exceptions = 0x1f80;
      require(uc_reg_write(engine_, UC_X86_REG_FPCW, &control));
      require(uc_reg_write(engine_, UC_X86_REG_FPTAG, &empty_tags));
      require(uc_reg_write(engine_, UC_X86_REG_MXCSR, &masked_exceptions));
    }
    require(uc_context_alloc(engine_, &settings_.at(setting)));
    require(uc_context_save(engine_, settings_.at(setting)));
  }
}

uint64_t Machine::get(Location location) const {
  std::array<uint64_t, 2> value{};
  uc_reg_read(engine_, register_ids_[location], value.data());
  return value[0];
}

void Machine::set(Location location, uint64_t value) {
  uc_reg_write(engine_, register_ids_[location], std::array<uint64_t, 2>{value}.data());
}

uint64_t Machine::program_counter() const {
  uint64_t address = 0;
  uc_reg_read(engine_,
              is_arm_           ? int{UC_ARM64_REG_PC}
              : abi_.word == 32 ? int{UC_X86_REG_EIP}
                                : int{UC_X86_REG_RIP},
              &address);
  return address;
}

void Machine::begin_run(Setting setting, uint64_t most_instructions) {
  // This also forgets any exception of the last run, which would make the next one a double fault.
  require(uc_context_restore(engine_, settings_.at(std::to_underlying(setting))));
  ++run_;
  instructions_ = 0;
  most_instructions_ = most_instructions;
  last_block_ = {};
  trace.clear();
}

std::variant<uint64_t, Stop> Machine::resume(uint64_t address) {
  halt_.reset();
  const uc_err status = uc_emu_start(engine_, address, 0, 0, 0);
  if (!halt_ && program_counter() == 0) halt_ = Stop::at(Stop::Cause::fetch, 0);
  if (!halt_)
    halt_ =
        status == UC_ERR_INSN_INVALID ? refusal_at(program_counter()) : Stop{RunStatus::faulted, "the processor halts"};
  // One more read before a fault is a step forward, though no new block was reached.
  if (std::holds_alternative<Stop>(*halt_))
    trace.add_feature(~last_block_.start, std::min<size_t>(memory_.reads.size() - reads_before_block_, 64), false);
  return std::move(*halt_);
}

void Machine::halt(std::variant<uint64_t, Stop> outcome) {
  if (!halt_) halt_ = std::move(outcome);
  uc_emu_stop(engine_);
}

Stop Machine::limit_stop() const {
  return {RunStatus::limit_reached, fmt::format("it has not ended after {} instructions", most_instructions_)};
}

void Machine::charge(uint64_t instructions) {
  instructions_ += instructions;
  if (instructions_ > most_instructions_) throw limit_stop();
}

Stop Machine::refusal_at(uint64_t address) const {
  const Bytes bytes = memory_.view(address);
  native::Instruction instruction;
  if (!decoder_.decode(bytes, {address}, instruction) || instruction.control == native::Control::trap)
    return {RunStatus::faulted, "the processor traps"};
  return {RunStatus::unsupported, "the emulator lacks the instruction " + decoder_.text(bytes, {address}),
          Stop::Cause::instruction, address};
}

bool Machine::is_trap(uint64_t address) const {
  return memory_.is_in(Memory::Kind::imports, address) || traps.contains(address);
}

bool Machine::is_code(uint64_t start) const {
  constexpr size_t longest_block = 512;  // in instructions, as Unicorn cuts them
  if (!memory_.is_executable(start)) return false;
  const Bytes bytes = memory_.view(start);
  native::Instruction instruction;
  for (size_t offset = 0, count = 0; !is_arm_ && count < longest_block && instruction.control == native::Control::next;
       offset += instruction.length, ++count) {
    if (!decoder_.decode(bytes.subspan(offset), {start + offset}, instruction)) return false;
    // What follows a system call that ends the program may be data.
    if (instruction.length == 2 && (bytes[offset] == 0xcd || (bytes[offset] == 0x0f && bytes[offset + 1] == 0x05)))
      break;
  }
  return true;
}

Machine::Block Machine::examine(Span span) const {
  using Kind = Block::Kind;
  if (is_trap(span.start)) return {.span = span, .kind = Kind::trap};
  if (!is_code(span.start)) return {.span = span, .kind = Kind::not_code};
  const Bytes bytes = memory_.view(span.start);
  Block block{.span = span, .bytes = bytes.data()};
  block.is_own = memory_.is_in(Memory::Kind::candidate, span.start) ||
                 std::ranges::any_of(own_code, [&](const Span& own) { return own.holds(span.start); });
  native::Instruction instruction;
  for (uint64_t offset = 0; offset < std::min(span.size, bytes.size()); offset += instruction.length) {
    const Address address{span.start + offset};
    ++block.instructions;
    if (!decoder_.decode(bytes.subspan(offset), address, instruction)) break;
    // Unicorn runs some of AVX as if it were SSE, and would give the host's clock and random numbers.
    const std::string text = is_arm_ ? "" : decoder_.text(bytes.subspan(offset), address);
    const bool reads_arm_counter = is_arm_ && (number_in(bytes.subspan(offset, 4)) & 0xffffff00) == 0xd53be000;
    if (text.starts_with('v') || text.starts_with("rdtsc") || text.starts_with("rdrand") ||
        text.starts_with("rdseed") || reads_arm_counter)
      return {.span = span, .kind = Kind::unsupported, .lacking = address.value};
  }
  const bool only_jumps =
      instruction.control == native::Control::jump && instruction.is_indirect && block.instructions <= 4;
  if (only_jumps && !block.is_own) block.kind = Kind::stub;
  return block;
}

void Machine::enter(Span span) {
  using Kind = Block::Kind;
  const auto [known, is_new] = blocks_.try_emplace(span.start);
  Block& block = known->second;
  if (is_new) block = examine(span);
  block_ = &block;
  if (block.kind == Kind::trap || span.start == diverted) return halt(span.start);
  if (block.kind == Kind::not_code) return halt(Stop::at(Stop::Cause::fetch, span.start));
  if (block.kind == Kind::unsupported) return halt(refusal_at(block.lacking));
  instructions_ += block.instructions;
  if (instructions_ > most_instructions_) return halt(limit_stop());
  if (block.kind == Kind::stub) return;

  if (std::exchange(block.run, run_) != run_) {
    block.hits = 0;
    if (block.is_own) trace.blocks.push_back(block.span);
  }
  trace.add_feature(span.start, block.is_own ? last_block_.start : UINT64_MAX, block.is_own);
  if (++block.hits <= 64 && block.is_own && (block.hits <= 3 || std::has_single_bit(block.hits)))
    trace.add_feature(span.start, block.hits << 56, true);
  last_block_ = block.span;
  reads_before_block_ = memory_.reads.size();
}

}  // namespace rea::replay
