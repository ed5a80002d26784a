// Each function is read alone. Which of its constants are addresses, and where its indirect calls may lead, is then
// decided with what all of them show.

#include "wasm/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/parallel.h"
#include "base/tally.h"
#include "native/load/damage.h"
#include "wasm/constants.h"
#include "wasm/data.h"
#include "wasm/symbols.h"

namespace rea::wasm {
namespace {

// With more, a part of them would say nothing about the call, so none is listed.
constexpr size_t most_candidates = 32;

struct IndirectCall {
  uint32_t offset = 0;
  uint64_t type = 0, table = 0;
  bool is_tail_call = false;
  std::optional<uint64_t> slot;
  std::optional<Address> pointer;  // from which the slot is loaded
};

struct Reading {
  FunctionFacts facts;
  std::vector<UsedConstant> constants;
  std::vector<IndirectCall> indirect_calls;
  std::set<uint64_t> changed_tables;
  std::optional<std::string> problem;
  bool has_padding = false;
};

void read_step(const Image& image, const Step& step, Reading& reading) {
  const Module& module = image.module();
  const Address from = image.at(step.offset);
  const auto refer = [&](std::optional<Address> to, ReferenceKind kind) {
    if (to) reading.facts.references.push_back({from, *to, kind});
  };
  const auto global = [&] {
    return step.first < module.globals.size() ? std::optional(image.global_address(step.first)) : std::nullopt;
  };
  const auto segment = [&](uint64_t index) {
    const bool has_bytes = index < module.data.size() && !module.data[index].bytes.empty();
    return has_bytes ? std::optional(image.segment_address(module.data[index])) : std::nullopt;
  };
  switch (step.code()) {
    case Code::call:
    case Code::return_call:
      if (!image.function_address(step.first)) reading.facts.flows.push_back({from, {}, FlowKind::unresolved_call});
      return refer(image.function_address(step.first), step.is(Code::call) ? ReferenceKind::call : ReferenceKind::jump);
    case Code::ref_func:
      return refer(image.function_address(step.first), ReferenceKind::address);
    case Code::global_get:
      return refer(global(), ReferenceKind::read);
    case Code::global_set:
      return refer(global(), ReferenceKind::write);
    case Code::memory_init:
      return refer(segment(step.first), ReferenceKind::address);
    case Code::array_new_data:
    case Code::array_init_data:
      return refer(segment(step.second), ReferenceKind::address);
    case Code::call_indirect:
    case Code::return_call_indirect:
      return reading.indirect_calls.push_back({step.offset, step.first, step.second, !step.is(Code::call_indirect)});
    case Code::call_ref:
    case Code::return_call_ref:
      return reading.facts.flows.push_back({from, {}, FlowKind::unresolved_call});
    case Code::table_set:
    case Code::table_grow:
    case Code::table_fill:
    case Code::table_copy:
      return void(reading.changed_tables.insert(step.first));
    case Code::table_init:
      return void(reading.changed_tables.insert(step.second));
    default:
      return;
  }
}

Reading read_function(const Image& image, uint32_t index) {
  const Function& function = image.module().functions[index];
  const Body body = read_body(image.module(), index);
  Reading reading{{.entry = image.at(function.start), .ranges = {{image.at(function.start), image.at(function.end)}}}};
  for (const Step& step : body.steps) {
    read_step(image, step, reading);
    reading.has_padding |= step.is_padded;
  }
  auto call = reading.indirect_calls.begin();
  for (const UsedConstant& use : used_constants(image.module(), body)) {
    if (use.usage == Usage::callee) {
      call = std::ranges::find(call, reading.indirect_calls.end(), use.offset, &IndirectCall::offset);
      if (use.base == (image.module().table_base ? Base::table : Base::zero)) call->slot = use.value;
      if (use.base == Base::loaded) call->pointer = Address{use.value};
    } else if (use.is_padded || use.base != Base::zero ||
               (use.usage != Usage::arithmetic && image.is_in_memory(use.value))) {
      if (use.usage != Usage::placement) reading.constants.push_back(use);
    }
  }
  if (body.problem) {
    reading.problem = fmt::format("function {} at {}: {}", index, hex(reading.facts.entry), *body.problem);
    reading.facts.flows.push_back(
        {image.at(std::min(body.problem_offset, function.end - 1)), {}, FlowKind::undecodable});
  }
  return reading;
}

class Linker {
 public:
  Linker(const Image& image, std::span<const Reading> readings) : image_(image), module_(image.module()) {
    for (const Reading& reading : readings) {
      has_padding_ |= reading.has_padding;
      open_tables_.insert(reading.changed_tables.begin(), reading.changed_tables.end());
      for (const UsedConstant& use : reading.constants) {
        if (use.usage == Usage::read || use.usage == Usage::write) accessed_.insert(use.value);
      }
    }
    const bool has_subtypes = std::ranges::any_of(module_.types, &DefinedType::has_supertype);
    for (size_t index = 0; const Table& table : module_.tables) {
      if (table.import || table.is_exported || table.has_initializer || has_subtypes) open_tables_.insert(index);
      ++index;
    }
    for (const Element& element : module_.elements) add_element(element);
  }

