#include "native/registrations/c_library.h"

#include <algorithm>

#include "base/text.h"

namespace rea::native::registrations {
namespace {

using Model = Partial (*)(Machine&, const Call&);

// The library's own thread-local variables lie this far above the thread pointer.
constexpr uint64_t thread_variables = 1 << 16;

Partial copied(Memory& memory, Partial to, Partial from, Partial size) {
  memory.copy(to, size.number() ? from : Partial(), size.number().value_or(1));
  return to;
}

Partial filled(Memory& memory, Partial to, Partial byte, Partial size) {
  memory.fill(to, size.number() ? byte : Partial(), size.number().value_or(1));
  return to;
}

Partial length_of(const Memory& memory, Partial text) {
  const auto read = memory.text(text);
  return read ? Partial::of(read->size()) : Partial();
}

Partial moved(Memory& memory, Partial block, Partial size) {
  const uint64_t kept = std::min(memory.size_of(block).value_or(0), size.bits);
  return copied(memory, memory.allocate(size), block, Partial::of(kept));
}

Partial compared(const Memory& memory, const Call& call, std::optional<uint64_t> length) {
  const auto left = memory.text(call[0], length);
  const auto right = memory.text(call[1], length);
  return left && right ? Partial::of(static_cast<uint32_t>(left->compare(*right))) : Partial();
}

// Each row has the names, and what they do.
using Models = std::vector<std::pair<std::string_view, Model>>;

Models memory_models() {
  return {
      {"malloc _Znwm _Znam _Znwj _Znaj _Znwy _Znay _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t ??2@YAPEAX_K@Z",
       [](Machine& m, const Call& call) { return m.memory.allocate(call[0]); }},
      {"calloc",
       [](Machine& m, const Call& call) {
         return call[0].number() && call[1].number() ? m.memory.allocate_zeros(Partial::of(call[0].bits * call[1].bits))
                                                     : Partial();
       }},
      {"HeapAlloc", [](Machine& m, const Call& call) { return m.memory.allocate_zeros(call[2]); }},
      {"VirtualAlloc",
       [](Machine& m, const Call& call) {
         return call[0].number() == 0 ? m.memory.allocate_zeros(call[1], 1 << 25) : call[0];
       }},
      {"mmap mmap64", [](Machine& m, const Call& call) { return m.memory.allocate_zeros(call[1], 1 << 25); }},
      {"realloc", [](Machine& m, const Call& call) { return moved(m.memory, call[0], call[1]); }},
      {"HeapReAlloc", [](Machine& m, const Call& call) { return moved(m.memory, call[2], call[3]); }},
      {"posix_memalign",
       [](Machine& m, const Call& call) {
         m.memory.set_word(call[0], m.memory.allocate(call[2], call[1].bits));
         return Partial::of(0);
       }},
      {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm",
       [](Machine& m, const Call& call) { return m.memory.allocate(m.memory.word(call[1]) + 1); }},
      {"memcpy memmove __memcpy_chk __memmove_chk",
       [](Machine& m, const Call& call) { return copied(m.memory, call[0], call[1], call[2]); }},
      {"strcpy __strcpy_chk",
       [](Machine& m, const Call& call) {
         return copied(m.memory, call[0], call[1], length_of(m.memory, call[1]) + 1);
       }},
      {"strdup _strdup",
       [](Machine& m, const Call& call) {
         const Partial size = length_of(m.memory, call[0]) + 1;
         return copied(m.memory, m.memory.allocate(size), call[0], size);
       }},
      {"memset __memset_chk", [](Machine& m, const Call& call) { return filled(m.memory, call[0], call[1], call[2]); }},
      {"bzero __bzero",
       [](Machine& m, const Call& call) { return filled(m.memory, call[0], Partial::of(0), call[1]); }},
      {"strlen", [](Machine& m, const Call& call) { return length_of(m.memory, call[0]); }},
      {"strcmp", [](Machine& m, const Call& call) { return compared(m.memory, call, std::nullopt); }},
      {"memcmp bcmp",
       [](Machine& m, const Call& call) {
         return call[2].number() ? compared(m.memory, call, call[2].bits) : Partial();
       }},
  };
}

Models system_models() {
  return {
      // Any bytes will do to seed a hash table.
      {"getrandom",
       [](Machine& m, const Call& call) {
         filled(m.memory, call[0], Partial::of(1), call[1]);
         return call[1];
       }},
      {"getentropy CCRandomGenerateBytes arc4random_buf",
       [](Machine& m, const Call& call) {
         filled(m.memory, call[0], Partial::of(1), call[1]);
         return Partial::of(0);
       }},
      {"ProcessPrng SystemFunction036",
       [](Machine& m, const Call& call) {
         filled(m.memory, call[0], Partial::of(1), call[1]);
         return Partial::of(1);
       }},
      // An add-on may look Node-API up in the program that loads it.
      {"dlopen GetModuleHandleA GetModuleHandleW",
       [](Machine& m, const Call& call) { return call[0].number() == 0 ? m.memory.external("<program>") : Partial(); }},
      {"GetModuleHandleExW",
       [](Machine& m, const Call& call) {
         m.memory.set_word(call[2], m.memory.external("<program>"));
         return Partial::of(1);
       }},
      {"dlsym GetProcAddress",
       [](Machine& m, const Call& call) {
         const auto name = m.memory.text(call[1]);
         return name ? m.memory.external(*name) : Partial();
       }},
      {"__tls_get_addr",
       [](Machine& m, const Call& call) {
         const auto slot =
             std::ranges::find(m.image.thread_slots, Address{call[0].bits + m.memory.word_size()}, &ThreadSlot::slot);
         const uint64_t offset =
             slot != m.image.thread_slots.end() ? slot->offset : m.memory.word(call[0] + m.memory.word_size()).bits;
         return m.thread_block + thread_variables + offset;
       }},
      {"_tlv_bootstrap",
       [](Machine& m, const Call& call) {
         return m.thread_block + thread_variables + m.memory.word(call[0] + 16).bits;
       }},
      {tls_descriptor, [](Machine& m, const Call& call) { return m.memory.word(call[0] + m.memory.word_size()); }},
      {"__cxa_guard_acquire",
       [](Machine& m, const Call& call) {
         const Partial is_first = Partial::of(m.memory.load(call[0], 1).bits == 0 ? 1 : 0);
         m.memory.store(call[0], Partial::of(1), 1);
         return is_first;
       }},
      // These succeed, and change nothing that matters here.
      {"free _ZdlPv _ZdlPvm _ZdaPv munmap mprotect madvise __cxa_guard_release __cxa_atexit __cxa_thread_atexit_impl "
       "pthread_mutex_init pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutexattr_init "
       "pthread_mutexattr_settype pthread_mutexattr_destroy pthread_rwlock_rdlock pthread_rwlock_wrlock "
       "pthread_rwlock_unlock",
       [](Machine&, const Call&) { return Partial::of(0); }},
      {"HeapFree VirtualFree InitializeSRWLock AcquireSRWLockExclusive ReleaseSRWLockExclusive "
       "TryAcquireSRWLockExclusive",
       [](Machine&, const Call&) { return Partial::of(1); }},
  };
}

}  // namespace

Partial start_c_library(const Image& image, Memory& memory) {
  memory.set_word(memory.external("__stack_chk_guard"), Partial::of(0));
  const Partial block = memory.allocate_zeros(Partial::of(1 << 24)) + thread_variables;
  AddressRange initial = image.thread_data ? image.thread_data->initial : AddressRange();
  if (const Section* section = image.section_named("__thread_data")) initial = section->range;
  memory.copy(block + thread_variables, Partial::of(initial.start.value), initial.size());
  if (image.format == Format::pe) {
    // The thread's block holds its own address, and that of a list of each library's variables.
    const Partial list = memory.allocate_zeros(Partial::of(memory.word_size()));
    memory.set_word(list, block + thread_variables);
    memory.set_word(block + (6 * memory.word_size()), block);
    memory.set_word(block + (11 * memory.word_size()), list);
  }
  if (image.format == Format::elf) memory.set_word(block, block);
  for (const ThreadSlot& slot : image.thread_slots) {
    if (slot.kind == ThreadSlot::Kind::from_thread_pointer)
      memory.set_word(Partial::of(slot.slot.value), Partial::of(thread_variables + slot.offset));
    if (slot.kind == ThreadSlot::Kind::descriptor && image.architecture == Architecture::aarch64) {
      memory.set_word(Partial::of(slot.slot.value), memory.external(tls_descriptor));
      memory.set_word(Partial::of(slot.slot.value + memory.word_size()), Partial::of(thread_variables + slot.offset));
    }
  }
  return block;
}

std::optional<Reply> answer_as_c_library(Machine& machine, const Call& call) {
  static const auto by_name = [] {
    std::map<std::string_view, Model> all;
    for (const Models& models : {memory_models(), system_models()}) {
      for (const auto& [names, model] : models) {
        for (const std::string_view name : split(names, ' ')) all[name] = model;
      }
    }
    return all;
  }();
  if (call.name.ends_with("chkstk_darwin")) return Reply{};
  const auto found = by_name.find(call.name);
  return found == by_name.end() ? std::nullopt : std::optional(Reply{found->second(machine, call)});
}

}  // namespace rea::native::registrations
