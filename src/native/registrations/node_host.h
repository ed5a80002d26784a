#pragma once

// Node as an add-on sees it while it loads: Node-API, and the part of V8 through which functions are exported.

#include "native/registrations/objects.h"

namespace rea::native::registrations {

// "Class::method" for a member of namespace v8, as either C++ ABI spells it. Empty for anything else.
std::string v8_name(std::string_view mangled);

class NodeHost final : public Host {
 public:
  explicit NodeHost(Machine& machine)
      : abi(machine.abi),
        memory(machine.memory),
        environment(memory.allocate_zeros(Partial::of(1 << 20)) + (1 << 16)),
        objects(machine.steps) {}

  std::optional<Reply> answer(const Call& call) override {
    const bool is_node_api = call.name.starts_with("napi_") || call.name.starts_with("node_api_");
    return is_node_api ? answer_as_node_api(call) : answer_as_v8(call);
  }
  Mark mark() const override { return objects.mark(); }
  void rewind(Mark mark) override { objects.rewind(mark); }

  // A napi_value is the object's address, and a v8::Local points to a word that holds it.
  Partial value(ObjectId id) const { return memory.object(id); }
  Partial local(ObjectId id) {
    const Partial slot = memory.allocate(Partial::of(memory.word_size()));
    memory.set_word(slot, value(id));
    return slot;
  }
  std::optional<ObjectId> object(Partial handle) const {
    const auto id = memory.object_at(handle) ? memory.object_at(handle) : memory.object_at(memory.word(handle));
    return id && *id < objects.size() ? id : std::nullopt;
  }

  struct Initializer {
    Address function;
    bool takes_locals;

    auto operator<=>(const Initializer&) const = default;
  };

  const decompile::Abi& abi;
  Memory& memory;
  Partial environment;  // the napi_env and the isolate, whose fields V8's headers read
  Objects objects;
  std::set<Initializer> initializers;
  Partial callback_data;  // of the function that is being called
  std::set<Address> unread_tables;

 private:
  std::optional<Reply> answer_as_node_api(const Call& call);
  std::optional<Reply> answer_as_v8(const Call& call);
};

}  // namespace rea::native::registrations
