// Turns the parts of the frame that no pointer reaches into SSA values.

#include <algorithm>
#include <bit>

#include "native/decompile/frame/layout.h"
#include "native/decompile/ssa/renamer.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr size_t most_cells_times_blocks = 32 << 20;
constexpr int most_rounds = 3;

// Where accesses of different sizes overlap, the cells are the pieces that they share. A word that is both stored and
// loaded whole stays whole, as compilers give one slot to several variables in turn.
class Promoter {
 public:
  Promoter(const Abi& abi, Draft& draft, std::vector<FrameAccess> accesses)
      : abi_(abi), draft_(draft), graph_(draft.graph), accesses_(std::move(accesses)) {
    cut_cells();
  }

  void promote() {
    if (cells_.size() * graph_.blocks.size() > most_cells_times_blocks) {
      draft_.limitations.insert("its frame has too many parts to follow");
      return;
    }
    std::vector<const FrameAccess*> by_node(graph_.node_count());
    for (const FrameAccess& access : accesses_) by_node[access.node->id] = &access;
    const std::vector<Bitset> live = find_live(by_node);
    std::vector<Value> initial;
    initial.reserve(cells_.size());
    for (const Cell& cell : cells_) initial.push_back(initial_value(cell));
    Renamer renamer(graph_, std::move(initial), [&](const Block* block, size_t cell) { return live[block->id][cell]; });
    Replacements loaded;
    for (Block* block : graph_.blocks) {
      std::vector<Value>& state = renamer.enter(block);
      std::erase_if(block->effects, [&](Value effect) {
        const FrameAccess* access = by_node[effect->id];
        graph_.origin = effect->origin;
        if (access != nullptr) access->is_store() ? write(*access, state) : void(loaded[effect] = read(*access, state));
        return access != nullptr;
      });
    }
    renamer.finish();
    replace(graph_, loaded);
  }

 private:
  struct Cell {
    int64_t start, end;
    Width width() const { return static_cast<Width>(8 * (end - start)); }
  };

  void cut_cells() {
    const auto word = static_cast<int64_t>(abi_.word_size());
    std::map<int64_t, unsigned> whole_uses;
    for (const FrameAccess& access : accesses_) {
      if (access.end - access.start == word)
        whole_uses[access.start] |= access.is_store() ? 1 : access.is_real_load() ? 2 : 0;
    }
    std::map<int64_t, int> depth_changes;
    for (const FrameAccess& access : accesses_) {
      const auto around = whole_uses.find(access.start & -word);
      if (around != whole_uses.end() && around->second == 3 && access.end - access.start < word &&
          access.end <= around->first + word)
        continue;
      if (!access.is_store() && !access.is_real_load() && access.start < 0) continue;
      ++depth_changes[access.start];
      --depth_changes[access.end];
    }
    int depth = 0;
    int64_t start = 0;
    for (const auto& [end, change] : depth_changes) {
      while (depth != 0 && start < end) {
        const auto size =
            static_cast<int64_t>(end - start == 10 ? 10 : std::bit_floor(std::min<uint64_t>(end - start, 8)));
        cells_.push_back({start, start + size});
        start += size;
      }
      start = end;
      depth += change;
    }
  }

  auto cells_of(const FrameAccess& access) const {
    return std::views::iota(std::ranges::upper_bound(cells_, access.start, {}, &Cell::end) - cells_.begin(),
                            std::ranges::lower_bound(cells_, access.end, {}, &Cell::start) - cells_.begin());
  }

  std::vector<Bitset> find_live(const std::vector<const FrameAccess*>& by_node) const {
    std::vector<Bitset> read(graph_.blocks.size(), Bitset(cells_.size()));
    std::vector<Bitset> written = read;
    for (const Block* block : graph_.blocks) {
      for (Value effect : block->effects) {
        const FrameAccess* access = by_node[effect->id];
        if (access == nullptr) continue;
        for (const auto cell : cells_of(*access)) {
          const bool overwrites =
              access->is_store() && access->start <= cells_[cell].start && cells_[cell].end <= access->end;
          if (overwrites || !written[block->id][cell]) (overwrites ? written : read)[block->id].set(cell);
        }
      }
    }
    return solve_liveness(graph_, std::move(read), written);
  }

  // Puts in `whole`, which lies at `place`, the bytes that it shares with `part`.
  Value overlay(Value whole, Cell place, Value part, Cell from) {
    for (int64_t start = std::max(place.start, from.start), end = std::min(place.end, from.end); start < end;) {
      const auto size = static_cast<int64_t>(end - start == 10 ? 10 : std::bit_floor<uint64_t>(end - start));
      const Width width = Cell{0, size}.width();
      const auto offset_in = [&](Cell cell) {
        return 8 * graph_.place_in_memory(cell.width(), width, 8 * (start - cell.start));
      };
      whole = graph_.insert(whole, graph_.extract(part, width, offset_in(from)), offset_in(place));
      start += size;
    }
    return whole;
  }

