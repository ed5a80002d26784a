#include "native/registrations/walk.h"

#include <algorithm>

#include "native/arch/decoder.h"
#include "native/registrations/c_library.h"

namespace rea::native::registrations {
namespace {

using ir::Op;

constexpr uint64_t most_helper_work = 400'000;
constexpr size_t deepest_call = 64;
constexpr size_t most_choices = 4096;
constexpr uint64_t most_repeats = 1 << 16;

struct Frame {
  Address site;
  Address resume;
  LiftState state;
  uint64_t context = 0;  // a hash of the sites that led here
};

// The outermost helper that is being followed.
struct Helper {
  size_t depth;
  size_t choice;  // the one that passes over it
  uint64_t deadline;
  bool has_guessed = false;
};

struct Thread {
  Address next;
  LiftState state;
  std::vector<Partial> registers;
  std::vector<Frame> frames;
  std::optional<Helper> helper;
  bool passed_over_code = false;
};

struct Choice {
  Thread thread;
  Memory::Mark memory;
  Host::Mark host;
  bool is_new = false;  // worth following even when the other side has led to the end
};

class Walk {
 public:
  Walk(Machine& machine, Host& host, const WalkPlan& plan)
      : machine_(machine),
        memory_(machine.memory),
        abi_(machine.abi),
        host_(host),
        plan_(plan),
        deadline_(machine.work() + plan.most_work),
        unknown_function_{memory_.external("").bits} {}

  WalkReport run() && {
    const Choice start = here();
    begin();
    for (bool goes_on = true; goes_on;) {
      const Path path = follow();
      if (plan_.at_end(path)) return report_;
      while (path.end != PathEnd::failed && !choices_.empty() && !choices_.back().is_new) choices_.pop_back();
      goes_on = !report_.ran_out && !choices_.empty();
      if (goes_on) go_back();
    }
    memory_.rewind(start.memory);
    host_.rewind(start.host);
    return report_;
  }

 private:
  Partial& reg(size_t number) { return thread_.registers[number]; }
  Partial stack_argument(size_t place) {
    return reg(abi_.stack_pointer) + (abi_.pushed_by_call + abi_.home_area + (place * abi_.word_size()));
  }

  void begin() {
    thread_.registers.resize(abi_.registers.size());
    reg(abi_.stack_pointer) = Partial::of(memory_.stack_top() - abi_.pushed_by_call);
    if (abi_.thread_pointer) reg(*abi_.thread_pointer) = machine_.thread_block;
    for (const auto& [location, value] : abi_.fixed) reg(location) = Partial::of(value);
    for (size_t place = 0; place < plan_.arguments.size(); ++place) {
      if (abi_.integer_arguments.empty()) memory_.set_word(stack_argument(place), plan_.arguments[place]);
      if (!abi_.integer_arguments.empty()) reg(abi_.integer_arguments[place]) = plan_.arguments[place];
    }
    thread_.frames.emplace_back();
    go_to(plan_.function);
  }

  Choice here() {
    machine_.steps += 16;
    return {thread_, memory_.mark(), host_.mark()};
  }

  void go_back() {
    memory_.rewind(choices_.back().memory);
    host_.rewind(choices_.back().host);
    thread_ = std::move(choices_.back().thread);
    choices_.pop_back();
  }

  Path follow() {
    const auto ended = [&](PathEnd end) {
      return Path{end, reg(abi_.integer_results[0]).low(abi_.word), thread_.next, thread_.passed_over_code};
    };
    while (!thread_.frames.empty()) {
      if (plan_.stops.contains(thread_.next)) return ended(PathEnd::stopped);
      if (thread_.helper && (machine_.work() > thread_.helper->deadline || choices_.size() >= most_choices)) {
        choices_.resize(thread_.helper->choice + 1);
        go_back();
      }
      report_.ran_out = machine_.work() > deadline_ || choices_.size() >= most_choices;
      if (report_.ran_out) return ended(PathEnd::failed);
      const std::string* external = memory_.external_at(thread_.next.value);
      if (external != nullptr ? call_host(*external) : step()) continue;
      if (!thread_.helper) return ended(PathEnd::failed);
      go_back();
    }
    return ended(PathEnd::returned);
  }

  // These give false if the path cannot go on.
  bool step() {
    const Address address = thread_.next;
    const Machine::Instruction& instruction = machine_.instruction_at(address, thread_.state);
    const ir::Code& code = instruction.code;
    machine_.steps += 1 + (code.nodes().size() / 8);
    if (instruction.length == 0 || instruction.never_returns) return false;
    thread_.next = address + instruction.length;
    thread_.state = instruction.next;
    values_.clear();
    for (const ir::Node& node : code.nodes()) {
      const auto in = code.operands(node);
      const ir::Effect effect = info(node.op).effect;
      if (effect != ir::Effect::leaves) {
        values_.push_back(effect == ir::Effect::none ? compute(code, node, values_) : perform(code, node));
      } else if (node.op != Op::branch) {
        return leave(node.op, in.empty() ? Partial() : values_[in[0]], address);
      } else if (takes_branch(values_[in[0]], {values_[in[1]].bits}, address, &node == &code.nodes().back())) {
        return true;
      } else {
        values_.emplace_back();
      }
    }
    return true;
  }

