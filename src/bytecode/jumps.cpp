// Turns gotos into nothing, `else`, `break` and `continue` wherever they mean the same.

#include <unordered_map>
#include <utility>

#include "bytecode/conversions.h"
#include "bytecode/tree.h"

namespace rea::bytecode {
namespace {

constexpr int most_rounds = 4;
constexpr size_t deepest_else = 40;
constexpr size_t statements_searched = 256;

bool runs_on(const Statement& statement);

bool runs_on(const List& list) { return list.empty() || runs_on(list.back()); }

bool runs_on(const Statement& statement) {
  if (statement.is(Form::if_else)) return runs_on(statement.body) || runs_on(statement.otherwise);
  if (statement.is(Form::attempt)) {
    return runs_on(statement.body) || std::ranges::any_of(statement.otherwise, [](const Statement& clause) {
             return clause.variable != nowhere && runs_on(clause.body);
           });
  }
  return !statement.is(Form::leave) && !statement.is(Form::raise) && !statement.is(Form::trap) &&
         !statement.is(Form::go_to);
}

class Jumps {
 public:
  Jumps(Statement& method, Style style) : method_(method), style_(style) {}

  void run() {
    for (int round = 0; round < most_rounds; ++round) {
      has_changed_ = false;
      join_labels(method_.body, nowhere);
      count_jumps();
      drop_dead(method_.body);
      join_labels(method_.body, nowhere);
      shorten(method_.body, nowhere, {});
      if (!has_changed_) break;
    }
    name_jumps(method_.body, nowhere, nowhere);
    count_jumps();
    drop_labels(method_.body);
    if (style_ == Style::java && !jumps_.empty()) make_labelled_blocks(method_.body);
  }

 private:
  struct Around {
    uint32_t on_break = nowhere, on_continue = nowhere;
    size_t depth = 0;
  };

  struct Loop {
    Statement* statement;
    uint32_t on_break, on_continue;
  };

  // Labels of one place in the flow are one set.
  uint32_t place_of(uint32_t label) {
    uint32_t root = label;
    for (auto found = same_.find(root); found != same_.end(); found = same_.find(root)) root = found->second;
    while (label != root) label = std::exchange(same_[label], root);
    return root;
  }

  // The place at which the rest of a list starts, if it has a label.
  uint32_t place_at(const List& list, size_t index, uint32_t next) {
    if (index == list.size()) return place_of(next);
    return list[index].is(Form::label) || list[index].is(Form::go_to) ? place_of(list[index].label) : nowhere;
  }

  // Visits the lists inside a statement, with the place to which each runs on.
  template <typename Visit>
  static void each_list(Statement& statement, uint32_t next, const Visit& visit) {
    if (statement.is(Form::attempt)) {
      visit(statement.body, next);
      for (Statement& clause : statement.otherwise) {
        visit(clause.body, clause.variable == nowhere ? nowhere : next);
        visit(clause.otherwise, nowhere);
      }
    } else if (statement.is(Form::if_else)) {
      visit(statement.body, next);
      visit(statement.otherwise, next);
    } else {
      visit(statement.body, nowhere);
    }
  }

  void join_labels(List& list, uint32_t next) {
    for (size_t index = list.size(); index-- > 0;) {
      const uint32_t after = place_at(list, index + 1, next);
      if (!list[index].is(Form::label)) {
        each_list(list[index], after, [&](List& inner, uint32_t place) { join_labels(inner, place); });
      } else if (const uint32_t own = place_of(list[index].label); after != nowhere && own != after) {
        same_[own] = after;
      }
    }
  }

  void count_jumps() {
    jumps_.clear();
    walk(method_, [&](Statement& statement) {
      if (statement.is(Form::go_to)) ++jumps_[statement.label = place_of(statement.label)];
    });
  }

  bool is_jumped_to(const Statement& label) const { return jumps_.contains(label.label); }

  // Only jumps and their labels are ever dead. Of each set of labels, the one that stands for it stays.
  void drop_dead(List& list) {
    bool is_reached = true;
    List kept;
    for (Statement& statement : list) {
      drop_dead(statement.body);
      drop_dead(statement.otherwise);
      if (statement.is(Form::label) && place_of(statement.label) != statement.label) continue;
      if (statement.is(Form::go_to) && !is_reached) continue;
      if (!statement.is(Form::label) || is_jumped_to(statement)) is_reached = runs_on(statement);
      kept.push_back(std::move(statement));
    }
    list = std::move(kept);
  }

  static uint32_t last_label(const Statement& loop) {
    return !loop.body.empty() && loop.body.back().is(Form::label) ? loop.body.back().label : nowhere;
  }

  // `if (c) { A; goto L; } B; L:` is `if (c) A else B`.
  void make_else(List& list, size_t index, uint32_t next, const Around& around) {
    Statement& branch = list[index];
    if (!branch.is(Form::if_else) || !branch.otherwise.empty() || around.depth > deepest_else) return;
    const uint32_t target = final_jump(branch.body);
    if (target == nowhere || target == around.on_break || target == around.on_continue) return;
    size_t end = index + 1;
    for (; place_at(list, end, next) != target; ++end) {
      if (end == list.size() || end - index > statements_searched || list[end].is(Form::case_label)) return;
    }
    const auto first = list.begin() + static_cast<ptrdiff_t>(index) + 1,
               last = list.begin() + static_cast<ptrdiff_t>(end);
    branch.otherwise.assign(std::make_move_iterator(first), std::make_move_iterator(last));
    list.erase(first, last);
  }