  Value initial_value(Cell cell) {
    const auto size = static_cast<int64_t>(abi_.word_size());
    if (abi_.pushed_by_call != 0 && cell.start == -static_cast<int64_t>(abi_.pushed_by_call + abi_.home_area) &&
        cell.width() == abi_.word)
      return graph_.make(Op::entry, abi_.word, {}, return_address);
    Value value = graph_.undefined(cell.width());
    for (int64_t word = cell.start / size; cell.start >= 0 && word * size < cell.end; ++word)
      value = overlay(value, cell, graph_.make(Op::entry, abi_.word, {}, first_stack_word + word),
                      {word * size, word * size + size});
    return value;
  }

  Value read(const FrameAccess& access, const std::vector<Value>& state) {
    Value value = graph_.undefined(access.node->width);
    for (const auto cell : cells_of(access))
      value = overlay(value, {access.start, access.end}, state[cell], cells_[cell]);
    return value;
  }

  void write(const FrameAccess& access, std::vector<Value>& state) {
    for (const auto cell : cells_of(access))
      state[cell] = overlay(state[cell], cells_[cell], access.node->in[1], {access.start, access.end});
  }

  const Abi& abi_;
  Draft& draft_;
  Graph& graph_;
  std::vector<FrameAccess> accesses_;
  std::vector<Cell> cells_;
};

// A word that the function reads itself, or that a pointer reaches, is a local of its own and no argument.
void trim_meant_words(const Abi& abi, const Layout& layout, Draft& draft) {
  std::set<int64_t> read;
  for (const FrameAccess& access : layout.accesses) {
    if (access.is_real_load() && access.start < 0) read.insert(access.start);
  }
  for (Value call : draft.call_nodes()) {
    CallSite& site = draft.calls[call->immediate];
    for (size_t place = 0; place < site.locations.size(); ++place) {
      const std::optional<FrameAccess> load =
          is_on_stack(site.locations[place]) ? access_of(call->in[place + 1]) : std::nullopt;
      const bool is_pushed = abi.integer_arguments.empty();
      if (load && load->start < 0 && ((!is_pushed && read.contains(load->start)) || layout.is_in_memory(*load)))
        site.meant_stack_words = std::min<size_t>(site.meant_stack_words, site.locations[place] - first_stack_word);
    }
  }
}

// An access that lies across the edge of what stays in memory moves that edge.
void widen_to_accesses(Layout& layout) {
  std::ranges::stable_sort(layout.accesses, std::greater(), &FrameAccess::start);
  for (const FrameAccess& access : layout.accesses) {
    if (!layout.is_in_memory(access)) continue;
    std::optional<int64_t>& lowest = access.start < 0 ? layout.lowest_local : layout.lowest_argument;
    lowest = std::min(*lowest, access.start);
  }
}

}  // namespace

void promote_frame(const Subject& subject, Draft& draft) {
  Frame& frame = draft.frame;
  Layout layout;
  int64_t free_from = INT64_MIN;
  for (int round = 0; round <= most_rounds; ++round) {
    layout = find_layout(subject, draft);
    widen_to_accesses(layout);
    frame.private_words.insert(layout.private_words.begin(), layout.private_words.end());
    if (round == 0) trim_meant_words(subject.abi, layout, draft);
    const auto is_far = [](const FrameAccess& access) { return access.start >= farthest_argument; };
    if (layout.lowest_argument >= farthest_argument || std::ranges::any_of(layout.accesses, is_far))
      draft.limitations.insert("it reaches far into its caller's frame");
    if (layout.lowest_argument >= farthest_argument) layout.lowest_argument.reset();
    std::erase_if(layout.accesses, is_far);
    std::vector<FrameAccess> promoted;
    for (const FrameAccess& access : layout.accesses) {
      if (access.start >= 0 && access.is_real_load())
        frame.argument_reads[access.start] = std::max(frame.argument_reads[access.start], access.node->width);
      if (layout.is_in_memory(access)) continue;
      promoted.push_back(access);
      if (access.start < layout.lowest_local) free_from = std::max(free_from, access.end);
    }
    if (promoted.empty() || round == most_rounds) break;
    Promoter(subject.abi, draft, std::move(promoted)).promote();
    simplify_with_image(subject, draft);
  }
  if (layout.lowest_local) {
    // The bytes below the lowest address that is taken may be the rest of a buffer that is filled backwards.
    constexpr int64_t widest_gap = 4096;
    frame.start = std::clamp(free_from, *layout.lowest_local - widest_gap, *layout.lowest_local);
  }
  lay_out_arguments(subject.abi, layout, draft);
}

}  // namespace rea::native::decompile