  Partial perform(const ir::Code& code, const ir::Node& node) {
    const auto operands = code.operands(node);
    const auto in = [&](size_t place) { return values_[operands[place]]; };
    switch (node.op) {
      case Op::get:
        return reg(node.immediate).low(node.width);
      case Op::set:
        reg(node.immediate) = in(0);
        return {};
      case Op::load:
        return memory_.load(in(0), node.width / 8U);
      case Op::store:
      case Op::store_exclusive:
        memory_.store(in(0), in(1), code[operands[1]].width / 8U);
        return Partial::of(1);
      case Op::copy:
      case Op::fill: {
        const uint64_t size = node.op == Op::copy ? node.immediate : code[operands[1]].width / 8U;
        for (uint64_t done = 0; done < std::min(in(2).number().value_or(0), most_repeats); ++done) {
          const uint64_t offset = done * in(3).bits;
          memory_.store((in(0) + offset).low(abi_.word),
                        node.op == Op::copy ? memory_.load((in(1) + offset).low(abi_.word), size) : in(1), size);
        }
        return {};
      }
      case Op::fence:
      case Op::intrinsic:
        return {};
      default:
        const Partial old = memory_.load(in(0), node.width / 8U);
        memory_.store(in(0), exchanged(node.op, old, in(1), values_[operands.back()]), node.width / 8U);
        return old;
    }
  }

  static Partial exchanged(Op op, Partial old, Partial given, Partial last) {
    if (op == Op::exchange) return given;
    if (!old.number() || !given.number()) return {};
    if (op == Op::compare_swap) return old.bits == given.bits ? last : old;
    if (op == Op::fetch_add) return old + given.bits;
    if (op == Op::fetch_and) return Partial::of(old.bits & given.bits);
    return Partial::of(op == Op::fetch_or ? old.bits | given.bits : old.bits ^ given.bits);
  }

  // Sides are guessed in turn, so that a loop on an unknown condition ends.
  bool takes_branch(Partial condition, Address target, Address address, bool ends_instruction) {
    bool is_taken = condition.bits != 0;
    if (!condition.number()) {
      const uint64_t earlier = guesses_[thread_.frames.back().context + address.value]++;
      // The rest of an instruction is no place to come back to, so it is the side that is tried first.
      is_taken = ends_instruction ? earlier % 2 != 0 : earlier % 4 == 3;
      if (thread_.helper) thread_.helper->has_guessed = true;
      if (ends_instruction || !is_taken) {
        choices_.push_back(here());
        choices_.back().is_new = earlier == 0;
        if (!is_taken) branch(choices_.back().thread, target);
      }
    }
    if (is_taken) branch(thread_, target);
    return is_taken;
  }

  static void branch(Thread& thread, Address target) {
    thread.state = target == thread.next ? thread.state.after_skip() : thread.state.settled();
    thread.next = target;
  }

  bool leave(Op op, Partial destination, Address address) {
    if (op == Op::trap) return false;
    if (op == Op::system_call) {
      reg(abi_.integer_results[0]) = {};
      return true;
    }
    if (op == Op::ret) {
      finish_call();
      return true;
    }
    if (!destination.number() && !thread_.helper) report_.blind_transfers.insert(address);
    const Address target = destination.number() ? Address{destination.bits} : unknown_function_;
    if (op == Op::jump) {
      go_to(target);
      return destination.number().has_value();
    }
    if (target == thread_.next) return true;  // to learn its own address
    if (thread_.frames.size() == deepest_call) return false;
    thread_.frames.push_back(
        {address, thread_.next, thread_.state, (thread_.frames.back().context + address.value) * 0x9e3779b97f4a7c15});
    if (!thread_.helper && is_helper(target)) {
      choices_.push_back(here());
      choices_.back().thread.next = unknown_function_;
      choices_.back().thread.passed_over_code = true;
      thread_.helper = {thread_.frames.size(), choices_.size() - 1, machine_.work() + most_helper_work};
    }
    go_to(target);
    return true;
  }

  bool is_helper(Address target) const {
    return memory_.external_at(target.value) == nullptr &&
           !machine_.leading.contains(machine_.index.destination(untagged(machine_.image, target)).value);
  }

