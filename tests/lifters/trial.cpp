#include "trial.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cmath>
#include <cstring>

#include "base/error.h"

namespace rea::native::check {
namespace {

using ir::Bits;

struct OutOfBounds : std::exception {};

template <class Float>
Bits random_float(std::mt19937_64& random) {
  using Limits = std::numeric_limits<Float>;
  const std::array<Float, 8> special{
      0, 1, 0.5, 2.5, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(), Limits::max()};
  const auto digits = static_cast<Float>(random() >> random() % 64);
  const Float size =
      random() % 4 == 0 ? special[random() % special.size()] : std::ldexp(digits, -static_cast<int>(random() % 50));
  const Float number = random() % 2 == 0 ? size : -size;
  Bits bits = 0;
  std::memcpy(&bits, &number, std::min<size_t>(sizeof number, 10));
  return bits;
}

// Uniform bits would almost never be equal, zero, at a boundary, a likely float or a valid address.
Bits random_value(ir::Width width, std::mt19937_64& random) {
  if (width == 80) return random_float<long double>(random);
  const auto lanes = [&](unsigned lane_width, const auto& make) {
    Bits bits = 0;
    for (unsigned at = 0; at < width; at += lane_width) bits |= (make() & ir::low_bits(lane_width)) << at;
    return bits & ir::low_bits(width);
  };
  const unsigned lane = 8U << random() % 4;
  switch (random() % 8) {
    case 0:
      return lanes(lane, [&] { return Bits{random() % 3} - 1; });
    case 1:
      return lanes(lane, [&] { return (Bits{1} << (lane - 1)) - random() % 2; });
    case 2:
      return lanes(32, [&] { return random_float<float>(random); });
    case 3:
      return lanes(64, [&] { return random_float<double>(random); });
    case 4:
      return lanes(64, [&] { return Bits{random() % 70}; });
    default:
      return lanes(64, [&] { return Bits{random()}; });
  }
}

// For a base or an index. Mostly aligned, since many instructions fault if they are not.
Bits random_address_part(std::mt19937_64& random) {
  const uint64_t offset = random() % 4 == 0 ? random() % 64 : 64 * (random() % 4);
  return random() % 3 == 0 ? offset : arena.start.value + 0x100'0000 + 4096 * (random() % 16) + offset;
}

bool is_risc_v(const Image& image) {
  return image.architecture == Architecture::riscv32 || image.architecture == Architecture::riscv64;
}

}  // namespace

uint8_t& byte_at(Address address) {
  static const std::span<uint8_t> memory = [] {
    void* start = mmap(std::bit_cast<void*>(arena.start.value), arena.size(), PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw Error(ErrorCode::internal_error, with_errno("cannot map the arena"));
    return std::span(static_cast<uint8_t*>(start), arena.size());
  }();
  return memory[address - arena.start];
}

std::optional<Trial> Trial::make(const Lifted& lifted, const Image& image, std::mt19937_64& random) {
  Trial trial(image, random);
  trial.code_ = {code_address, lifted.end()};
  trial.randomize(lifted);
  try {
    return trial.run(lifted) ? std::optional(std::move(trial)) : std::nullopt;
  } catch (const OutOfBounds&) {
    return std::nullopt;
  }
}

bool Trial::run(const Lifted& lifted) {
  constexpr int most_steps = 300;
  // ARM and RISC-V drop the lowest bit of a destination, and the IR keeps it.
  const bool drops_bit = image_->architecture == Architecture::arm || is_risc_v(*image_);
  Lifted::Place place = lifted.start();
  for (int count = 0; count < most_steps && lifted.steps.contains(place); ++count) {
    const Lifted::Step& step = lifted.steps.at(place);
    const std::optional<ir::Departure> departure = interpret(step.code, *this);
    if (departure && (departure->op == ir::Op::trap || !departure->destination.is_specified)) return false;
    next_ = departure ? Address{static_cast<uint64_t>(departure->destination.bits) & ~uint64_t{drops_bit}}
                      : step.next.first;
    const bool skips = departure && departure->op == ir::Op::branch && next_ == step.next.first;
    if (image_->architecture == Architecture::mips && next_.value % 4 != 0) return false;  // that is MIPS16 code
    if (!code_.contains(next_)) return arena.contains(next_);
    if (departure && !skips && (departure->op != ir::Op::branch || lifted.steps.size() > 1)) return false;
    place = {next_, skips ? step.next.second.after_skip() : step.next.second};
  }
  return false;
}

void Trial::randomize(const Lifted& lifted) {
  std::mt19937_64& random = *random_;
  bool uses_addresses = false;
  for (const auto& [place, step] : lifted.steps) {
    for (const ir::Node& node : step.code.nodes()) {
      if (node.op == ir::Op::get) read_registers_.insert(node.immediate);
      uses_addresses |= node.op >= ir::Op::load && node.op != ir::Op::branch;
    }
  }
  const bool rounds = lifted.has({ir::Op::fround});
  std::optional<ir::Word> earlier;
  for (const auto& [name, width] : file_) {
    const bool is_read = read_registers_.contains(registers.size());
    const bool is_general = (width == 32 || width == 64) && !name.contains('.');
    Bits value = is_read || width == 80 ? random_value(width, random) : random() & ir::low_bits(width);
    if (is_read && is_general && uses_addresses && random() % 3 != 0) value = random_address_part(random);
    if (is_read && earlier && earlier->width == width && random() % 8 == 0) value = earlier->bits;
    if (name.ends_with("s_base")) value = image_->architecture == Architecture::x86 ? 0 : random_address_part(random);
    // Arithmetic is taken to round to nearest, at full precision.
    if (name == "fcw") value = 0x37f | (rounds ? random() % 4 << 10 : 0);
    if (name == "rounding") value = is_read ? random() % 4 : 0;
    registers.push_back({value, width});
    initial_.push_back(value);
    if (is_read) earlier = registers.back();
  }
}

Address Trial::place_of(unsigned byte, Address address, ir::Width width) const {
  return address + (image_->data_model.byte_order == std::endian::big ? width / 8U - 1 - byte : byte);
}

void Trial::touch(Address address, ir::Width width) {
  constexpr size_t most_bytes = 4096;
  const AddressRange near_code{code_.start - 16, code_.end + 16};
  if (!arena.contains(address) || !arena.contains(address + 16) || near_code.contains(address) ||
      initial_memory_.size() > most_bytes) {
    throw OutOfBounds();
  }
  Bits value = random_value(width, *random_);
  if ((*random_)() % 4 == 0 && width <= 64) value = random_address_part(*random_);
  if ((*random_)() % 8 == 0 && !read_registers_.empty() && width <= 64) {
    value =
        initial_[*std::next(read_registers_.begin(), static_cast<ptrdiff_t>((*random_)() % read_registers_.size()))];
  }
  for (unsigned byte = 0; byte < width / 8U; ++byte)
    initial_memory_.emplace(place_of(byte, address, width), value >> 8 * byte);
}

ir::Word Trial::load(Address address, ir::Width width) {
  touch(address, width);
  ir::Word value{0, width};
  for (unsigned byte = 0; byte < width / 8U; ++byte) {
    const Address place = place_of(byte, address, width);
    const auto stored = stored_.find(place);
    value.bits |= (stored != stored_.end() ? stored->second.bits : initial_memory_[place]) << 8 * byte;
    value.is_specified &= stored == stored_.end() || stored->second.is_specified;
  }
  return value;
}

void Trial::store(Address address, ir::Word value) {
  constexpr AddressRange code_pages{code_address - 4096, code_address + 4096};
  if (code_pages.contains(address)) throw OutOfBounds();
  touch(address, value.width);
  for (unsigned byte = 0; byte < value.width / 8U; ++byte)
    stored_[place_of(byte, address, value.width)] = {value.bits >> 8 * byte & 0xff, 8, value.is_specified};
}

bool Trial::agrees(size_t reg, Bits theirs) const {
  const ir::Word& ours = registers[reg];
  // Unicorn does not put the ones above a single that RISC-V's manual asks for.
  const bool is_single = is_risc_v(*image_) && file_[reg].name.starts_with('f') && ours.bits >> 32 == UINT32_MAX;
  return !ours.is_specified || ((ours.bits ^ theirs) & ir::low_bits(is_single ? 32 : ours.width)) == 0;
}

std::optional<std::string> Trial::difference_from(Oracle& oracle, const Sample& sample) const {
  for (const auto& [address, byte] : initial_memory_) byte_at(address) = byte;
  // Unicorn translates what it jumps to, and aborts on some garbage. This byte ends a block of x86.
  for (Address at = next_; at < next_ + 4; at = at + 1) {
    if (initial_memory_.contains(at) || !arena.contains(at) || code_.contains(at)) return std::nullopt;
    byte_at(at) = 0xf4;
  }
  const std::optional<Run> run = oracle.run(sample, initial_);
  if (!run) return std::nullopt;
  const auto differs = [&](const std::string& what, Bits ours, Bits theirs) {
    return fmt::format("{} is {:#x} and should be {:#x}, given{}", what, ours, theirs, inputs());
  };
  if (run->next != next_) return differs("the next address", next_.value, run->next.value);
  for (size_t reg = 0; reg < registers.size(); ++reg) {
    if (!agrees(reg, run->registers[reg])) return differs(file_[reg].name, registers[reg].bits, run->registers[reg]);
  }
  for (const auto& [address, before] : initial_memory_) {
    const ir::Word ours = stored_.contains(address) ? stored_.at(address) : ir::Word{before};
    if (ours.is_specified && ours.bits != byte_at(address))
      return differs("the byte at " + hex(address), ours.bits, byte_at(address));
  }
  for (const Address address : run->written) {
    if (!initial_memory_.contains(address)) return "the byte at " + hex(address) + " should be written";
  }
  return "";
}

std::string Trial::inputs() const {
  std::string text;
  for (const size_t reg : read_registers_) text += fmt::format(" {}={:#x}", file_[reg].name, initial_[reg]);
  if (!initial_memory_.empty()) text += fmt::format(" [{}]=", hex(initial_memory_.begin()->first));
  for (const auto& [address, byte] : initial_memory_) text += text.size() < 400 ? fmt::format("{:02x}", byte) : "";
  return text;
}

}  // namespace rea::native::check
