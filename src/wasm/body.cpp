#include "wasm/body.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/error.h"

namespace rea::wasm {
namespace {

// The size is the one that engines refuse.
constexpr uint32_t largest_body = 7'654'321, tallest_stack = 1 << 16;

class BodyReader {
 public:
  BodyReader(const Module& module, uint32_t function)
      : module_(module),
        function_(function),
        reader_(module.reader(module.functions[function].start, module.functions[function].end, "its body")),
        offset_(reader_.offset()) {}

  Body read() && {
    try {
      if (reader_.remaining() > largest_body) reader_.fail(fmt::format("it has more than {} bytes", largest_body));
      read_locals();
      body_.steps.reserve(reader_.remaining() / 2);
      const DefinedType& type = known(module_.type_of_function(function_));
      body_.blocks.push_back({.start = offset_, .results = static_cast<uint32_t>(type.results.size())});
      local_count_ += type.parameters.size();
      while (!open_.empty()) {
        offset_ = reader_.offset();
        add({read_instruction(reader_)});
      }
      if (!reader_.at_end()) complain("there are bytes after its end");
    } catch (const Error& error) {
      if (!body_.problem) std::tie(body_.problem, body_.problem_offset) = std::pair(error.message(), offset_);
    }
    return std::move(body_);
  }

 private:
  void complain(std::string_view problem) {
    if (body_.problem) return;
    body_.problem = fmt::format("its body at offset {}: {}", hex(offset_), problem);
    body_.problem_offset = offset_;
  }

  const DefinedType& known(const DefinedType* type) {
    static const DefinedType none;
    if (type == nullptr) complain("it needs a function, a tag or a type that the module does not declare");
    return type != nullptr ? *type : none;
  }

  void read_locals() {
    for (uint32_t left = read_count(reader_); left > 0; --left) {
      local_count_ += read_index(reader_);
      body_.locals.push_back({local_count_, read_value_type(reader_)});
    }
  }

  void add(Step step) {
    step.pops = step.opcode->pops;
    step.pushes = step.opcode->result != 0 ? 1 : 0;
    step.is_dead = is_dead_;
    for (Label& label : step.labels) {
      if (label.depth >= open_.size()) reader_.seek(offset_).fail(fmt::format("there is no label {}", label.depth));
      label.block = open_[open_.size() - 1 - label.depth];
      if (label.tag) known(module_.type_of_tag(*label.tag));
    }
    add_operands(step);
    take(step);
    if (step.opens_block()) open(step);
    if (step.divides_block() || step.closes_block()) end_arm(step);
    is_dead_ = is_dead_ || !step.falls_through();
    if (height_ > tallest_stack) reader_.fail(fmt::format("its stack is more than {} values high", tallest_stack));
    body_.steps.push_back(std::move(step));
  }

  // Those that its immediates decide.
  void add_operands(Step& step) {
    const auto call = [&](const DefinedType* callee) {
      step.pops += known(callee).parameters.size();
      step.pushes = known(callee).results.size();
    };
    switch (step.code()) {
      case Code::call:
      case Code::return_call:
        return call(module_.type_of_function(step.first));
      case Code::call_indirect:
      case Code::return_call_indirect:
      case Code::call_ref:
      case Code::return_call_ref:
        return call(module_.function_type(step.first));
      case Code::throw_:
        return call(module_.type_of_tag(step.first));
      case Code::return_:
        step.pops = body_.blocks.front().results;
        return;
      case Code::array_new_fixed:
        step.pops = step.second;
        return;
      case Code::struct_new:
        step.pops = known(step.first < module_.types.size() ? &module_.types[step.first] : nullptr).parameters.size();
        return;
      case Code::local_get:
      case Code::local_set:
      case Code::local_tee:
        if (step.first >= local_count_) complain(fmt::format("there is no local {}", step.first));
        return;
      case Code::global_get:
      case Code::global_set:
        if (step.first >= module_.globals.size()) complain(fmt::format("there is no global {}", step.first));
        return;
      case Code::ref_func:
        known(module_.type_of_function(step.first));
        return;
      default:
        return;
    }
  }

  // Complains unless the innermost block has this many values.
  bool has_values(uint64_t count) {
    const bool has_them = count <= height_ - body_.blocks[open_.back()].height;
    if (!has_them) complain("the stack has too few values");
    return has_them;
  }

  void take(Step& step) {
    if (is_dead_ || !has_values(step.pops)) {
      step.pops = step.pushes = 0;
      step.base = height_;
      return;
    }
    // What is tested goes along only where it is a reference that is not known to be null.
    const bool hands_on_top = step.is(Code::br_on_non_null) || step.opcode->immediate == Immediate::cast_branch;
    for (const Label& label : step.labels) {
      if (!step.opens_block()) has_values(body_.blocks[label.block].arity() + (hands_on_top ? 0 : step.pops));
    }
    step.base = height_ - step.pops;
    height_ = step.base + step.pushes;
  }

  void open(Step& step) {
    Block block{.code = step.code(), .start = step.offset, .height = height_, .is_dead = is_dead_};
    block.results = step.types.size();
    if (step.has_type_index) {
      const DefinedType& type = known(module_.function_type(step.first));
      block.results = type.results.size();
      if (!is_dead_ && has_values(type.parameters.size())) block.parameters = type.parameters.size();
    }
    block.height -= block.parameters;
    step.block = body_.blocks.size();
    open_.push_back(step.block);
    body_.blocks.push_back(block);
  }

  void end_arm(Step& step) {
    step.block = open_.back();
    Block& block = body_.blocks[step.block];
    const bool fits = step.is(Code::else_) ? block.code == Code::if_ && block.first_arm_end == 0
                                           : step.is(Code::end) || block.code == Code::try_;
    if (!fits) reader_.seek(offset_).fail(step.opcode->name + " is in no block that may have one");
    if (!is_dead_ && height_ != block.height + block.results) complain("a block leaves the wrong number of values");
    if (block.first_arm_end == 0) block.first_arm_end = step.offset;
    if (step.closes_block()) {
      block.end = step.offset;
      open_.pop_back();
    }
    step.base = block.height;
    step.pushes = step.closes_block()     ? block.results
                  : step.is(Code::else_)  ? block.parameters
                  : step.is(Code::catch_) ? known(module_.type_of_tag(step.first)).parameters.size()
                                          : 0;
    is_dead_ = block.is_dead;
    if (is_dead_) step.pushes = 0;
    height_ = step.base + step.pushes;
  }

  const Module& module_;
  uint32_t function_;
  ByteReader reader_;
  uint32_t offset_;  // of the instruction in hand
  Body body_;
  std::vector<uint32_t> open_{0};
  uint64_t local_count_ = 0;
  uint32_t height_ = 0;
  bool is_dead_ = false;
};

}  // namespace

bool Step::falls_through() const {
  switch (code()) {
    case Code::unreachable:
    case Code::throw_:
    case Code::rethrow:
    case Code::throw_ref:
    case Code::br:
    case Code::br_table:
    case Code::return_:
    case Code::return_call:
    case Code::return_call_indirect:
    case Code::return_call_ref:
      return false;
    default:
      return true;
  }
}

Body read_body(const Module& module, uint32_t function) { return BodyReader(module, function).read(); }

}  // namespace rea::wasm