  void go_to(Address target) {
    thread_.next = untagged(machine_.image, target);
    thread_.state = thread_.state.settled();
    if (machine_.image.architecture == Architecture::arm) {
      if (const auto* function = machine_.index.function_containing(thread_.next))
        thread_.state.is_thumb = function->is_thumb;
    }
    // What was taken for a helper leads to a registration after all, through a pointer.
    if (machine_.leading.contains(thread_.next.value)) thread_.helper.reset();
  }

  void leave_helper() {
    if (thread_.helper) choices_.resize(thread_.helper->choice);
    thread_.helper.reset();
  }

  void finish_call() {
    if (thread_.helper && thread_.helper->depth == thread_.frames.size()) {
      // A flag or a status may be another on the ways that were not taken.
      Partial& result = reg(abi_.integer_results[0]);
      const auto status = static_cast<int32_t>(result.bits);
      if (thread_.helper->has_guessed && status > -4096 && status < 256) result = {};
      leave_helper();
    }
    thread_.next = thread_.frames.back().resume;
    thread_.state = thread_.frames.back().state;
    thread_.frames.pop_back();
  }

  bool call_host(std::string_view name) {
    Call call{name, thread_.frames.back().site};
    const size_t in_registers = abi_.integer_arguments.size();
    for (size_t place = 0; place < call.arguments.size(); ++place) {
      call.arguments[place] = place < in_registers ? reg(abi_.integer_arguments[place]).low(abi_.word)
                                                   : memory_.word(stack_argument(place - in_registers));
    }
    machine_.steps += 8;
    std::optional<Reply> reply = host_.answer(call);
    if (!reply) reply = answer_as_c_library(machine_, call);
    // What a function writes, it mostly writes through its first argument.
    if (!reply && is_writable(call[0])) memory_.store(call[0], {}, 1);
    if (reply && reply->fails) {
      // With no guess in the helper, the fault lies before it.
      if (thread_.helper && !thread_.helper->has_guessed) leave_helper();
      return false;
    }
    for (size_t number = 0; number < thread_.registers.size() && !keeps_registers(name); ++number) {
      if (number >= abi_.preserved.size() || !abi_.preserved[number]) reg(number) = {};
    }
    reg(abi_.integer_results[0]) = reply ? reply->result : Partial();
    reg(abi_.stack_pointer) = reg(abi_.stack_pointer) + abi_.pushed_by_call;
    finish_call();
    return true;
  }

  bool is_writable(Partial address) const {
    const Section* section = machine_.image.section_at({address.bits});
    return section == nullptr || section->writable;
  }

  Machine& machine_;
  Memory& memory_;
  const decompile::Abi& abi_;
  Host& host_;
  const WalkPlan& plan_;
  uint64_t deadline_;
  Address unknown_function_;
  Thread thread_;
  std::vector<Choice> choices_;
  boost::unordered_flat_map<uint64_t, uint64_t> guesses_;  // how many, by context and branch
  std::vector<Partial> values_;
  WalkReport report_;
};

}  // namespace

Machine::Machine(const Image& loaded, const CodeIndex& facts, const Lifter& semantics)
    : image(loaded),
      index(facts),
      lifter(semantics),
      abi(decompile::abi_of(loaded, semantics.registers())),
      memory(loaded),
      thread_block(start_c_library(loaded, memory)) {}

const Machine::Instruction& Machine::instruction_at(Address address, LiftState state) {
  const auto [found, is_new] = instructions.try_emplace({address, state});
  Instruction& instruction = found->second;
  if (!is_new || !image.is_executable(address)) return instruction;
  steps += 32;  // which also bounds how many are kept
  reached.insert(address.value);
  instruction.next = state;
  instruction.length = lifter.lift(image.bytes_at(address), address, instruction.code, instruction.next);
  const auto nodes = instruction.code.nodes();
  const bool may_skip = std::ranges::count(nodes, Op::branch, &ir::Node::op) != 0;
  if (nodes.empty() || nodes.back().op != Op::call || may_skip) return instruction;
  if (const CodeIndex::Function* function = index.function_containing(address)) {
    const auto flows = std::ranges::equal_range(index.flows(*function), address, {}, &Flow::from);
    instruction.never_returns = std::ranges::count(flows, FlowKind::no_return, &Flow::kind) != 0;
  }
  return instruction;
}

void Machine::lead_to(Address target) {
  for (std::vector<Address> pending{target}; !pending.empty();) {
    const Address next = pending.back();
    pending.pop_back();
    for (const CodeIndex::Edge& edge : index.edges_into(next)) {
      const CodeIndex::Function* source = index.source_of(edge);
      if (source != nullptr && leading.insert(source->entry.value).second) pending.push_back(source->entry);
    }
  }
}

WalkReport walk(Machine& machine, Host& host, const WalkPlan& plan) { return Walk(machine, host, plan).run(); }

}  // namespace rea::native::registrations
