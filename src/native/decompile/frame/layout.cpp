#include "native/decompile/frame/layout.h"

#include <algorithm>

#include "native/decompile/ssa/pairs.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

class LayoutFinder {
 public:
  LayoutFinder(const Subject& subject, const Draft& draft) : subject_(subject), abi_(subject.abi), draft_(draft) {}

  Layout find() && {
    const std::vector<Value> nodes = live_nodes(draft_.graph);
    for (Value node : nodes) {
      if (const auto access = access_of(node)) layout_.accesses.push_back(*access);
    }
    find_private_words();
    if (abi_.adjoins_arguments) layout_.locals_end = -static_cast<int64_t>(abi_.home_area);
    for (Value node : nodes) {
      for (size_t place = access_of(node) ? 1 : 0; place < node->in.size(); ++place) {
        if (node->in[place]->is(Op::frame)) note_escape(node, node->in[place]->signed_immediate());
      }
    }
    if (abi_.adjoins_arguments) join_argument_areas();
    if (layout_.lowest_argument) include_unnamed_arguments();
    if (is_walked_ && layout_.lowest_local) include_unread_stores();
    if (draft_.frame.is_resumed) {
      for (const FrameAccess& access : layout_.accesses) {
        if (access.is_real_load() && access.start < 0 && !layout_.private_words.contains(access.start))
          lower_to(access.start);
      }
    }
    return std::move(layout_);
  }

 private:
  void find_private_words() {
    if (abi_.pushed_by_call != 0)
      layout_.private_words.insert(-static_cast<int64_t>(abi_.pushed_by_call + abi_.home_area));
    bool seeks_arguments = draft_.frame.is_realigned && abi_.integer_arguments.empty();
    for (const FrameAccess& access : layout_.accesses) {
      if (!access.is_store()) continue;
      Value value = access.node->in[1];
      const bool is_got = value->is(Op::address) && Address{value->immediate} == subject_.image.got;
      // A frame that is realigned keeps a pointer to its arguments.
      const bool is_arguments = seeks_arguments && value->is(Op::frame) && value->immediate == 0;
      seeks_arguments = seeks_arguments && !is_arguments;
      if (is_got || is_arguments || is_private_store(abi_, access.node)) layout_.private_words.insert(access.start);
    }
  }

  void note_escape(Value user, int64_t offset) {
    if (const auto store = access_of(user); store && layout_.private_words.contains(store->start)) return;
    // The end of an array at the top of the frame is also where the arguments begin.
    const bool is_only_a_bound = ir::info(user->op).shape == ir::Shape::compare || user->is(Op::sub) ||
                                 (user->is(Op::call) && abi_.pushed_by_call == 0);
    if (offset == 0 && is_only_a_bound && !saves_last_register()) return;
    if (offset >= -static_cast<int64_t>(abi_.home_area) && offset < 0) reaches_home_ = true;
    std::optional<int64_t>& lowest = offset < 0 ? layout_.lowest_local : layout_.lowest_argument;
    lowest = std::min(lowest.value_or(offset), offset);
    is_walked_ |= user->block == nullptr || user->is(Op::phi);
  }

  // Just below the arguments on the stack.
  bool saves_last_register() const {
    return abi_.adjoins_arguments && std::ranges::any_of(layout_.accesses, [&](const FrameAccess& access) {
             Value value = access.is_store() && access.end == 0 ? access.node->in[1] : nullptr;
             return value != nullptr && value->is(Op::entry) && value->immediate == abi_.integer_arguments.back();
           });
  }

  // A pointer among the registers that were saved may run on into the arguments on the stack.
  void join_argument_areas() {
    if (reaches_home_ || layout_.lowest_argument) layout_.locals_end = 0;
    if (layout_.lowest_local && layout_.locals_end == 0 && saves_last_register()) layout_.lowest_argument = 0;
  }

  void lower_to(int64_t offset) { layout_.lowest_local = std::min(layout_.lowest_local.value_or(offset), offset); }

  // A va_list may start beyond the first unnamed word, and may point to the end of the registers that were saved.
  void include_unnamed_arguments() {
    int64_t named_end = 0;
    std::set<int64_t> read;
    for (const FrameAccess& access : layout_.accesses) {
      if (access.is_real_load()) read.insert(access.start);
      if (access.is_real_load() && access.end <= *layout_.lowest_argument) named_end = std::max(named_end, access.end);
    }
    for (const auto& [offset, width] : draft_.frame.argument_reads) {
      if (offset + width / 8 <= *layout_.lowest_argument) named_end = std::max(named_end, offset + width / 8);
    }
    const auto size = static_cast<int64_t>(abi_.word_size());
    if (is_walked_) layout_.lowest_argument = std::min(*layout_.lowest_argument, (named_end + size - 1) / size * size);
    if (is_walked_ && layout_.lowest_argument == 0 && abi_.pushed_by_call == 0) lower_to(-1);
    for (const FrameAccess& access : layout_.accesses) {
      Value value = access.is_store() ? access.node->in[1] : nullptr;
      const bool saves_argument = value != nullptr && value->is(Op::entry) && !is_on_stack(value->immediate) &&
                                  abi_.is_standard_argument(value->immediate);
      if (saves_argument && access.start < 0 && !read.contains(access.start)) lower_to(access.start);
    }
  }

  // A pointer may also be moved down. What is stored there and never loaded must be read through one.
  void include_unread_stores() {
    std::set<int64_t> read;
    for (const FrameAccess& access : layout_.accesses) {
      const bool reads = access.is_real_load() || (!access.is_store() && abi_.integer_arguments.empty());
      for (int64_t byte = access.start; reads && byte < access.end; ++byte) read.insert(byte);
    }
    for (const FrameAccess& access : layout_.accesses) {
      if (access.is_store() && !read.contains(access.start) && !layout_.private_words.contains(access.start) &&
          !access.node->in[1]->is(Op::entry))
        lower_to(access.start);
    }
  }

  const Subject& subject_;
  const Abi& abi_;
  const Draft& draft_;
  Layout layout_;
  bool is_walked_ = false;
  bool reaches_home_ = false;
};

}  // namespace

bool Layout::is_in_memory(const FrameAccess& access) const {
  if (access.start >= 0) return lowest_argument && access.end > *lowest_argument;
  return lowest_local && access.end > *lowest_local && access.start < locals_end &&
         !private_words.contains(access.start);
}

std::optional<FrameAccess> access_of(Value node) {
  if ((!node->is(Op::load) && !node->is(Op::store)) || !node->in[0]->is(Op::frame)) return std::nullopt;
  const int64_t start = node->in[0]->signed_immediate();
  return FrameAccess{node, start, start + (node->is(Op::load) ? node : node->in[1])->width / 8};
}

bool is_private_store(const Abi& abi, Value store) {
  Value value = store->in[1];
  if (value->is(Op::bit_xor)) value = value->in[0];
  if (const std::optional<Halves> halves = halves_of(value); halves && halves->high->is(Op::entry)) value = halves->low;
  if (!value->is(Op::entry) || is_on_stack(value->immediate) || value->immediate == abi.thread_pointer) return false;
  return value->immediate >= return_address || abi.preserved[value->immediate];
}

Layout find_layout(const Subject& subject, const Draft& draft) { return LayoutFinder(subject, draft).find(); }

}  // namespace rea::native::decompile
