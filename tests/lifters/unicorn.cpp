#include "base/error.h"
#include "oracle.h"
#include "processor.h"

namespace rea::native::check {
namespace {

void require(uc_err status) {
  if (status != UC_ERR_OK) throw Error(ErrorCode::internal_error, uc_strerror(status));
}

class Engine {
 public:
  // One that watches writes undoes them after the run.
  Engine(const Image& image, bool watches_writes)
      : processor_(emulated_as(image)),
        order_(image.data_model.byte_order),
        registers_(lifter_for(image)->registers()) {
    require(uc_open(processor_.family, static_cast<uc_mode>(processor_.mode), &engine_));
    require(uc_ctl_set_cpu_model(engine_, processor_.model));
    require(uc_mem_map_ptr(engine_, arena.start.value, arena.size(), UC_PROT_ALL, &byte_at(arena.start)));
    if (!processor_.fill.empty()) add_spill_code();
    for (const auto& [id, bits] : processor_.settings) write(id, {read(id)[0] | bits});
    uc_hook hook = 0;
    require(uc_hook_add(engine_, &hook, UC_HOOK_CODE, reinterpret_cast<void*>(&on_instruction), this, arena.start.value,
                        arena.end.value));
    if (watches_writes)
      require(uc_hook_add(engine_, &hook, UC_HOOK_MEM_WRITE, reinterpret_cast<void*>(&on_write), this, 1, 0));
    require(uc_context_alloc(engine_, &fresh_));
    require(uc_context_save(engine_, fresh_));
    for (size_t reg = 0; reg < registers_.size(); ++reg) {
      // A register that Unicorn cannot set, such as a segment base of 32-bit code, must be given as zero.
      if (const auto slot = processor_.slots.find(registers_[reg].name); slot != processor_.slots.end())
        (slot->second.id < 0 ? spilled_ : direct_)[slot->second.id].emplace_back(reg, slot->second);
    }
  }

  ~Engine() {
    uc_context_free(fresh_);
    uc_close(engine_);
  }

  std::optional<Run> run(const Sample& sample, const std::vector<ir::Bits>& registers) {
    // Also forgets any exception of the last run, which would make the next one a double fault.
    require(uc_context_restore(engine_, fresh_));
    write_all(spilled_, registers);
    run_routine(spill_code, processor_.fill);
    write_all(direct_, registers);
    if (!reserve_for(sample, registers)) return std::nullopt;
    run_ = {registers};
    const bool ran = execute(sample);
    for (const auto& [address, byte] : std::exchange(overwritten_, {})) byte_at(address) = byte;
    if (!ran) return std::nullopt;
    // Unicorn does not move the program counter of a MIPS that comes to the end.
    if (run_.next == Address{} && processor_.family == UC_ARCH_MIPS) run_.next = running_.end;
    if (run_.next == Address{}) run_.next = {static_cast<uint64_t>(read(processor_.program_counter)[0])};
    read_all(direct_);
    run_routine(spill_code + routine_room, processor_.spill);
    read_all(spilled_);
    return std::move(run_);
  }

 private:
  using Buffer = std::array<ir::Bits, 4>;
  using Parts = std::map<int, std::vector<std::pair<size_t, Slot>>>;  // of each of Unicorn's registers
  static constexpr unsigned most_steps = 1000;
  static constexpr uint64_t page = 0x1000, routine_room = 0x400;

  template <class Number>
  Number ordered(Number number) const {
    return order_ == std::endian::big ? std::byteswap(number) : number;
  }

  void add_spill_code() {
    require(uc_mem_map_ptr(engine_, spill_area, page, UC_PROT_READ | UC_PROT_WRITE, spill_words_.data()));
    require(uc_mem_map(engine_, spill_code, page, UC_PROT_ALL));
    for (uint64_t start = spill_code; std::vector<uint32_t> words : {processor_.fill, processor_.spill}) {
      for (uint32_t& word : words) word = ordered(word);
      require(uc_mem_write(engine_, std::exchange(start, start + routine_room), words.data(), 4 * words.size()));
    }
  }

  void run_routine(uint64_t start, std::span<const uint32_t> words) {
    if (!words.empty()) require(uc_emu_start(engine_, start, start + words.size_bytes(), 0, 0));
  }

