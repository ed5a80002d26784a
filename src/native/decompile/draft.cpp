#include "native/decompile/draft.h"

#include "native/decompile/ssa/simplify.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

class ImageFacts {
 public:
  ImageFacts(const Subject& subject, Graph& graph) : subject_(subject), image_(subject.image), graph_(graph) {}

  Value operator()(Value node) const {
    if (node->is(Op::load) || node->is(Op::store)) node->in[0] = as_address(node->in[0]);
    if (node->is(Op::load)) return loaded(node->in[0], node->width);
    if (node->is(Op::address)) return past_stub(node);
    // A variadic function is taken to be given floats, so that it saves their registers.
    const bool tests_byte =
        (node->is(Op::eq) || node->is(Op::ne)) && node->in[0]->is(Op::extract) && node->in[1]->equals(0);
    if (tests_byte && is_entry(node->in[0]->in[0], subject_.abi.float_count))
      return graph_.constant(node->is(Op::ne) ? 1 : 0, 1);
    return nullptr;
  }

 private:
  static bool is_entry(Value value, std::optional<Location> location) {
    return value->is(Op::entry) && value->immediate == location;
  }

  Value address(Address target) const { return past_stub(graph_.make(Op::address, graph_.word, {}, target.value)); }
  Value import(const Import* row) const {
    return graph_.make(Op::import, graph_.word, {}, row - image_.imports.data());
  }

  Value past_stub(Value node) const {
    if (!image_.is_executable({node->immediate})) return node;
    const Callee callee = subject_.callee_at({node->immediate});
    if (callee.import != nullptr) return import(callee.import);
    return callee.function == nullptr ? node : graph_.make(Op::address, graph_.word, {}, callee.function->entry.value);
  }

  // In a file that loads at a fixed place, a number that memory is reached by is an address.
  Value as_address(Value value) const {
    if (!subject_.has_absolute_addresses() || image_.base.value == 0) return value;
    const Offset sum = value->is_constant() ? Offset{nullptr, value->immediate} : split_offset(value);
    if (image_.section_at({sum.amount}) == nullptr) return value;
    return sum.base == nullptr ? address({sum.amount}) : graph_.apply(Op::add, sum.base, address({sum.amount}));
  }

  Value loaded(Value place, Width width) const {
    const Abi& abi = subject_.abi;
    const Offset sum = split_offset(place);
    const bool is_guard = (is_entry(sum.base, abi.thread_pointer) && sum.amount == abi.guard_offset) ||
                          (place->is(Op::import) && image_.imports[place->immediate].name == "__stack_chk_guard") ||
                          (place->is(Op::address) && is_named({place->immediate}, "__stack_chk_guard"));
    if (is_guard && width == abi.word) return graph_.make(Op::entry, width, {}, stack_guard);
    // On x86 the thread's block begins with its own address.
    if (is_entry(place, abi.thread_pointer) && abi.guard_offset && width == abi.word) return place;
    if (!place->is(Op::address)) return nullptr;
    const Address at{place->immediate};
    const Section* section = image_.section_at(at);
    if (section == nullptr) return nullptr;
    const Slot* slot = width == abi.word ? subject_.linkage.slot_at(at) : nullptr;
    if (slot != nullptr && slot->definition) return address(*slot->definition);
    if (slot != nullptr && slot->import != nullptr && section->role != SectionRole::data) return import(slot->import);
    return section->writable || slot != nullptr ? nullptr : read_only(at, width);
  }

  bool is_named(Address at, std::string_view name) const {
    const auto symbols = subject_.index.symbols_at(at);
    return !symbols.empty() && subject_.index.text(symbols.front().name) == name;
  }

  Value read_only(Address at, Width width) const {
    const Bytes bytes = image_.bytes_at(at);
    if (bytes.size() < width / 8U) return nullptr;
    if (const auto pointers = subject_.index.pointers_in({at, at + width / 8U}); !pointers.empty())
      return width == graph_.word && pointers.front().from == at ? address(pointers.front().to) : nullptr;
    const auto number = [&](size_t first, size_t count) {
      uint64_t bits = 0;
      for (size_t byte = 0; byte < count; ++byte) bits |= uint64_t{bytes[first + byte]} << 8 * byte;
      return bits;
    };
    if (width <= 64) return graph_.constant(number(0, width / 8U), width);
    return graph_.insert(graph_.constant(number(0, 8), width), graph_.constant(number(8, 2), 16), 64);
  }

  const Subject& subject_;
  const Image& image_;
  Graph& graph_;
};

// Takes from a return its last operand, which must be where the function was called from.
void check_destination(Draft& draft, Value exit) {
  Value to = exit->in.back();
  exit->in.pop_back();
  const bool is_caller =
      to->is(Op::entry) ? to->immediate == return_address : to->is(Op::unspecified) || to->block != nullptr;
  if (!is_caller) draft.limitations.insert("the return at " + hex(exit->origin) + " does not go to the caller");
}

}  // namespace

Callee Draft::callee_of(const Subject& subject, Value call) const {
  Value target = call->in[0];
  if (target->is(Op::import)) return {.import = &subject.image.imports[target->immediate]};
  return target->is(Op::address) ? subject.callee_at({target->immediate}) : Callee();
}

std::vector<Value> Draft::call_nodes() const {
  std::vector<Value> nodes;
  for (const Block* block : graph.blocks) {
    std::ranges::copy_if(block->effects, std::back_inserter(nodes), [](Value effect) { return effect->is(Op::call); });
  }
  return nodes;
}

std::vector<Value> Draft::return_nodes() const {
  std::vector<Value> nodes;
  for (const Block* block : graph.blocks) {
    if (block->exit->is(Op::ret)) nodes.push_back(block->exit);
  }
  return nodes;
}

void simplify_with_image(const Subject& subject, Graph& graph) { simplify(graph, ImageFacts(subject, graph)); }

std::unique_ptr<Draft> make_draft(const Subject& subject, const Outlines& outlines, FunctionRow function,
                                  const KnownSignatures& known) {
  auto draft = std::make_unique<Draft>(subject, function);
  translate(subject, outlines, *draft);
  simplify_with_image(subject, draft->graph);
  add_stack_arguments(subject, *draft, known);
  promote_frame(subject, *draft);
  for (Value exit : draft->return_nodes()) check_destination(*draft, exit);
  return draft;
}

}  // namespace rea::native::decompile
