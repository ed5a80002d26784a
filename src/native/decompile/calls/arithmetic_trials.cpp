// A stripped file has its own copies of the arithmetic routines. They differ with the library, the processor and the
// version, and are written to be quick: some jump into the middle of an unrolled loop. So no pattern is looked for.
// A function is run on a few operands, and is a routine if it gives all of its results and touches nothing else.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "native/decompile/calls/arithmetic_routines.h"
#include "native/ir/interpret.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

using Kind = ArithmeticRoutine::Kind;
using Words = std::array<uint32_t, 4>;

constexpr uint64_t largest_routine = 4096;  // in bytes
constexpr size_t most_steps = 4000;
constexpr uint64_t stack_top = 0xfff0'0000;
constexpr uint64_t stack_size = 512;
constexpr uint64_t way_back = 0xffff'0000;

// Each pair is tried as floats and as integers, of both widths.
constexpr auto operands = std::to_array<std::pair<double, double>>({
    {-1234567, 321},
    {1234567.875, 321.3},
    {123456789, 1000},
    {987654321012, 77},
    {-77, -8},
    {-7.5, 2.25},
    {100, -7},
    {-1e9, -12345},
    {3, 3},
    {5, 9e6},
    {2.1e9, 3},
    {4e9, 65536},
    {0, 1},
    {1, 1 + 0x1p-23},
    {1 + 0x1p-52, 1},
    {-3e18, 77777777777},
    {1.7e19, 10},
    {0.1, 0.7},
    {-0.0, 0},
    {1e-30, 1e30},
    {NAN, 1},
});

bool takes_floats(const ArithmeticRoutine& routine) {
  return routine.kind == Kind::floats || routine.kind == Kind::test;
}

// Nothing if they are no operands for it.
std::optional<Words> input_for(const ArithmeticRoutine& routine, std::pair<double, double> pair, std::endian order) {
  const auto is_whole = [](double value) { return value == std::trunc(value) && value < 0x1p64; };
  if (!takes_floats(routine) && (!is_whole(pair.first) || !is_whole(pair.second) || pair.second == 0))
    return std::nullopt;
  const auto bits = [&](double value) -> uint64_t {
    if (!takes_floats(routine)) return value < 0 ? -static_cast<uint64_t>(-value) : static_cast<uint64_t>(value);
    return routine.left == 64 ? std::bit_cast<uint64_t>(value) : std::bit_cast<uint32_t>(static_cast<float>(value));
  };
  const auto word = [&](double value, unsigned place) { return static_cast<uint32_t>(bits(value) >> 32 * place); };
  if (routine.left == 32) return Words{word(pair.first, 0), word(pair.second, 0)};
  const unsigned first = order == std::endian::big ? 1 : 0;
  return Words{word(pair.first, first), word(pair.first, 1 - first), word(pair.second, first),
               word(pair.second, 1 - first)};
}

// It has a stack and the file's constants, and nothing else.
class Trial final : public ir::Machine {
 public:
  Trial(const Subject& subject, FunctionRow function) : subject_(subject), abi_(subject.abi), function_(function) {}

  // False unless it returns.
  bool run(const Words& input) {
    start(input);
    Address address = function_->entry;
    LiftState state{function_->is_thumb};
    ir::Code code;
    int depth = 0;
    for (size_t step = 0; step < most_steps && !has_strayed_ && address.value != way_back; ++step) {
      code.truncate(0);
      const size_t length = subject_.lifter.lift(subject_.image.bytes_at(address), address, code, state);
      if (length == 0) return false;
      note_work(code, depth == 0);
      address = address + length;
      const std::optional<ir::Departure> departure = ir::interpret(code, *this);
      if (!departure) continue;
      if (departure->destination.width == 0 || !departure->destination.is_specified) return false;
      const Address to{static_cast<uint64_t>(departure->destination.bits) & ~uint64_t{1}};
      FunctionRow entered = subject_.index.function_at(to);
      state = to == address ? state.after_skip() : entered != nullptr ? LiftState{entered->is_thumb} : state.settled();
      const bool is_tail_call = departure->op == Op::jump && entered != nullptr && entered != function_ && depth == 0;
      depth += departure->op == Op::call || is_tail_call ? 1 : departure->op == Op::ret ? -1 : 0;
      address = to;
    }
    return address.value == way_back && !has_strayed_;
  }

