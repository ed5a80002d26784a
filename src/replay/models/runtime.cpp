// Allocation, sorting, thread-local storage, and what compilers call unasked.

#include <numeric>

#include "replay/models/models.h"

namespace rea::replay {
namespace {

void allocate_zeros(Call& call) {
  uint64_t size = 0;
  const uint64_t block = call.allocate(__builtin_mul_overflow(call[0], call[1], &size) ? UINT64_MAX : size);
  if (block != 0) call.write(block, std::string(size, '\0'));
  call.give(block);
}

void reallocate(Call& call) {
  const uint64_t old = call[0], size = call[1];
  const uint64_t block = old != 0 && size == 0 ? 0 : call.allocate(size);
  if (block != 0) call.write(block, as_text(call.world.memory.view(old)).substr(0, size));
  if (block != 0 || size == 0) call.release(old);
  call.give(block);
}

void allocate_or_throw(Call& call) {
  const uint64_t block = call.allocate(call[0]);
  if (block == 0) throw Stop{RunStatus::faulted, "it runs out of memory"};
  call.give(block);
}

// A merge sort, like glibc's, which no answer of the comparison can lead astray.
void sort(Call& call) {
  const uint64_t base = call[0], count = call[1], size = call[2], compare = call[3];
  uint64_t total = 0;
  const std::string elements(
      as_text(call.read(base, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total)));
  if (total == 0) return;
  std::vector<uint64_t> order(count), merged;
  std::iota(order.begin(), order.end(), 0);
  for (uint64_t run = 1; run < count; run *= 2, order = std::exchange(merged, {})) {
    for (uint64_t start = 0; start < count; start += 2 * run) {
      const uint64_t middle = std::min(start + run, count), end = std::min(middle + run, count);
      for (uint64_t left = start, right = middle; left < middle || right < end;) {
        const bool takes_left = right == end || (left < middle && call.invoke(compare, base + order[left] * size,
                                                                              base + order[right] * size) <= 0);
        merged.push_back(order[takes_left ? left++ : right++]);
      }
    }
  }
  for (uint64_t n = 0; n < count; ++n)
    call.write(base + n * size, std::string_view(elements).substr(order[n] * size, size));
}

void search(Call& call) {
  const uint64_t key = call[0], base = call[1], size = call[3], compare = call[4];
  for (uint64_t low = 0, high = call[2]; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    const int32_t order = call.invoke(compare, key, base + middle * size);
    if (order == 0) return call.give(base + middle * size);
    (order < 0 ? high : low) = order < 0 ? middle : middle + 1;
  }
  call.give(0);
}

void thread_variable(Call& call, uint64_t index) {
  World& world = call.world;
  call.give(native::truncated(world.thread_block + world.thread_offset_bias + world.word_at(index + call.word_size),
                              call.word_size));
}

// Mach-O's descriptor holds an offset from the first of the thread-local sections, which are used where they lie.
void apple_thread_variable(Call& call) {
  const native::Image& image = call.world.subject.image;
  const auto first = std::ranges::find_if(image.sections, [](const native::Section& section) {
    return section.name.ends_with("__thread_data") || section.name.ends_with("__thread_bss");
  });
  call.give(first == image.sections.end() ? 0
                                          : call.world.loaded(first->range.start) + call.world.word_at(call[0] + 16));
}

constexpr auto models = std::to_array<std::pair<std::string_view, Model>>({
    {"malloc _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t", [](Call& c) { c.give(c.allocate(c[0])); }},
    {"aligned_alloc memalign", [](Call& c) { c.give(c.allocate(c[1])); }},
    {"calloc", allocate_zeros},
    {"realloc", reallocate},
    {"_Znwm _Znam _Znwj _Znaj _Znwy _Znay ??2@YAPAXI@Z ??2@YAPEAX_K@Z", allocate_or_throw},
    {"free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvj _ZdaPvj _ZdlPvy _ZdaPvy ??3@YAXPAX@Z ??3@YAXPEAX@Z",
     [](Call& c) { c.release(c[0]); }},
    {"qsort", sort},
    {"bsearch", search},
    {"__errno_location __error _errno", [](Call& c) { c.give(c.world.errno_address); }},
    {"__tls_get_addr", [](Call& c) { thread_variable(c, c[0]); }},
    {"___tls_get_addr", [](Call& c) { thread_variable(c, c.machine.get(c.world.abi.integer_results[0])); }},
    {"_tlv_bootstrap", apple_thread_variable},
    {"__cxa_guard_acquire", [](Call& c) { c.give(c.read(c[0], 1)[0] == 0 ? 1 : 0); }},
    {"__cxa_guard_release", [](Call& c) { c.write_number(c[0], 1, 1); }},
    {"__main ___chkstk_darwin __chkstk_darwin", [](Call&) {}},
    {"abort __assert_fail __assert_rtn _assert _wassert __stack_chk_fail __stack_chk_fail_local __chk_fail",
     [](Call& c) { throw Stop{RunStatus::faulted, "it calls " + c.import.name}; }},
    {"rea_assume",
     [](Call& c) {
       if (c.integer(0) == 0) throw Stop{RunStatus::faulted, "an assumption does not hold", Stop::Cause::assumption};
     }},
});

}  // namespace

Models runtime_models() { return models; }

}  // namespace rea::replay