  // A word of data that is called through holds a slot, and so points to the function there.
  void add_function_pointers(const Reading& reading, std::map<Address, Address>& pointers) const {
    for (const IndirectCall& call : reading.indirect_calls) {
      if (!call.pointer || image_.memory_at(call.pointer->value).empty()) continue;
      const auto found = by_slot_.find({call.table, image_.word_at(*call.pointer)});
      if (found != by_slot_.end()) pointers.emplace(*call.pointer, found->second);
    }
  }

  FunctionFacts finish(Reading reading) const {
    FunctionFacts& facts = reading.facts;
    for (const UsedConstant& use : reading.constants) {
      if (const auto reference = meaning(use)) facts.references.push_back(*reference);
    }
    for (const IndirectCall& call : reading.indirect_calls) add_candidates(call, facts);
    std::ranges::stable_sort(facts.references, {}, &Reference::from);
    std::ranges::stable_sort(facts.flows, {}, &Flow::from);
    return std::move(facts);
  }

 private:
  using InTable = std::pair<uint64_t, uint64_t>;

  void add_element(const Element& element) {
    const DefinedType* type = module_.type_of_function(element.function);
    const std::optional<Address> address = image_.function_address(element.function);
    if (!element.is_active) return;
    if (type == nullptr || !address) return void(open_tables_.insert(element.table));
    by_type_[{element.table, type->first_equal}].insert(*address);
    if (element.slot) by_slot_[{element.table, *element.slot}] = *address;
  }

  void add_candidates(const IndirectCall& call, FunctionFacts& facts) const {
    const Address from = image_.at(call.offset);
    const ReferenceKind kind = call.is_tail_call ? ReferenceKind::jump : ReferenceKind::call;
    const DefinedType* type = module_.function_type(call.type);
    const auto found = type != nullptr ? by_type_.find({call.table, type->first_equal}) : by_type_.end();
    const auto in_slot = call.slot ? by_slot_.find({call.table, *call.slot}) : by_slot_.end();
    const size_t before = facts.references.size();
    if (found != by_type_.end() && in_slot != by_slot_.end() && found->second.contains(in_slot->second)) {
      facts.references.push_back({from, in_slot->second, kind, Confidence::inferred});
    } else if (found != by_type_.end() && found->second.size() <= most_candidates) {
      for (const Address callee : found->second) facts.references.push_back({from, callee, kind, Confidence::inferred});
    }
    if (facts.references.size() == before || open_tables_.contains(call.table) || !module_.gaps.empty())
      facts.flows.push_back({from, {}, FlowKind::unresolved_call});
  }

  // With no sign from the linker.
  bool looks_like_address(uint64_t value) const {
    return looks_like_data_address(image_, value) ||
           (value >= image_.placed_data().start.value && value >= lowest_plain_address && accessed_.contains(value));
  }

  std::optional<Reference> meaning(const UsedConstant& use) const {
    const Address from = image_.at(use.offset);
    const bool is_access = use.usage == Usage::read || use.usage == Usage::write;
    const bool is_below_data = use.value < image_.placed_data().start.value || image_.placed_data().size() == 0;
    if (!is_access && (use.base == Base::table || (use.base == Base::zero && use.is_padded && is_below_data))) {
      const auto found = by_slot_.find({0, use.value});
      if (found != by_slot_.end()) return Reference{from, found->second, ReferenceKind::address, Confidence::inferred};
    }
    if (use.base != (module_.memory_base ? Base::memory : Base::zero) || !image_.is_in_memory(use.value)) return {};
    if (is_access)
      return Reference{from, {use.value}, use.usage == Usage::read ? ReferenceKind::read : ReferenceKind::write};
    if (use.base == Base::memory) return Reference{from, {use.value}, ReferenceKind::address};
    if (has_padding_ ? !use.is_padded : !looks_like_address(use.value)) return {};
    return Reference{from, {use.value}, ReferenceKind::address, Confidence::inferred};
  }

  const Image& image_;
  const Module& module_;
  bool has_padding_ = false;  // so what is not padded was not relocated
  std::unordered_set<uint64_t> accessed_;
  std::set<uint64_t> open_tables_;  // those that may hold other functions than their segments say
  std::map<InTable, std::set<Address>> by_type_;
  std::map<InTable, Address> by_slot_;
};

}  // namespace

CodeFacts analyze(const Image& image, unsigned jobs, const Progress& progress) {
  const Module& module = image.module();
  const std::span<const uint32_t> bodies = image.bodies();
  std::vector<Reading> readings(bodies.size());
  Tally tally(progress, "reading functions", bodies.size());
  parallel_for(bodies.size(), jobs, [&](size_t place) {
    readings[place] = read_function(image, bodies[place]);
    tally.add();
  });

  CodeFacts facts{.symbols = symbols_of(image)};
  const Linker linker(image, readings);
  std::map<Address, Address> function_pointers;
  for (Reading& reading : readings) {
    linker.add_function_pointers(reading, function_pointers);
    if (reading.problem) native::add_gap(facts.code_gaps, *reading.problem);
    facts.functions.push_back(linker.finish(std::move(reading)));
  }
  add_strings_and_pointers(image, facts);
  for (const auto& [from, to] : function_pointers)
    facts.pointers.push_back({from, to, ReferenceKind::pointer, Confidence::inferred});
  for (const Element& element : module.elements) {
    if (const auto function = image.function_address(element.function))
      facts.pointers.push_back({image.at(element.offset), *function, ReferenceKind::pointer});
  }
  return facts;
}

}  // namespace rea::wasm