  // `try { A; goto L; } catch { B; goto L; }` is `try { A } catch { B } goto L;`.
  void share_final_jump(List& list, size_t index, uint32_t next) {
    const Statement& attempt = list[index];
    if (!attempt.is(Form::attempt) || runs_on(attempt) || place_at(list, index + 1, next) != nowhere) return;
    const uint32_t target = final_jump(attempt.body);
    if (target != nowhere)
      list.insert(list.begin() + static_cast<ptrdiff_t>(index) + 1, {.form = Form::go_to, .label = target});
  }

  // Where a list that cannot run on jumps at its end.
  uint32_t final_jump(const List& list) {
    if (runs_on(list)) return nowhere;
    const Statement& last = list.back();
    if (last.is(Form::go_to)) return place_of(last.label);
    const uint32_t first = last.is(Form::if_else) || last.is(Form::attempt) ? final_jump(last.body) : nowhere;
    return first == nowhere && last.is(Form::if_else) ? final_jump(last.otherwise) : first;
  }

  void shorten(List& list, uint32_t next, Around around) {
    ++around.depth;
    for (size_t index = 0; index < list.size(); ++index) {
      make_else(list, index, next, around);
      share_final_jump(list, index, next);
      Statement& statement = list[index];
      const uint32_t after = place_at(list, index + 1, next);
      Around inner = around;
      if (statement.is_loop() || statement.is(Form::switch_on)) inner.on_break = after;
      if (statement.is_loop()) inner.on_continue = place_of(last_label(statement));
      each_list(statement, after, [&](List& part, uint32_t place) { shorten(part, place, inner); });
      if (statement.is(Form::go_to) && place_of(statement.label) == after) {
        list.erase(list.begin() + static_cast<ptrdiff_t>(index--));
        has_changed_ = true;
      }
    }
  }

  void name_for_outer_loop(Statement& jump, uint32_t target) {
    for (const Loop& loop : loops_ | std::views::reverse) {
      if (target != loop.on_break && target != loop.on_continue) continue;
      if (loop.statement->label == nowhere) loop.statement->label = next_loop_label_--;
      jump = {.form = target == loop.on_break ? Form::break_out : Form::continue_loop, .label = loop.statement->label};
      return;
    }
  }

  void name_jumps(List& list, uint32_t next, uint32_t on_break) {
    for (size_t index = 0; index < list.size(); ++index) {
      Statement& statement = list[index];
      if (statement.is(Form::go_to)) {
        const uint32_t target = place_of(statement.label);
        if (target == on_break) {
          statement = {Form::break_out};
        } else if (!loops_.empty() && target == loops_.back().on_continue) {
          statement = {Form::continue_loop};
        } else if (style_ == Style::java) {
          name_for_outer_loop(statement, target);
        }
        continue;
      }
      const uint32_t after = place_at(list, index + 1, next);
      const uint32_t inner = statement.is_loop() || statement.is(Form::switch_on) ? after : on_break;
      if (statement.is_loop()) loops_.push_back({&statement, after, place_of(last_label(statement))});
      each_list(statement, after, [&](List& part, uint32_t place) { name_jumps(part, place, inner); });
      if (statement.is_loop()) loops_.pop_back();
    }
  }

  void drop_labels(List& list) {
    std::erase_if(list,
                  [&](const Statement& statement) { return statement.is(Form::label) && !is_jumped_to(statement); });
    for (Statement& statement : list) {
      drop_labels(statement.body);
      drop_labels(statement.otherwise);
      if (!statement.is(Form::if_else) || !statement.body.empty() || statement.otherwise.empty()) continue;
      statement.value = negated(std::move(*statement.value));
      std::swap(statement.body, statement.otherwise);
    }
  }

  // Java has no `goto`, but can break out of a block that ends where the label is.
  void make_labelled_blocks(List& list) {
    List done;
    for (Statement& statement : list) {
      make_labelled_blocks(statement.body);
      make_labelled_blocks(statement.otherwise);
      if (!statement.is(Form::label) || !end_block(done, statement.label)) done.push_back(std::move(statement));
    }
    list = std::move(done);
  }

  bool end_block(List& list, uint32_t label) {
    std::vector<Statement*> jumps;
    auto first = list.end();
    while (jumps.size() < jumps_.at(label)) {
      if (first == list.begin() || (--first)->is(Form::label) || first->is(Form::case_label)) return false;
      walk(*first, [&](Statement& inner) {
        --effort_;
        if (inner.is(Form::go_to) && inner.label == label) jumps.push_back(&inner);
      });
      if (effort_ < 0) return false;
    }
    if (++blocks_ > deepest_else) return false;
    for (Statement* jump : jumps) jump->form = Form::break_out;
    Statement block{.form = Form::block, .label = label};
    block.body.assign(std::make_move_iterator(first), std::make_move_iterator(list.end()));
    list.erase(first, list.end());
    list.push_back(std::move(block));
    return true;
  }

  int64_t effort_ = 1'000'000;
  size_t blocks_ = 0;
  uint32_t next_loop_label_ = nowhere - 1;
  Statement& method_;
  Style style_;
  std::unordered_map<uint32_t, uint32_t> same_, jumps_;
  std::vector<Loop> loops_;
  bool has_changed_ = false;
};

}  // namespace

void simplify_jumps(Statement& method, Style style) { Jumps(method, style).run(); }

}  // namespace rea::bytecode
