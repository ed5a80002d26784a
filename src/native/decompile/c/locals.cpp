#include "native/decompile/c/locals.h"

#include <algorithm>
#include <map>

#include "native/decompile/c/algebra.h"

namespace rea::native::c {
namespace {

// Positions count statements in the order of the text, from one.
class Survey {
 public:
  Survey(std::span<const Variable> variables, std::span<const Statement> body)
      : variables_(variables), uses_(variables.size()) {
    visit_scope(body);
  }

  Declarations declarations() const {
    Declarations result;
    for (size_t number = 0; number < uses_.size(); ++number) {
      const Uses& uses = uses_[number];
      result.is_used.push_back(uses.last != 0);
      if (uses.last == 0 || variables_[number].storage == Storage::parameter) continue;
      if (can_declare_at_first(uses) && variables_[number].storage == Storage::local) {
        result.assignments.insert(uses.assignment);
      } else {
        result.at_top.push_back(number);
      }
    }
    return result;
  }

 private:
  struct Uses {
    size_t first = 0, last = 0;
    const Statement* assignment = nullptr;  // if the first use is one that reads no earlier value
    size_t scope = 0;
  };
  // Where the jumps to one label lie.
  struct Sources {
    size_t first = SIZE_MAX, last = 0;
  };

  bool can_declare_at_first(const Uses& uses) const {
    if (uses.assignment == nullptr) return false;
    const size_t end = scope_ends_[uses.scope];
    if (uses.last == uses.first || uses.last > end) return false;
    // A later label leads back to the uses only by way of a loop or of one of these labels.
    return std::all_of(labels_.upper_bound(uses.first), labels_.upper_bound(end), [&](const auto& label) {
      const bool is_entered = label.second->first < uses.first || label.second->last > end;
      return !is_entered || (label.first > uses.last && !leads_back(label.first, uses));
    });
  }

  bool leads_back(size_t position, const Uses& uses) const {
    const auto loop = loop_starts_.find(position);
    if (loop != loop_starts_.end() && loop->second > uses.first) return true;
    return labels_.upper_bound(uses.first) != labels_.upper_bound(uses.last);
  }

  void note(const Expression& value) {
    walk(value, [&](const Expression& part) {
      if (!part.is(ExpressionKind::variable)) return;
      Uses& uses = uses_.at(part.number);
      if (uses.first == 0) uses.first = position_;
      uses.last = position_;
    });
  }

  void visit_effect(const Statement& statement, size_t scope) {
    ++position_;
    if (!statement.value) return;
    const Expression& value = *statement.value;
    if (value.is(ExpressionKind::assign) && value.op == Operator::none &&
        value.operands[0].is(ExpressionKind::variable)) {
      note(value.operands[1]);
      if (Uses& uses = uses_.at(value.operands[0].number); uses.first == 0) uses = {0, 0, &statement, scope};
    }
    note(value);
  }

  size_t open_scope() {
    scope_ends_.push_back(0);
    return scope_ends_.size() - 1;
  }

  void visit_scope(std::span<const Statement> statements) {
    if (statements.empty()) return;
    const size_t scope = open_scope();
    for (const Statement& statement : statements) visit(statement, scope);
    scope_ends_[scope] = position_;
  }

  void visit(const Statement& statement, size_t scope) {
    using enum StatementKind;
    if (statement.kind == expression) return visit_effect(statement, scope);
    const size_t own_scope = open_scope();
    for (const Statement& start : statement.start) visit_effect(start, own_scope);
    ++position_;
    if (statement.kind == go_to) {
      Sources& sources = sources_[{statement.label, statement.label_copy}];
      sources = {std::min(sources.first, position_), position_};
    }
    if (statement.kind == label) labels_[position_] = &sources_[{statement.label, statement.label_copy}];
    if (statement.kind == case_label) labels_[position_] = &switches_[switch_];
    if (statement.kind == label || statement.kind == case_label) loop_starts_[position_] = loop_;

    const auto outer = std::pair(switch_, loop_);
    if (statement.kind == switch_on) switches_[switch_ = position_] = {position_, position_};
    if (is_loop(statement)) loop_ = position_;
    if (statement.value && statement.kind != do_loop) note(*statement.value);
    for (const Statement& step : statement.step) note(step.value.value());
    visit_scope(statement.body);
    visit_scope(statement.otherwise);
    if (statement.value && statement.kind == do_loop) {
      ++position_;
      note(*statement.value);
    }
    std::tie(switch_, loop_) = outer;
    scope_ends_[own_scope] = position_;
  }

  std::span<const Variable> variables_;
  std::vector<Uses> uses_;
  std::vector<size_t> scope_ends_;
  std::map<std::pair<Address, uint32_t>, Sources> sources_;
  std::map<size_t, Sources> switches_;
  std::map<size_t, const Sources*> labels_;
  std::map<size_t, size_t> loop_starts_;  // of the innermost loop round each label
  size_t position_ = 0, switch_ = 0, loop_ = 0;
};

}  // namespace

Declarations place_declarations(std::span<const Variable> variables, std::span<const Statement> body) {
  return Survey(variables, body).declarations();
}

}  // namespace rea::native::c
