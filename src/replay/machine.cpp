#include "replay/machine.h"

#include <fmt/core.h>
#include <unicorn/unicorn.h>

#include "base/error.h"

namespace rea::replay {
namespace {

using native::Architecture;
using native::ir::Op;

void require(uc_err status) {
  if (status == UC_ERR_OK) return;
  throw Error(status == UC_ERR_NOMEM ? ErrorCode::resource_constraint : ErrorCode::internal_error,
              fmt::format("the emulator failed: {}", uc_strerror(status)));
}

// In Machine::Layout::own_page.
constexpr uint64_t moved_float = 0x40, float_routines = 0x80, float_routine_size = 8;

bool reads_clock(const native::ir::Code& code, Bytes bytes) {
  if (code.names().empty()) return false;
  const std::string& name = code.names().front();
  if (name == "mrs") return (Words().number_in(bytes, 4) & 0xffffff00) == 0xd53be000;
  return name == "rdhwr" || name.starts_with("mrrc") || name.contains("cycle") || name.contains("time") ||
         name.contains("instret");
}

}  // namespace

std::string emulator_name() {
  unsigned major = 0, minor = 0;
  const unsigned patch = uc_version(&major, &minor) >> 8 & 0xff;
  return fmt::format("unicorn {}.{}.{}", major, minor, patch);
}

struct Machine::Hooks {
  static void block(uc_engine* /*engine*/, uint64_t address, uint32_t size, Machine* self) {
    if (!self->is_moving_float_) self->enter({address, size});
  }

  static void read(uc_engine* /*engine*/, uc_mem_type /*type*/, uint64_t address, int size, int64_t /*value*/,
                   Machine* self) {
    if (!self->is_moving_float_ && !self->memory_.try_read(address, size))
      self->halt(Stop::at(Stop::Cause::read, address));
  }

  // Unicorn takes all memory to be read-only, and leaves the write to this. Its own stores are several times slower,
  // and its hook for them spoils the flags of some shifts.
  static bool write(uc_engine* /*engine*/, uc_mem_type /*type*/, uint64_t address, int size, uint64_t value,
                    Machine* self) {
    const Encoded bytes = self->words_.bytes_of(value, size);
    if (self->is_moving_float_) self->memory_.set(address, bytes);
    if (self->is_moving_float_ || self->memory_.try_write(address, bytes)) return true;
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
    if (self->is_moving_float_) return true;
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
    constexpr uint32_t x86_divide_error = 0;
    const Processor& processor = self->processor_;
    if (self->is_moving_float_) return require(uc_emu_stop(engine));
    if (number == processor.system_call) {
      // Unicorn would go on from the last system call that it translated.
      const uint64_t next = self->instruction_ + 4;
      if (processor.family == UC_ARCH_MIPS) uc_reg_write(engine, processor.program_counter, &next);
      return system_call(engine, self);
    }
    if (!self->is_x86_ && number == processor.undefined_instruction)
      return self->halt(self->refusal_at(self->instruction_));
    self->halt(Stop{RunStatus::faulted, self->is_x86_ && number == x86_divide_error
                                            ? "a division overflows or is by zero"
                                            : "the processor traps"});
  }

  static void x86_compare(uc_engine* /*engine*/, uint64_t address, uint64_t left, uint64_t right, uint32_t bits,
                          Machine* self) {
    self->trace.add_comparison(address,
                               {native::truncated(left, bits / 8), native::truncated(right, bits / 8), bits / 8},
                               self->block_->is_own);
  }

