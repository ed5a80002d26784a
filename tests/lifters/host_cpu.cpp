#include <csetjmp>
#include <csignal>
#include <cstring>

#include "oracle.h"

#ifdef __x86_64__

// check_enter loads every register from check_state and jumps to the instruction, which is followed by a jump to
// check_resume. That stores them again and returns.
extern "C" {
struct HostState {
  std::array<uint64_t, 16> general;
  std::array<uint64_t, 64> vector;
  uint64_t flags, instruction, own_stack;
} check_state;
void check_enter();
void check_resume();
}

asm(R"(
  .macro each_register general, vector
    .set offset, 0
    .irp name, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15
      \general \name
      .set offset, offset + 8
    .endr
    .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
      \vector ymm\number
      .set offset, offset + 32
    .endr
  .endm
  .macro load_general name;  mov check_state+offset(%rip), %\name;      .endm
  .macro load_vector name;   vmovdqu check_state+offset(%rip), %\name;  .endm
  .macro store_general name; mov %\name, check_state+offset(%rip);      .endm
  .macro store_vector name;  vmovdqu %\name, check_state+offset(%rip);  .endm

  .pushsection .text
check_enter:
  .irp name, rbx,rbp,r12,r13,r14,r15
    push %\name
  .endr
  mov %rsp, check_state+656(%rip)
  pushq check_state+640(%rip)
  popf
  each_register load_general, load_vector
  jmp *check_state+648(%rip)
check_resume:
  each_register store_general, store_vector
  mov check_state+656(%rip), %rsp
  pushf
  popq check_state+640(%rip)
  cld
  vzeroupper
  .irp name, r15,r14,r13,r12,rbp,rbx
    pop %\name
  .endr
  ret
  .popsection
)");

namespace rea::native::check {
namespace {

sigjmp_buf after_fault;
volatile std::sig_atomic_t is_running = 0;

void on_fault(int signal) {
  if (is_running != 0) siglongjmp(after_fault, 1);
  std::signal(signal, SIG_DFL);
}

bool enter() {
  const bool faulted = sigsetjmp(after_fault, 1) != 0;
  is_running = faulted ? 0 : 1;
  if (!faulted) check_enter();
  is_running = 0;
  return !faulted;
}

class HostCpu final : public Oracle {
 public:
  HostCpu() : signal_stack_(1 << 16) {
    // The stack pointer is as random as any other register.
    const stack_t stack{signal_stack_.data(), 0, signal_stack_.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_handler = on_fault;
    action.sa_flags = SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigaction(signal, &action, nullptr);

    const ir::RegisterFile registers = lifter_for(Architecture::x86_64)->registers();
    const auto number_of = [&](std::string_view name) {
      return static_cast<size_t>(std::ranges::find(registers, name, &ir::RegisterInfo::name) - registers.begin());
    };
    first_general_ = number_of("rax");
    first_vector_ = number_of("ymm0.0");
    flags_ = {{number_of("cf"), 0}, {number_of("pf"), 2},  {number_of("zf"), 6},
              {number_of("sf"), 7}, {number_of("df"), 10}, {number_of("of"), 11}};
  }

  std::optional<Run> run(const Sample& sample, const std::vector<ir::Bits>& registers) override {
    constexpr std::array<uint8_t, 6> jump_through_next_word{0xff, 0x25};
    void (*const resume)() = check_resume;
    uint8_t* end = std::ranges::copy(sample.bytes, &byte_at(code_address)).out;
    std::memcpy(std::ranges::copy(jump_through_next_word, end).out, static_cast<const void*>(&resume), sizeof resume);

    std::copy_n(&registers[first_general_], check_state.general.size(), check_state.general.begin());
    std::copy_n(&registers[first_vector_], check_state.vector.size(), check_state.vector.begin());
    check_state.flags = 0;
    for (const auto& [reg, position] : flags_) check_state.flags |= static_cast<uint64_t>(registers[reg]) << position;
    check_state.instruction = code_address.value;
    if (!enter()) return std::nullopt;

    Run run{registers, code_address + sample.bytes.size()};
    std::ranges::copy(check_state.general, &run.registers[first_general_]);
    std::ranges::copy(check_state.vector, &run.registers[first_vector_]);
    for (const auto& [reg, position] : flags_) run.registers[reg] = check_state.flags >> position & 1;
    return run;
  }

 private:
  std::vector<char> signal_stack_;
  size_t first_general_, first_vector_;
  std::vector<std::pair<size_t, unsigned>> flags_;
};

}  // namespace

std::unique_ptr<Oracle> host_cpu() { return __builtin_cpu_supports("avx2") ? std::make_unique<HostCpu>() : nullptr; }

}  // namespace rea::native::check

#else

std::unique_ptr<rea::native::check::Oracle> rea::native::check::host_cpu() { return nullptr; }

#endif
