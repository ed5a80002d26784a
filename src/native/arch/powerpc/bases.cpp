#include "native/arch/powerpc/bases.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "native/arch/powerpc/encoding.h"

namespace rea::native::powerpc {
namespace {

constexpr Register scratch = 11, pic_base = 30;

// In address order, which is near enough to that of execution: a base is built at the start of its function.
class Sweep {
 public:
  explicit Sweep(const Image& image) : image_(image), bases_{.got = image.got} {}

  void read(const Section& section) {
    for (size_t offset = -section.range.start.value % 4; offset + 4 <= section.bytes.size(); offset += 4)
      step(word_at(section.bytes, offset), section.range.start + offset);
  }

  Bases finish() && {
    // A cold part lies far from the code that set its r30, and is outvoted.
    for (const auto& [stub, votes] : votes_)
      bases_.stub_bases[stub] =
          std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
    if (small_data_[2].size() == 1) bases_.r2 = *small_data_[2].begin();
    if (small_data_[13].size() == 1) bases_.r13 = *small_data_[13].begin();
    return std::move(bases_);
  }

 private:
  struct Part {
    enum class Kind : uint8_t { none, program_counter, relative_half, absolute_half };
    Kind kind = Kind::none;
    uint32_t value = 0;
    Address made_at;
  };
  using Kind = Part::Kind;

  void step(Word word, Address at) {
    // A scheduler moves the steps apart, though not far.
    constexpr uint64_t farthest = 256;
    const Part input = at - parts_[word.ra()].made_at <= farthest ? parts_[word.ra()] : Part{};
    if (word.reads_program_counter(at)) {
      link_ = at.value + 4;
    } else if (word.opcode() == b) {
      link_.reset();
      vote(word.target(at));
      const Word first = word_at(image_.bytes_at(word.target(at)));
      if (!word.links() && first.opcode() >= lwz && first.ra() == scratch && frame_size_ != 0)
        bases_.released_frames[at.value] = frame_size_;
    } else if (word.is_mflr()) {
      parts_[word.rt()] = link_ ? Part{Kind::program_counter, *link_, at} : Part{};
      link_.reset();
    } else if (word.opcode() == addis) {
      add_upper_half(word, input, at);
    } else if (word.opcode() == addi) {
      add_lower_half(word, input, at);
    } else if (word.opcode() == ori && parts_[word.rt()].kind == Kind::absolute_half && word.rt() == word.ra()) {
      note_small_data(word.ra(), input.value | word.ui());
      parts_[word.ra()] = {};
    } else if (word.opcode() == lwz) {
      parts_[word.rt()] = {};
    }
  }

  void add_upper_half(Word word, const Part& input, Address at) {
    Part& result = parts_[word.rt()] = {};
    if (word.ra() == 0) result = {Kind::absolute_half, word.ui() << 16, at};
    if (word.ra() == 0 || input.kind != Kind::program_counter) return;
    result = {Kind::relative_half, input.value + (word.ui() << 16), at};
    bases_.anchors[at.value] = result.value;
  }

  void add_lower_half(Word word, const Part& input, Address at) {
    const auto whole = static_cast<uint32_t>(input.value + word.si());
    parts_[word.rt()] = {};
    if (word.rt() == scratch) frame_size_ = word.ra() == 1 || word.ra() == 31 ? static_cast<int32_t>(word.si()) : 0;
    if (word.ra() != 0 && input.kind == Kind::absolute_half) note_small_data(word.rt(), whole);
    if (word.ra() != 0 && input.kind == Kind::relative_half && word.rt() == pic_base) {
      r30_ = bases_.anchors[at.value] = whole;
      bases_.r30.insert(whole);
    }
  }

  void note_small_data(Register reg, uint32_t base) {
    if (reg == 2 || reg == 13) small_data_[reg].insert(base);
  }

  void vote(Address callee) {
    const Bytes code = image_.bytes_at(callee);
    if (r30_ && stub_length(code) != 0 && word_at(code).ra() == pic_base) ++votes_[callee.value][*r30_];
  }

  const Image& image_;
  Bases bases_;
  std::array<Part, 32> parts_;
  std::optional<uint32_t> link_, r30_;
  int32_t frame_size_ = 0;  // by which r11 was last set above the stack pointer
  std::map<uint64_t, std::map<uint32_t, size_t>> votes_;
  std::map<Register, std::set<uint32_t>> small_data_;
};

}  // namespace

Bases find_bases(const Image& image) {
  Sweep sweep(image);
  for (const Section& section : image.sections) {
    if (section.executable) sweep.read(section);
  }
  return std::move(sweep).finish();
}

size_t stub_length(Bytes bytes) {
  constexpr uint32_t r11_to_counter = 0x7d6903a6;
  const auto word = [&](size_t index) { return word_at(bytes, 4 * index); };
  const bool has_upper_half =
      word(0).opcode() == addis && word(0).rt() == scratch && (word(0).ra() == 0 || word(0).ra() == pic_base);
  const size_t load = has_upper_half ? 1 : 0;
  const bool is_stub = word(load).opcode() == lwz && word(load).rt() == scratch &&
                       word(load).ra() == (has_upper_half ? scratch : pic_base) &&
                       word(load + 1).word() == r11_to_counter && word(load + 2).word() == branch_to_counter;
  return is_stub ? 4 * (load + 3) : 0;
}

}  // namespace rea::native::powerpc
