#include "wasm/constants.h"

#include <unordered_map>

namespace rea::wasm {
namespace {

struct Known {
  uint64_t value = 0;
  Base base = Base::zero;
  const Step* source = nullptr;  // null once its use is recorded

  bool is_based() const { return base == Base::memory || base == Base::table; }
};
using Slot = std::optional<Known>;

// One pass in the order of the file. A local is followed up to the next label, and further if it holds a base, which
// compilers load once.
class Follower {
 public:
  explicit Follower(const Module& module) : module_(module) {}

  std::vector<UsedConstant> follow(const Body& body) && {
    for (const Step& step : body.steps) {
      if (step.divides_block() || step.closes_block() || step.is(Code::loop)) meet(step);
      if (step.is_dead || step.pops < step.opcode->pops) continue;
      stack_.resize(step.base + step.pops);
      const Slot result = step.divides_block() || step.closes_block() ? Slot() : run(step);
      stack_.resize(step.base);
      stack_.resize(step.base + step.pushes);
      if (step.pushes == 1) stack_.back() = result;
    }
    return std::move(uses_);
  }

 private:
  struct Local {
    Known known;
    uint64_t stretch;
  };

  void meet(const Step& step) {
    ++stretch_;
    if (step.is(Code::loop)) return;
    for (size_t slot = step.base; slot < stack_.size(); ++slot) record(stack_[slot], Usage::passed);
    stack_.resize(step.base);
  }

  void record(Slot& slot, Usage usage) {
    if (!slot || slot->source == nullptr) return;
    const Step& source = *std::exchange(slot->source, nullptr);
    uses_.push_back({source.offset, usage, slot->base, source.is_padded, slot->value});
  }

  void record_operands(const Step& step, Usage usage) {
    for (size_t slot = step.base; slot < stack_.size(); ++slot) record(stack_[slot], usage);
  }

  Slot run(const Step& step) {
    switch (step.code()) {
      case Code::i32_const:
        return Known{step.first & UINT32_MAX, Base::zero, &step};
      case Code::i64_const:
        return Known{step.first, Base::zero, &step};
      case Code::i32_wrap_i64:
        return stack_.back() && stack_.back()->value <= UINT32_MAX ? stack_.back() : Slot();
      case Code::i32_add:
      case Code::i64_add:
        return add(step);
      case Code::global_get:
        if (step.first == module_.memory_base) return Known{.base = Base::memory};
        return step.first == module_.table_base ? Known{.base = Base::table} : Slot();
      case Code::local_get:
        return local(step.first);
      case Code::local_set:
      case Code::local_tee:
        return set_local(step.first);
      case Code::call_indirect:
      case Code::return_call_indirect:
        note_callee(step);
        break;
      case Code::memory_init:
        note_placement(step);
        break;
      default:
        break;
    }
    const Slot loaded = step.opcode->access_size != 0 && step.second == 0 ? access(step) : Slot();
    const bool computes =
        step.opcode->immediate == Immediate::none && step.opcode->result != 0 && !step.is(Code::select);
    record_operands(step, computes ? Usage::arithmetic : Usage::passed);
    return loaded;
  }

  Slot add(const Step& step) {
    Slot &left = stack_[step.base], &right = stack_[step.base + 1];
    if (left && right &&
        (left->is_based() ? right->base == Base::zero : right->is_based() && left->base == Base::zero)) {
      const Known &based = left->base != Base::zero ? *left : *right,
                  &other = left->base != Base::zero ? *right : *left;
      const uint64_t sum = (based.value + other.value) & (step.is(Code::i32_add) ? UINT32_MAX : UINT64_MAX);
      return Known{sum, based.base, based.value == 0 && based.source == nullptr ? other.source : based.source};
    }
    record_operands(step, Usage::passed);
    return {};
  }

  Slot local(uint64_t index) const {
    const auto found = locals_.find(index);
    if (found == locals_.end()) return {};
    const auto& [known, stretch] = found->second;
    return stretch == stretch_ || (known.is_based() && known.value == 0) ? known : Slot();
  }

  Slot set_local(uint64_t index) {
    Slot& value = stack_.back();
    record(value, Usage::passed);
    if (value) {
      locals_[index] = {*value, stretch_};
    } else {
      locals_.erase(index);
    }
    return value;
  }

  Slot access(const Step& step) {
    const Usage usage = step.opcode->writes_memory ? Usage::write : Usage::read;
    Slot& address = stack_[step.base];
    if (!address || address->base == Base::loaded) {
      if (step.is_padded) uses_.push_back({step.offset, usage, Base::zero, true, step.first});
      return {};
    }
    if (address->source == nullptr || (address->value == 0 && step.first != 0)) address->source = &step;
    address->value += step.first;
    record(address, usage);
    return address->base == Base::zero && usage == Usage::read ? Known{address->value, Base::loaded} : Slot();
  }

  void note_callee(const Step& step) {
    Slot& slot = stack_.back();
    if (slot) uses_.push_back({step.offset, Usage::callee, slot->base, false, slot->value});
  }

  void note_placement(const Step& step) {
    const Slot &to = stack_[step.base], &from = stack_[step.base + 1], &size = stack_[step.base + 2];
    if (!to || !from || !size || step.second != 0 || step.first >= module_.data.size()) return;
    if (from->base != Base::zero || size->base != Base::zero || to->base == Base::loaded) return;
    if (from->value == 0 && size->value == module_.data[step.first].bytes.size())
      uses_.push_back({step.offset, Usage::placement, to->base, false, to->value, step.first});
  }

  const Module& module_;
  std::vector<Slot> stack_;
  std::unordered_map<uint64_t, Local> locals_;
  uint64_t stretch_ = 0;  // counts the labels passed
  std::vector<UsedConstant> uses_;
};

}  // namespace

std::vector<UsedConstant> used_constants(const Module& module, const Body& body) {
  return Follower(module).follow(body);
}

}  // namespace rea::wasm
