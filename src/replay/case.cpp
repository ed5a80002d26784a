#include "replay/case.h"

#include "replay/memory.h"

namespace rea::replay {
namespace {

class Renumbering {
 public:
  explicit Renumbering(std::vector<Object> objects) : old_(std::move(objects)), numbers_(old_.size(), Value::number) {
    kept.reserve(old_.size());
  }

  void visit(Value& value) {
    if (value.object < 0) return;
    int& number = numbers_[value.object];
    if (number == Value::number && kept.size() < most_objects) {
      number = static_cast<int>(kept.size());
      Object& object = kept.emplace_back(std::move(old_[value.object]));
      if (object.bytes.size() > least_object_window) object.size = std::max<uint64_t>(object.size, object.bytes.size());
      object.bytes.erase(object.bytes.find_last_not_of('\0') + 1);
      visit(object);
    }
    value = number == Value::number ? Value() : Value{value.bits, number};
  }

  void visit(Object& object) {
    for (auto& [offset, value] : object.pointers) visit(value);
  }

  std::vector<Object> kept;

 private:
  std::vector<Object> old_;
  std::vector<int> numbers_;
};

}  // namespace

void Object::put(uint64_t offset, std::string_view text, Words words) {
  pointers.erase(pointers.lower_bound(offset - std::min(offset, words.size - 1)),
                 pointers.lower_bound(offset + text.size()));
  if (bytes.size() < offset + text.size()) bytes.resize(offset + text.size());
  bytes.replace(offset, text.size(), text);
}

void Object::put(uint64_t offset, uint64_t size, Value value, Words words) {
  const bool is_number = value.object == Value::number;
  put(offset, as_text(words.bytes_of(is_number ? value.bits : 0, is_number ? size : words.size)), words);
  if (!is_number) pointers[offset] = value;
}

Value Object::get(uint64_t offset, uint64_t size, Words words) const {
  if (const auto pointer = pointers.find(offset); pointer != pointers.end()) return pointer->second;
  return {offset < bytes.size() ? words.number_in(as_bytes(bytes).subspan(offset), size) : 0};
}

Value Case::add(Object object) {
  objects.push_back(std::move(object));
  return {0, static_cast<int>(objects.size() - 1)};
}

void Case::tidy() {
  for (std::vector<Value>* list : {&call_results, &call_outputs}) {
    while (!list->empty() && list->back() == Value()) list->pop_back();
  }
  Renumbering renumbering(std::move(objects));
  for (Value& value : arguments) renumbering.visit(value);
  for (auto& [address, global] : globals) renumbering.visit(global);
  for (Value& value : call_results) renumbering.visit(value);
  for (Value& value : call_outputs) renumbering.visit(value);
  objects = std::move(renumbering.kept);
}

uint64_t Case::hash() const {
  uint64_t hash = failing_allocation;
  const auto mix = [&](uint64_t part) { hash = std::rotl((hash ^ part) * 0x9e3779b97f4a7c15, 29) + 1; };
  const auto mix_value = [&](const Value& value) { mix(value.bits), mix(value.object); };
  const auto mix_object = [&](const Object& object) {
    mix(std::hash<std::string>()(object.bytes));
    for (const auto& [offset, value] : object.pointers) mix(offset), mix_value(value);
  };
  std::ranges::for_each(arguments, mix_value);
  std::ranges::for_each(objects, mix_object);
  for (const auto& [address, global] : globals) mix(address), mix_object(global);
  std::ranges::for_each(call_results, mix_value);
  std::ranges::for_each(call_outputs, mix_value);
  return hash;
}

}  // namespace rea::replay
