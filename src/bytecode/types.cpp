// Gives each temporary the type of what is stored in it or, where that is only constants, of what it is used as.

#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

constexpr int most_rounds = 8;

bool is_known(const Type& type) { return type.kind != Kind::unknown; }
bool is_bitwise(Op op) { return op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor; }

class Inference {
 public:
  explicit Inference(Graph& graph) : graph_(graph), facts_(graph.locals.size()) {
    for (size_t id = 0; id < facts_.size(); ++id) facts_[id].is_declared = is_known(graph.locals[id].type);
  }

  void run() {
    for (int round = 0; round < most_rounds; ++round) {
      for (Facts& facts : facts_) facts = {facts.is_declared};
      graph_.each_line([&](const Line& line) { note(*line.value, wanted_by(line)); });
      bool has_changed = false;
      for (size_t id = 0; id < facts_.size(); ++id) has_changed |= settle(id);
      if (!has_changed) break;
    }
    for (size_t id = 0; id < facts_.size(); ++id) {
      Type& type = graph_.locals[id].type;
      if (!is_known(type)) type = is_known(facts_[id].constant) ? facts_[id].constant : Type{Kind::int32};
    }
  }

 private:
  struct Facts {
    bool is_declared = false;
    Type stored, used, constant;
    bool is_mixed = false;
    bool exceeds_one = false;
  };

  Type wanted_by(const Line& line) const {
    if (line.action == Action::leave) return graph_.result;
    return line.action == Action::switch_on ? Type{Kind::int32} : Type();
  }

  // Unknown for a constant, which takes any type.
  Type type_of(const Value& value) const {
    graph_.budget.spend(1);
    if (value.is(Op::variable)) return graph_.locals[value.number].type;
    if (value.is(Op::number) || value.is(Op::null)) return {};
    if (value.is(Op::string)) return {Kind::reference, graph_.style == Style::java ? "String" : "string"};
    if (is_store(value) || value.is(Op::coalesce)) return type_of(value.operands[0]);
    if (is_comparison(value.op) || value.is(Op::is_type) || value.is(Op::logical_not)) return {Kind::boolean};
    if (value.is(Op::select)) {
      Type one = type_of(value.operands[1]);
      return is_known(one) ? one : type_of(value.operands[2]);
    }
    if (value.is(Op::element) && (!is_known(value.type) || graph_.style != Style::c)) {
      const std::string array = type_of(value.operands[0]).name;
      if (array.ends_with("[]") && (value.type.name.empty() || graph_.style == Style::java))
        return element_of(array, value.type);
    }
    if (is_bitwise(value.op) && graph_.style != Style::c && is_truth(value)) return {Kind::boolean};
    if (is_known(value.type) || value.operands.empty()) return value.type;
    if (value.is(Op::indirect)) return pointed_to(type_of(value.operands[0]), graph_.style);
    return value.op >= Op::negate && value.op <= Op::bit_xor ? result_of(value) : value.type;
  }

  // CIL's operators take their type from their operands.
  Type result_of(const Value& value) const {
    Type type = type_of(value.operands[0]);
    const bool is_shift = value.is(Op::shift_left) || value.is(Op::shift_right);
    if (!is_known(type)) type = is_shift || value.operands.size() == 1 ? Type() : type_of(value.operands[1]);
    if (!is_known(type) && value.operands[0].is(Op::number)) type = value.operands[0].type;
    if (type.kind == Kind::pointer && value.is(Op::subtract) && type_of(value.operands[1]).kind == Kind::pointer)
      return {Kind::int64};
    if (type.enumerators && is_bitwise(value.op)) return type;
    if (type.kind > Kind::uint64) return type;
    return {type.kind >= Kind::int32 ? type.kind : Kind::int32};
  }

  Type element_of(const std::string& array, const Type& said) const {
    Type element = type_named(array.substr(0, array.size() - 2), graph_.style);
    return element.kind == Kind::reference && is_known(said) && said.kind != Kind::reference ? said : element;
  }

  bool is_truth(const Value& value) const {
    if (is_bitwise(value.op)) return is_truth(value.operands[1]) && is_truth(value.operands[0]);
    if (value.op >= Op::negate && value.op <= Op::bit_xor) return value.is(Op::logical_not);
    return value.is(Op::number) ? value.number <= 1 : type_of(value).kind == Kind::boolean;
  }

  void note_store(Facts& facts, const Value& value) {
    if (value.is(Op::select)) {
      note_store(facts, value.operands[1]);
      note_store(facts, value.operands[2]);
      return;
    }
    if (value.is(Op::number) || value.is(Op::null)) {
      facts.exceeds_one |= value.number > 1;
      facts.constant = value.is(Op::null) ? Type{Kind::reference} : value.type;
      if (value.number > UINT32_MAX && static_cast<int64_t>(value.number) < INT32_MIN) facts.constant = {Kind::int64};
      return;
    }
    const Type type = type_of(value);
    if (!is_known(type)) return;
    if (!is_known(facts.stored)) {
      facts.stored = type;
    } else if (type.kind != facts.stored.kind || type.name != facts.stored.name) {
      facts.is_mixed = true;
    }
  }

  void note(const Value& value, const Type& context) {
    const Type& wanted = is_known(value.wanted) ? value.wanted : context;
    if (value.is(Op::variable)) {
      Type& used = facts_[value.number].used;
      const bool is_vague =
          !is_known(used) || (used.kind == Kind::reference && (used.name.empty() || used.name == "Object"));
      if (is_known(wanted) && is_vague) used = wanted;
    } else if (is_store(value)) {
      const Value& place = value.operands[0];
      if (place.is(Op::variable) && is_plain_assignment(value)) note_store(facts_[place.number], value.operands[1]);
      if (value.is(Op::step) && place.is(Op::variable)) facts_[place.number].exceeds_one = true;
      note(place, {});
      note(value.operands[1], type_of(place));
    } else {
      for (const Value& operand : value.operands)
        note(operand, value.is(Op::select) && &operand != value.operands.data() ? wanted : Type());
    }
  }

  static Type best_type(const Facts& facts) {
    const Type& type = is_known(facts.stored) ? facts.stored : facts.used;
    if (type.kind == Kind::boolean && facts.exceeds_one) return {Kind::int32};
    if (!facts.is_mixed) {
      const bool is_narrow = is_integer(type.kind) && bits_of(type.kind) < 32;
      return is_narrow && facts.exceeds_one && facts.used.kind != type.kind ? Type{Kind::int32} : type;
    }
    if (type.kind == Kind::boolean || is_integer(type.kind))
      return {bits_of(type.kind) == 64 ? Kind::int64 : Kind::int32};
    if (type.kind != Kind::reference) return type;
    return facts.used.kind == Kind::reference ? facts.used : Type{Kind::reference};
  }

  bool settle(size_t id) {
    if (facts_[id].is_declared) return false;
    Type best = best_type(facts_[id]);
    Type& type = graph_.locals[id].type;
    if (best.kind == type.kind && best.name == type.name) return false;
    type = std::move(best);
    return true;
  }

  Graph& graph_;
  std::vector<Facts> facts_;
};

}  // namespace

void infer_types(Graph& graph) { Inference(graph).run(); }

}  // namespace rea::bytecode
