// What the file says of fixed addresses: constants, and slots that the loader fills.

#include <algorithm>

#include "native/decompile/calls/go_convention.h"
#include "native/decompile/calls/stack_cookie.h"
#include "native/decompile/draft.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

class ImageFacts {
 public:
  ImageFacts(const Subject& subject, Draft& draft)
      : subject_(subject),
        image_(subject.image),
        graph_(draft.graph),
        write_barrier_flag_(write_barrier_flag(subject, draft.function)) {
    if (!subject.abi.builds_addresses || !subject.has_absolute_addresses()) return;
    for (const CodeIndex::Edge& edge : subject.index.edges(*draft.function)) {
      if (image_.section_at(edge.to) != nullptr || image_.section_at(edge.to - 1) != nullptr)
        referenced_.push_back(edge.to);
    }
    // Nothing is at the end of the data for a reference to lead to.
    if (!image_.sections.empty() && image_.sections.back().writable)
      referenced_.push_back(image_.sections.back().range.end);
    std::ranges::sort(referenced_);
  }

  Value operator()(Value node) const {
    if (node->is(Op::load) || node->is(Op::store)) node->in[0] = as_address(node->in[0]);
    if (node->is(Op::load)) return loaded(node->in[0], node->width);
    if (node->is(Op::bit_xor) &&
        (is_salted_cookie(node->in[0], node->in[1]) || is_salted_cookie(node->in[1], node->in[0])))
      return graph_.make(Op::entry, node->width, {}, stack_guard);
    // A goroutine's stack is taken to be large enough, as growing it changes nothing else.
    if ((node->is(Op::ule) || node->is(Op::ult)) &&
        std::ranges::any_of(node->in, [&](Value side) { return is_stack_limit(side); }))
      return graph_.constant(is_stack_limit(node->in[0]) ? 1 : 0, 1);
    if (node->is(Op::address)) return past_stub(node);
    if (node->is_constant())
      return node->width == graph_.word && is_referenced({node->immediate}) ? address({node->immediate}) : nullptr;
    if (subject_.abi.own_address && is_less_page(node))
      return graph_.apply(Op::sub, node->in[0]->in[0], graph_.with(Op::add, node->in[0]->in[1], -node->number()));
    if (subject_.abi.has_delay_slots && node->is_by_constant(Op::bit_and))
      return within_word(node->in[0], node->number());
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

  bool is_stack_limit(Value value) const {
    constexpr uint64_t offset_in_goroutine = 16;
    return value->is(Op::load) && value->in[0]->is_by_constant(Op::add) &&
           value->in[0]->number() == offset_in_goroutine && value->in[0]->in[0]->is(Op::entry) &&
           is_entry(value->in[0]->in[0], goroutine_register(subject_.abi));
  }

  // Mixed with the frame's address, which would otherwise seem to escape.
  bool is_salted_cookie(Value cookie, Value salt) const {
    return salt->is(Op::frame) && cookie->is(Op::load) && cookie->in[0]->is(Op::address) &&
           is_stack_cookie(subject_, {cookie->in[0]->immediate});
  }

  // Half of an unaligned access asks where its address lies in a word, which no loader changes.
  Value within_word(Value value, uint64_t mask) const {
    constexpr uint64_t low_bits = 3;
    Value place = value->is(Op::bit_not) ? value->in[0] : value;
    if (!place->is_symbol()) return nullptr;
    if (mask == low_bits)
      return graph_.constant((place == value ? place->immediate : ~place->immediate) & mask, value->width);
    const bool rounds = place == value && mask == (ones(value->width) & ~low_bits);
    return rounds ? graph_.make(place->op, place->width, {}, place->immediate & mask) : nullptr;
  }

  // x - page - offset, which came apart before the page was known.
  static bool is_less_page(Value node) {
    constexpr uint64_t page_size = 0x10000;
    Value page = node->is_by_constant(Op::add) && node->in[0]->is(Op::sub) ? node->in[0]->in[1] : nullptr;
    return page != nullptr && page->is(Op::address) && page->immediate % page_size == 0;
  }

  // A small number is seldom meant as an address, even where the file starts at zero.
  bool is_referenced(Address number) const {
    constexpr uint64_t least = 0x100;
    return !referenced_.empty() && number.value >= least &&
           std::ranges::binary_search(referenced_,
                                      subject_.index.destination(without_thumb_bit(subject_.index, number)));
  }

  Value address(Address target) const { return past_stub(graph_.make(Op::address, graph_.word, {}, target.value)); }
  Value import(const Import* row) const {
    return graph_.make(Op::import, graph_.word, {}, row - image_.imports.data());
  }

  Value past_stub(Value node) const {
    if (!image_.is_executable({node->immediate})) return node;
    const Callee callee = subject_.callee_at(without_thumb_bit(subject_.index, {node->immediate}));
    if (callee.import != nullptr) return import(callee.import);
    return callee.function == nullptr ? node : graph_.make(Op::address, graph_.word, {}, callee.function->entry.value);
  }

  // In a file that loads at a fixed place, a number that memory is reached by is an address.
  Value as_address(Value value) const {
    if (!subject_.has_absolute_addresses() || image_.base.value == 0) return value;
    const Offset sum = value->is_constant() ? Offset{nullptr, value->immediate} : split_offset(value);
    if (image_.section_at({sum.amount}) == nullptr) return value;
    if (sum.base == nullptr) return address({sum.amount});
    return is_entry(sum.base, subject_.abi.stack_pointer) ? value
                                                          : graph_.apply(Op::add, sum.base, address({sum.amount}));
  }

  Value loaded(Value place, Width width) const {
    const Abi& abi = subject_.abi;
    const Offset sum = split_offset(place);
    const bool is_guard = (is_entry(sum.base, abi.thread_pointer) && sum.amount == abi.guard_offset) ||
                          (place->is(Op::import) && image_.imports[place->immediate].name == "__stack_chk_guard") ||
                          (place->is(Op::address) && is_named({place->immediate}, "__stack_chk_guard") &&
                           subject_.linkage.slot_at({place->immediate}) == nullptr);
    if (is_guard && width == abi.word) return graph_.make(Op::entry, width, {}, stack_guard);
    // On x86 the thread's block begins with its own address.
    if (is_entry(place, abi.thread_pointer) && abi.guard_offset && width == abi.word) return place;
    if (!place->is(Op::address)) return nullptr;
    const Address at{place->immediate};
    if (at == write_barrier_flag_) return graph_.constant(0, width);
    const Section* section = image_.section_at(at);
    if (section == nullptr) return nullptr;
    const Slot* slot = width == abi.word ? subject_.linkage.slot_at(at) : nullptr;
    if (slot != nullptr && slot->definition) return address(*slot->definition);
    if (slot != nullptr && slot->import != nullptr && section->role != SectionRole::data) return import(slot->import);
    // MIPS reaches a file's own data from the start of a page, which may lie in no section.
    const bool is_page = abi.own_address && section->role == SectionRole::slots && slot == nullptr &&
                         width == abi.word && std::ranges::count(image_.thread_slots, at, &ThreadSlot::slot) == 0;
    if (const auto page = is_page ? image_.pointer_at(at) : std::nullopt)
      return graph_.make(Op::address, width, {}, page->value);
    return (section->writable && !is_literal(*section, at)) || slot != nullptr ? nullptr : read_only(at, width);
  }

  // A pool of them lies among ARM's code, even where that could be written.
  bool is_literal(const Section& section, Address at) const {
    constexpr size_t most_looked_at = 64;
    const auto reads = [](const CodeIndex::Edge& edge) {
      return edge.kind == ReferenceKind::read && std::max(edge.from, edge.to) - std::min(edge.from, edge.to) < 4200;
    };
    if (image_.architecture != Architecture::arm || !section.executable) return false;
    const auto edges = subject_.index.edges_into({at, at + 1}, most_looked_at);
    return !edges.empty() && std::ranges::all_of(edges, reads);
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
    ByteReader reader = image_.read_at(at, "constant");
    Value first = graph_.constant(reader.word(std::min(width / 8U, 8U)), width);
    return width <= 64 ? first : graph_.insert(first, graph_.constant(reader.u16(), 16), 64);
  }

  const Subject& subject_;
  const Image& image_;
  Graph& graph_;
  std::optional<Address> write_barrier_flag_;  // taken to be off: the collector changes no result
  std::vector<Address> referenced_;            // by the function, where addresses are built from numbers
};

}  // namespace

Substitute image_facts(const Subject& subject, Draft& draft) { return ImageFacts(subject, draft); }

void simplify_with_image(const Subject& subject, Draft& draft) { simplify(draft.graph, ImageFacts(subject, draft)); }

void mark_device_accesses(const Subject& subject, Draft& draft) {
  const auto is_device = [&](Value address) {
    constexpr uint64_t lowest_on_arm = 0x4000'0000;  // below it are the Cortex-M's flash and RAM
    const bool may_be = subject.image.architecture == Architecture::arm ? address->immediate >= lowest_on_arm
                                                                        : subject.image.format == Format::elf;
    return address->is_constant() && may_be && subject.image.section_at({address->immediate}) == nullptr;
  };
  for (const Block* block : draft.graph.blocks) {
    for (Value effect : block->effects) {
      if (effect->is_volatile() || effect->is(Op::store))
        effect->immediate = is_device(effect->in[0]) ? volatile_access : 0;
    }
  }
}

}  // namespace rea::native::decompile
