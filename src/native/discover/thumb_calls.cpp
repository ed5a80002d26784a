#include "native/discover/thumb_calls.h"

namespace rea::native {
namespace {

// The load by which one of GCC's __gnu_thumb1_case routines reads the table that follows the call.
std::optional<Instruction> load_of_case_routine(const Knowledge& knowledge, const Instruction& call) {
  constexpr int longest_routine = 10;
  const auto push = knowledge.instruction_at(call.target, true);
  const auto copy = push && push->stack_growth > 0 ? knowledge.instruction_at(push->end(), true) : std::nullopt;
  if (!copy || copy->operation != Operation::move || only(copy->source) != call.writes) return std::nullopt;
  std::optional<Instruction> load;
  auto next = copy;
  for (int count = 0; count < longest_routine && next && next->control == Control::next; ++count) {
    if (next->writes == call.writes) return load;
    if (next->access == Access::read && next->sum.index != no_register) load = next;
    next = knowledge.instruction_at(next->end(), true);
  }
  return std::nullopt;
}

// A function uses or saves its return address before it calls another, or returns through the stack.
bool ignores_return_address(const Knowledge& knowledge, const Instruction& call,
                            boost::unordered_flat_set<uint64_t>& visited) {
  constexpr size_t most_visits = 400;
  for (std::vector pending{call.target}; !pending.empty() && visited.size() < most_visits;) {
    const auto next = knowledge.instruction_at(pending.back(), true);
    pending.pop_back();
    if (!next || !visited.insert(next->address.value).second || (next->reads & call.writes) != 0) continue;
    if (next->control == Control::call || next->control == Control::return_) return true;
    if (next->falls_through()) pending.push_back(next->end());
    if (next->target.value != 0 && !next->changes_set) pending.push_back(next->target);
  }
  return false;
}

}  // namespace

size_t recognise_thumb_jump(const Knowledge& knowledge, AddressRange home, Instruction& call) {
  constexpr uint64_t reach_of_a_jump = 2000;
  if (call.is_indirect || call.changes_set || call.predicate != 0) return 0;
  if (const auto load = load_of_case_routine(knowledge, call)) {
    const bool is_word = load->input_size == 4;
    const Address table = call.end() + (is_word ? call.end().value % 4 : 0);
    call.operation = Operation::table_branch;
    call.access = Access::read;
    call.input_size = load->input_size;
    call.sign_extends = load->sign_extends;
    call.sum = {.displacement = static_cast<int64_t>(table.value),
                .index = 0,
                .shift = static_cast<uint8_t>(load->input_size / 2),
                .adds_pc = true};
    call.is_indirect = true;
    call.control = Control::jump;
    return 0;
  }
  boost::unordered_flat_set<uint64_t> visited;
  const auto [low, high] = std::minmax(call.address, call.target);
  if (high - low > reach_of_a_jump && call.target != home.start && home.contains(call.target) &&
      ignores_return_address(knowledge, call, visited)) {
    call.control = Control::jump;
  }
  return visited.size();
}

}  // namespace rea::native
