#pragma once

// The target as a loader would leave it: mapped, relocated and bound, with one thread, a heap and a stack.

#include <deque>

#include "replay/machine.h"
#include "replay/subject.h"

namespace rea::replay {

class Call;
using Model = void (*)(Call&);

// A function or an object of some other file.
struct Import {
  std::string name;
  uint64_t address = 0;
  const native::Prototype* prototype = nullptr;
  Model model = nullptr;
  std::optional<Interface> interface;           // by its prototype
  const CodeIndex::Function* callee = nullptr;  // of an adapter
};

class World {
 public:
  // Each import has this many bytes, in case it is an object.
  static constexpr uint64_t import_size = 256;
  static constexpr uint64_t candidate_room = 32 << 20;

  World(const Subject& subject, const CodeIndex::Function& function);

  uint64_t loaded(Address address) const { return address.value + bias_; }
  Address in_file(uint64_t address) const { return {address - bias_}; }
  // What a pointer to the function there holds, and the reverse. The two differ for Thumb code.
  uint64_t pointer_to(Address address) const;
  uint64_t code_at(uint64_t pointer) const { return native::untagged(subject.image, {pointer}).value; }
  // A thread-local variable is named where its first value is. Any other address is its own.
  uint64_t thread_instance(uint64_t address) const;
  // In the image, before any case.
  uint64_t initial_value_at(uint64_t address, uint64_t size) const;
  uint64_t word_at(uint64_t address) { return words.number_in(memory.read(address, abi.word_size())); }
  void set_word(uint64_t address, uint64_t value) { memory.set(address, words.bytes_of(value)); }

  // One that the target lacks is added.
  const Import& import_named(const std::string& name);
  const Import* find_import(std::string_view name) const;
  // Or the one that stands for the target's own function at this address.
  const Import* import_at(uint64_t address) const;
  // Where the object that an import names is: the loader copies some into the image.
  uint64_t object_address(const Import& import) const;
  // The import whose object starts here.
  const Import* object_import_at(uint64_t address) const;
  // Takes arguments on the stack, as C passes them, to a function of the target that has them in registers.
  const Import& adapter_for(const CodeIndex::Function& callee);
  // A word that holds its address.
  uint64_t slot_of(const Import& import);

  // Constant data of the library, with nothing valid around it. Only while loading.
  uint64_t add_table(uint64_t size);

  // Where the next candidate is to be linked.
  uint64_t next_candidate_base() const { return next_candidate_; }
  void add_candidate(const native::Image& candidate);

  const Subject& subject;
  const Abi& abi;
  const Words words;
  const uint64_t entry;  // as a pointer holds it
  Memory memory;
  std::optional<Machine> machine;
  uint64_t return_trap = 0, from_x87 = 0, to_x87 = 0, callback = 0;
  std::map<uint64_t, uint64_t> constant_sizes;  // of the candidates' own objects, by address
  uint64_t thread_block = 0;                    // the target's thread-local variables
  uint64_t thread_offset_bias = 0;              // that offsets into their block are short by
  uint64_t errno_address = 0;
  std::optional<Address> own_errno_function;  // of a static program, whose system calls set its own errno
  uint64_t library_data = 0;                  // 16 KB for the models

 private:
  uint64_t map_image(const native::Image& image, uint64_t bias, Memory::Kind kind);
  uint64_t find_room(uint64_t from, uint64_t size) const;
  void add_devices();
  uint64_t add_routines(uint64_t address);
  uint64_t add_thread(uint64_t address, uint64_t thread_offset_routine);
  void bind_imports();
  void intercept_library();

  const uint64_t bias_;
  const Routines routines_;
  uint64_t next_candidate_ = 0;
  std::deque<Import> imports_;
  std::map<std::string, Import*, std::less<>> imports_by_name_;
  std::map<uint64_t, const Import*> intercepted_;
  std::map<const Import*, uint64_t> copies_;
};

inline constexpr uint64_t stack_guard_value = 0x5ac3f1d27b96e400;

}  // namespace rea::replay