  Buffer read(int id) const {
    if (id < 0) return {ordered(spill_words_[~id])};
    Buffer buffer{};
    require(uc_reg_read(engine_, id, buffer.data()));
    return buffer;
  }

  void write(int id, const Buffer& buffer) {
    if (id >= 0) return require(uc_reg_write(engine_, id, buffer.data()));
    spill_words_[~id] = ordered(static_cast<uint64_t>(buffer[0]));
  }

  void write_all(const Parts& all, const std::vector<ir::Bits>& registers) {
    for (const auto& [id, parts] : all) {
      Buffer buffer{};
      for (const auto& [reg, slot] : parts)
        buffer[slot.first_bit / 128] |= (slot.is_negated ? -registers[reg] & 3 : registers[reg])
                                        << slot.first_bit % 128;
      write(id, buffer);
    }
  }

  void read_all(const Parts& all) {
    for (const auto& [id, parts] : all) {
      const Buffer buffer = read(id);
      for (const auto& [reg, slot] : parts) {
        const ir::Bits bits = buffer[slot.first_bit / 128] >> slot.first_bit % 128;
        run_.registers[reg] = slot.is_negated ? -bits & 3 : bits & ir::low_bits(registers_[reg].width);
      }
    }
  }

  bool execute(const Sample& sample) {
    running_ = {code_address, code_address + sample.bytes.size()};
    std::ranges::copy(sample.bytes, &byte_at(code_address));
    require(uc_ctl_remove_cache(engine_, running_.start.value, running_.end.value));
    steps_ = 0;
    return uc_emu_start(engine_, code_address.value + (sample.is_thumb ? 1 : 0), running_.end.value, 0, 0) ==
               UC_ERR_OK &&
           steps_ <= most_steps;
  }

  // The interpreter lets every exclusive store succeed. So it does here, after its load. False if that load faults.
  bool reserve_for(const Sample& sample, const std::vector<ir::Bits>& registers) {
    for (size_t at = 0; processor_.reservation && at + 4 <= sample.bytes.size(); at += sample.is_thumb ? 2 : 4) {
      const uint32_t word = ByteReader(sample.bytes.subspan(at), "instruction", order_).u32();
      const std::optional<uint32_t> load = processor_.reservation(word, sample.is_thumb);
      if (!load) continue;
      if (!execute({std::bit_cast<std::array<uint8_t, 4>>(ordered(*load)), sample.is_thumb})) return false;
      write_all(direct_, registers);
    }
    return true;
  }

  // An instruction with a repeat prefix comes back to itself.
  static void on_instruction(uc_engine* engine, uint64_t address, uint32_t /*size*/, Engine* self) {
    if (self->running_.contains(Address{address}) && ++self->steps_ <= most_steps) return;
    self->run_.next = {address};
    uc_emu_stop(engine);
  }

  static void on_write(uc_engine* /*engine*/, uc_mem_type /*type*/, uint64_t address, int size, int64_t /*value*/,
                       Engine* self) {
    for (Address at{address}; at.value < address + size && arena.contains(at); ++at.value) {
      self->run_.written.insert(at);
      self->overwritten_.emplace(at, byte_at(at));
    }
  }

  Emulated processor_;
  std::endian order_;
  ir::RegisterFile registers_;
  Parts direct_, spilled_;
  alignas(page) std::array<uint64_t, page / 8> spill_words_{};
  uc_engine* engine_ = nullptr;
  uc_context* fresh_ = nullptr;
  AddressRange running_;
  unsigned steps_ = 0;
  std::map<Address, uint8_t> overwritten_;
  Run run_;
};

// Watching writes makes Unicorn lose the flags of some shifts, so each instruction is run once with and once without.
class Unicorn final : public Oracle {
 public:
  explicit Unicorn(const Image& image) : watching_(image, true), plain_(image, false) {}

  std::optional<Run> run(const Sample& sample, const std::vector<ir::Bits>& registers) override {
    std::optional<Run> watched = watching_.run(sample, registers);
    std::optional<Run> run = watched ? plain_.run(sample, registers) : std::nullopt;
    if (run) run->written = std::move(watched->written);
    return run;
  }

 private:
  Engine watching_, plain_;
};

}  // namespace

std::unique_ptr<Oracle> unicorn(const Image& image) { return std::make_unique<Unicorn>(image); }

}  // namespace rea::native::check