  // A programmer's function gives the same results by using an instruction for them, or by calling the routine.
  bool did_the_work_of(const ArithmeticRoutine& routine) const {
    const bool may_delegate = routine.second != nullptr || routine.kind == Kind::test;
    return !uses_floats_ && (routine.kind != Kind::quotient || !divides_ || routine.left == 64) &&
           (may_delegate || 2 * own_steps_ > steps_);
  }

  ir::Word load(Address address, Width width) override {
    const Section* section = subject_.image.section_at(address);
    const bool is_constant =
        section != nullptr && (!section->writable || section->executable || section->role == SectionRole::slots);
    if (is_constant && subject_.image.bytes_at(address).size() >= width / 8U)
      return {subject_.image.read_at(address, "constant").word(width / 8U), width};
    has_strayed_ |= !is_in_stack(address);
    const auto stored = stack_.find(address);
    return stored != stack_.end() && stored->second.width == width ? stored->second : ir::Word{0, width, false};
  }

  void store(Address address, ir::Word value) override {
    has_strayed_ |= !is_in_stack(address);
    stack_[address] = value;
  }

 private:
  static bool is_in_stack(Address address) { return stack_top - address.value <= stack_size; }

  void start(const Words& input) {
    registers.clear();
    for (const ir::RegisterInfo& reg : abi_.registers) registers.push_back({0, reg.width});
    for (size_t place = 0; place < input.size(); ++place) registers[abi_.integer_arguments[place]].bits = input[place];
    registers[abi_.stack_pointer].bits = stack_top - abi_.home_area;
    registers[abi_.link_register.value()].bits = way_back;
    if (abi_.own_address) registers[*abi_.own_address].bits = function_->entry.value;
    if (abi_.global_pointer && subject_.image.got) registers[*abi_.global_pointer].bits = subject_.image.got->value;
    stack_.clear();
    has_strayed_ = false;
  }

  void note_work(const ir::Code& code, bool is_own) {
    ++steps_;
    own_steps_ += is_own ? 1 : 0;
    for (const ir::Node& node : code.nodes()) {
      divides_ |= node.op >= Op::udiv && node.op <= Op::srem;
      uses_floats_ |= gives_float(node.op) || ssa::takes_floats(node.op);
    }
  }

  const Subject& subject_;
  const Abi& abi_;
  FunctionRow function_;
  std::map<Address, ir::Word> stack_;
  size_t steps_ = 0;
  size_t own_steps_ = 0;
  bool has_strayed_ = false;
  bool divides_ = false;
  bool uses_floats_ = false;
};

const ArithmeticRoutine* try_routines(const Subject& subject, FunctionRow function) {
  const Abi& abi = subject.abi;
  Graph graph(abi.word, {}, abi.byte_order);
  Trial trial(subject, function);
  std::map<Words, std::vector<ir::Word>> outcomes;  // empty where it did not return
  const auto passes = [&](const ArithmeticRoutine& routine, const Words& input) {
    const auto [outcome, is_new] = outcomes.try_emplace(input);
    if (is_new && trial.run(input)) outcome->second = trial.registers;
    std::array<Value, 4> arguments{};
    std::ranges::transform(input, arguments.begin(), [&](uint32_t word) { return graph.constant(word, 32); });
    // What does not fold to a constant is unspecified, as a NaN's bits are.
    const auto agrees = [&](const std::pair<Location, Value>& result) {
      const ir::Word& held = outcome->second[result.first];
      return !result.second->is_constant() || (held.is_specified && held.bits == result.second->immediate);
    };
    return !outcome->second.empty() && std::ranges::all_of(results_of(routine, abi, graph, arguments), agrees);
  };
  for (const ArithmeticRoutine& routine : arithmetic_routines()) {
    if (routine.kind == Kind::simple || (routine.second != nullptr && subject.image.architecture != Architecture::arm))
      continue;
    const auto passes_with = [&](std::pair<double, double> pair) {
      const std::optional<Words> input = input_for(routine, pair, abi.byte_order);
      return !input || passes(routine, *input);
    };
    if (std::ranges::all_of(operands, passes_with)) return trial.did_the_work_of(routine) ? &routine : nullptr;
  }
  return nullptr;
}

}  // namespace

const ArithmeticRoutine* recognise_routine(const Subject& subject, FunctionRow function) {
  const auto symbols = subject.index.symbols_at(function->entry);
  for (const CodeIndex::Symbol& symbol : symbols) {
    if (const ArithmeticRoutine* named = routine_named(subject.abi, subject.index.text(symbol.name))) return named;
  }
  return symbols.empty() && subject.index.size(*function) <= largest_routine ? try_routines(subject, function)
                                                                             : nullptr;
}

}  // namespace rea::native::decompile
