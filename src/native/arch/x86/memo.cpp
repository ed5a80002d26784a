#include "native/arch/x86/memo.h"

namespace rea::native {
namespace {

constexpr size_t key_bytes = 16;
constexpr unsigned hashed_guess_bits = 14;
constexpr uint64_t mixer = 0x9e3779b97f4a7c15;

uint64_t word_at(Bytes bytes, size_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return std::endian::native == std::endian::little ? word : std::byteswap(word);
}

// Threads last only for one batch of work, so they hand their memos on.
class Lease {
 public:
  Lease() {
    const std::lock_guard lock(mutex);
    if (idle.empty()) idle.push_back(std::make_unique<InstructionMemo>());
    memo_ = std::move(idle.back());
    idle.pop_back();
  }
  ~Lease() {
    const std::lock_guard lock(mutex);
    idle.push_back(std::move(memo_));
  }

  InstructionMemo& memo() { return *memo_; }

 private:
  static inline std::mutex mutex;
  static inline std::vector<std::unique_ptr<InstructionMemo>> idle;
  std::unique_ptr<InstructionMemo> memo_;
};

}  // namespace

InstructionMemo& InstructionMemo::of_this_thread() {
  thread_local Lease lease;
  return lease.memo();
}

// No instruction reaches the last byte.
InstructionMemo::Key InstructionMemo::key_of(Bytes bytes, size_t length, uint8_t word_size) {
  const __uint128_t mask = (__uint128_t{1} << (8 * length)) - 1;
  const uint64_t tag = (uint64_t{word_size} << 60) | (length << 56);
  return {word_at(bytes, 0) & static_cast<uint64_t>(mask),
          (word_at(bytes, 8) & static_cast<uint64_t>(mask >> 64)) | tag};
}

size_t InstructionMemo::place_of(const Key& key) { return ((key[0] + (key[1] * 31)) * mixer) >> (64 - entry_bits); }

size_t InstructionMemo::place_of_head(Bytes bytes, size_t head) {
  const uint64_t first = truncated(word_at(bytes, 0), head);
  return head == shortest_head ? first : (first * mixer) >> (64 - hashed_guess_bits);
}

bool InstructionMemo::recall(Bytes bytes, Address address, uint8_t word_size, Instruction& instruction) const {
  if (bytes.size() < 2 * key_bytes) return false;
  size_t length = 0;
  for (size_t head = shortest_head; length == 0 && head <= longest_head; ++head)
    length = guesses_[head - shortest_head][place_of_head(bytes, head)];
  const Key key = key_of(bytes, length, word_size);
  const auto& [known_key, known] = entries_[place_of(key)];
  if (known_key[0] != key[0] || known_key[1] != key[1]) return false;
  instruction = known;
  instruction.address = address;
  if (length == known.length) return true;
  const int64_t distance = sign_extended(word_at(bytes, length), 8 * (known.length - length));
  const uint64_t place = address.value + known.length + distance;
  if (known.sum.is_address) {
    instruction.sum.displacement = static_cast<int64_t>(place);
  } else {
    instruction.target = {truncated(place, word_size)};
  }
  // A call of the next instruction has another meaning.
  return distance != 0;
}

void InstructionMemo::remember(Bytes bytes, uint8_t word_size, Layout layout, const Instruction& instruction) {
  if (bytes.size() < 2 * key_bytes || instruction.target == instruction.end()) return;
  const size_t length = instruction.length - layout.distance;
  const size_t head = std::clamp<size_t>(layout.head, shortest_head, longest_head);
  for (size_t part = shortest_head; part <= head; ++part)
    guesses_[part - shortest_head][place_of_head(bytes, part)] = part == head ? length : 0;
  const Key key = key_of(bytes, length, word_size);
  entries_[place_of(key)] = {key, instruction};
}

}  // namespace rea::native