  static void instruction(uc_engine* /*engine*/, uint64_t address, uint32_t /*size*/, Machine* self) {
    if (self->halt_ || self->is_moving_float_) return;
    self->instruction_ = address;
    const auto value_of = [&](const Probe::Operand& operand) {
      return operand.location ? self->read_register(self->register_ids_[*operand.location]) : operand.constant;
    };
    for (const Probe& probe : std::ranges::equal_range(self->block_->probes, address, {}, &Probe::address)) {
      const uint64_t right = probe.negates ? -value_of(probe.right) : value_of(probe.right);
      self->trace.add_comparison(
          address++,
          {native::truncated(value_of(probe.left), probe.size), native::truncated(right, probe.size), probe.size},
          self->block_->is_own);
    }
  }
};

Machine::Machine(const native::Image& image, const Abi& abi, Memory& memory, const Layout& layout)
    : image_(image),
      abi_(abi),
      memory_(memory),
      decoder_(*native::decoder_for(image)),
      words_{abi.word_size(), abi.byte_order},
      processor_(processor_of(image)),
      layout_(layout),
      is_x86_(processor_.family == UC_ARCH_X86) {
  require(uc_open(static_cast<uc_arch>(processor_.family), static_cast<uc_mode>(processor_.mode), &engine_));
  require(uc_ctl_set_cpu_model(engine_, processor_.model));
  for (size_t location = 0; location < abi.registers.size(); ++location)
    register_ids_.push_back(processor_.register_id(abi, location));
  for (const auto& area : memory.areas()) map(*area);
  if (const auto& enabling = processor_.enables_floats) {
    const uint64_t value = read_register(enabling->first) | enabling->second;
    require(uc_reg_write(engine_, enabling->first, &value));
  }
  if (image.architecture == Architecture::x86) set_segments();
  if (processor_.float_moves.instruction != nullptr) add_float_moves();
  add_hooks();
  save_settings();
}

void Machine::add_hooks() {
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
  if (!is_x86_) return hook(UC_HOOK_CODE, Hooks::instruction);
  hook(UC_HOOK_TCG_OPCODE, Hooks::x86_compare, UC_TCG_OP_SUB, UC_TCG_OP_FLAG_CMP);
  for (const int instruction : {UC_X86_INS_SYSCALL, UC_X86_INS_SYSENTER})
    hook(UC_HOOK_INSN, Hooks::system_call, instruction);
}

Machine::~Machine() {
  for (uc_context* context : settings_) uc_context_free(context);
  uc_close(engine_);
}

void Machine::map(const Memory::Area& area) {
  require(uc_mem_map_ptr(engine_, area.start, area.size, UC_PROT_READ, area.bytes.get()));
}

// 32-bit code gets a base only from a descriptor. The first is flat, for the stack, and the second is the thread's.
void Machine::set_segments() {
  constexpr uint64_t flat_data = 0x00cf93000000ffff;
  const uint64_t thread = flat_data | (layout_.thread_pointer & 0xffffff) << 16 | layout_.thread_pointer >> 24 << 56;
  memory_.set(layout_.own_page + 8, words_.bytes_of(flat_data, 8));
  memory_.set(layout_.own_page + 16, words_.bytes_of(thread, 8));
  const uc_x86_mmr table{.base = layout_.own_page, .limit = 23};
  require(uc_reg_write(engine_, UC_X86_REG_GDTR, &table));
  for (const auto& [id, selector] : {std::pair(UC_X86_REG_SS, 8), {UC_X86_REG_FS, 16}, {UC_X86_REG_GS, 16}})
    require(uc_reg_write(engine_, id, &selector));
}

void Machine::add_float_moves() {
  uint64_t next = layout_.own_page + float_routines;
  for (size_t location = 0; location < register_ids_.size(); ++location) {
    if (!abi_.is_float(location) || register_ids_[location] != 0) continue;
    float_routines_[location] = next;
    for (const bool stores : {false, true}) {
      memory_.set(next, words_.bytes_of(processor_.float_moves.instruction(location, stores), 4));
      memory_.set(next + 4, processor_.routines.trap);
      next += float_routine_size;
    }
  }
}

void Machine::move_float(Location location, bool stores) {
  const uint64_t place = layout_.own_page + moved_float;
  require(uc_reg_write(engine_, processor_.float_moves.base, &place));
  is_moving_float_ = true;
  const uc_err status =
      uc_emu_start(engine_, float_routines_.at(location) + (stores ? float_routine_size : 0), 0, 0, 0);
  is_moving_float_ = false;
  require(status);
}

void Machine::save_settings() {
  for (size_t setting = 0; setting < settings_.size(); ++setting) {
    const bool is_other = Setting(setting) == Setting::other_junk;
    for (size_t location = 0; location < register_ids_.size(); ++location) {
      if (register_ids_[location] != 0 || float_routines_.contains(location))
        set(location, (is_other ? 0x3b1dc6a492e7f508 : 0xc4e2395b6d180af7) + location * 0x01010101010100);
    }
    for (const int id : processor_.thread_pointers) require(uc_reg_write(engine_, id, &layout_.thread_pointer));
    if (abi_.global_pointer) set(*abi_.global_pointer, layout_.global_pointer);
    if (is_x86_) {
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

uint64_t Machine::read_register(int id) const {
  std::array<uint64_t, 2> value{};
  uc_reg_read(engine_, id, value.data());
  return value[0];
}

uint64_t Machine::get(Location location) {
  if (!float_routines_.contains(location)) return read_register(register_ids_[location]);
  move_float(location, true);
  return words_.number_in(memory_.view(layout_.own_page + moved_float), 8);
}

void Machine::set(Location location, uint64_t value) {
  if (!float_routines_.contains(location)) {
    uc_reg_write(engine_, register_ids_[location], std::array<uint64_t, 2>{value}.data());
    return;
  }
  memory_.set(layout_.own_page + moved_float, words_.bytes_of(value, 8));
  move_float(location, false);
}

uint64_t Machine::program_counter() const { return read_register(processor_.program_counter); }

bool Machine::is_in_thumb() const {
  return processor_.family == UC_ARCH_ARM && (read_register(UC_ARM_REG_CPSR) & 0x20) != 0;
}

void Machine::begin_run(Setting setting, uint64_t most_instructions) {
  // This also forgets any exception of the last run, which would make the next one a double fault.
  require(uc_context_restore(engine_, settings_.at(std::to_underlying(setting))));
  ++run_;
  instructions_ = 0;
  most_instructions_ = most_instructions;
  last_block_ = {};
  block_ = nullptr;
  trace.clear();
}

std::variant<uint64_t, Stop> Machine::resume(uint64_t address) {
  halt_.reset();
  if (abi_.own_address) set(*abi_.own_address, address);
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
  const native::Decoder& decoder = *native::decoder_for(image_, is_in_thumb());
  native::Instruction instruction;
  if (!decoder.decode(bytes, {address}, instruction) || instruction.control == native::Control::trap)
    return {RunStatus::faulted, "the processor traps"};
  return {RunStatus::unsupported, "the emulator lacks the instruction " + decoder.text(bytes, {address}),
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
  for (size_t offset = 0, count = 0; is_x86_ && count < longest_block && instruction.control == native::Control::next;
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
  Block block{.span = span, .is_candidates = memory_.is_in(Memory::Kind::candidate, span.start)};
  block.is_own =
      block.is_candidates || std::ranges::any_of(own_code, [&](const Span& own) { return own.holds(span.start); });
  constexpr uint64_t longest_stub = 4;
  const bool jumps_on = is_x86_ ? examine_x86(block) : examine_lifted(block);
  if (jumps_on && block.instructions <= longest_stub && !block.is_own) block.kind = Kind::stub;
  if (block.lacking != 0) block.kind = Kind::unsupported;
  return block;
}

bool Machine::examine_x86(Block& block) const {
  const Bytes bytes = memory_.view(block.span.start);
  native::Instruction instruction;
  for (uint64_t offset = 0; offset < std::min(block.span.size, bytes.size()) && block.lacking == 0;
       offset += instruction.length) {
    const Address address{block.span.start + offset};
    ++block.instructions;
    if (!decoder_.decode(bytes.subspan(offset), address, instruction)) break;
    // Unicorn runs some of AVX as if it were SSE, and would give the host's clock and random numbers.
    const std::string text = decoder_.text(bytes.subspan(offset), address);
    if (text.starts_with('v') || text.starts_with("rdtsc") || text.starts_with("rdrand") || text.starts_with("rdseed"))
      block.lacking = address.value;
  }
  return instruction.control == native::Control::jump && instruction.is_indirect;
}

bool Machine::examine_lifted(Block& block) const {
  const Bytes bytes = memory_.view(block.span.start);
  const native::Lifter& lifter = *native::lifter_for(image_);
  native::LiftState state{is_in_thumb()};
  native::ir::Code code;
  for (uint64_t offset = 0, length = 1; offset < std::min(block.span.size, bytes.size()) && length != 0;
       offset += length) {
    const uint64_t address = block.span.start + offset;
    code = {};
    length = lifter.lift(bytes.subspan(offset), {address}, code, state);
    block.instructions += length > 4 ? 2 : 1;
    add_probes(code, address, block.probes);
    if (block.lacking == 0 && reads_clock(code, bytes.subspan(offset))) block.lacking = address;
  }
  if (code.nodes().empty()) return false;
  // A stub of RISC-V links another register, and one of Thumb starts with a jump into ARM code.
  const native::ir::Node& last = code.nodes().back();
  const bool links = std::ranges::any_of(
      code.nodes(), [&](const auto& node) { return node.op == Op::set && node.immediate == abi_.link_register; });
  return (last.op == Op::jump || (last.op == Op::call && !links)) &&
         (code[code.operands(last)[0]].op != Op::address || block.instructions == 1);
}

void Machine::enter(Span span) {
  using Kind = Block::Kind;
  const auto [known, is_new] = blocks_.try_emplace(span.start + (is_in_thumb() ? 1 : 0));
  Block& block = known->second;
  if (is_new) block = examine(span);
  // On MIPS, either side may be position-independent code while the other is not.
  if (abi_.own_address && block_ != nullptr && block_->is_candidates != block.is_candidates) {
    set(*abi_.own_address, span.start);
    if (!block.is_candidates) set(*abi_.global_pointer, layout_.global_pointer);
  }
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
