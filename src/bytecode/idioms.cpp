// Gives back the statements that compilers expand: using, lock, synchronized and foreach.

#include <utility>

#include "bytecode/conversions.h"
#include "bytecode/tree.h"

namespace rea::bytecode {
namespace {

bool is_call_on(const Value& value, std::string_view name, uint32_t variable) {
  if (!calls(value, name) || value.operands.empty()) return false;
  const Value* object = &receiver(value);
  while (object->is(Op::cast)) object = object->operands.data();
  return is_variable(*object, variable);
}

bool is_lone_call(const List& list, std::string_view name, uint32_t variable) {
  return list.size() == 1 && list[0].is(Form::expression) && is_call_on(*list[0].value, name, variable);
}

bool is_lone_if(const Statement& statement) { return statement.is(Form::if_else) && statement.otherwise.empty(); }

// The code of the `finally`, if that is the only clause.
const List* finally_of(const Statement& statement) {
  const bool has_one = statement.is(Form::attempt) && statement.otherwise.size() == 1;
  return has_one && statement.otherwise[0].handler == HandlerKind::finally ? &statement.otherwise[0].body : nullptr;
}

bool disposes(std::span<const Statement> code, uint32_t variable) {
  if (code.size() == 2 && code[0].defined()) {
    const Value& cast = code[0].value->operands[1];
    return cast.is(Op::as_type) && is_variable(cast.operands[0], variable) &&
           disposes(code.last(1), *code[0].defined());
  }
  if (code.size() != 1) return false;
  if (!is_lone_if(code[0])) return code[0].is(Form::expression) && is_call_on(*code[0].value, "Dispose", variable);
  const Value& test = *code[0].value;
  return test.is(Op::not_equal) && is_variable(receiver(test), variable) && test.operands[1].is(Op::null) &&
         is_lone_call(code[0].body, "Dispose", variable);
}

size_t mentions_in(const Statement& statement, uint32_t variable) {
  size_t count = 0;
  walk_values(statement, [&](const Value& part) { count += is_variable(part, variable) ? 1 : 0; });
  return count;
}

bool is_stored_in(const Statement& statement, uint32_t variable) {
  bool is_stored = false;
  walk(statement, [&](const Statement& inner) { is_stored |= inner.value && stores_to(*inner.value, variable); });
  return is_stored;
}

void drop_final_return(List& list) {
  if (!list.empty() && list.back().is(Form::leave) && !list.back().value) list.pop_back();
  if (list.empty()) return;
  Statement& last = list.back();
  const bool is_guard = is_lone_if(last) && last.body.size() == 1;
  if (last.is(Form::attempt) || last.is(Form::guarded) || (last.is(Form::if_else) && !is_guard))
    drop_final_return(last.body);
  if (last.is(Form::if_else)) drop_final_return(last.otherwise);
  if (!last.is(Form::attempt)) return;
  for (Statement& clause : last.otherwise) {
    if (clause.variable != nowhere) drop_final_return(clause.body);
  }
}

class Idioms {
 public:
  Idioms(const Statement& method, Graph& graph) : graph_(graph), mentions_(graph.locals.size()) {
    walk_values(method, [&](const Value& part) {
      if (part.is(Op::variable)) ++mentions_[part.number];
    });
  }

  void run(List& list) {
    List done;
    for (Statement& statement : list) {
      run(statement.body);
      run(statement.otherwise);
      if (statement.is(Form::clause)) shorten_filter(statement);
      if (!done.empty() && (finally_of(statement) != nullptr || statement.is(Form::while_loop)))
        recover(done, statement);
      join_clauses(statement);
      if (!done.empty() && statement.is(Form::leave)) return_stored(done, statement);
      if (!done.empty() && statement.is(Form::switch_on)) switch_on_stored(done, statement);
      if (statement.is(Form::while_loop) && statement.value) make_for(done, statement);
      done.push_back(std::move(statement));
    }
    list = std::move(done);
  }

 private:
  void recover(List& before, Statement& statement) {
    if (graph_.style == Style::java) {
      if (!make_synchronized(before, statement)) make_java_foreach(before, statement);
    } else if (graph_.style == Style::csharp && !make_lock(before, statement)) {
      make_using(before, statement);
    }
  }

  // Whether the variable is stored once before a statement, and otherwise only read in it.
  bool is_private(uint32_t variable, const Statement& statement) {
    return mentions_[variable] == 1 + mentions_in(statement, variable) && !is_stored_in(statement, variable);
  }

  // `x = e; return x`, where nothing else reads x.
  void return_stored(List& before, Statement& leave) {
    const std::optional<uint32_t> stored = before.back().defined();
    if (!stored || !leave.value || !is_variable(*leave.value, *stored) || graph_.locals[*stored].is_watched) return;
    leave.value = std::move(before.back().value->operands[1]);
    leave.add_origins(before.back());
    mentions_[*stored] -= 2;
    before.pop_back();
  }

  void switch_on_stored(List& before, Statement& choice) {
    Value& subject = choice.value->is_implicit ? choice.value->operands[0] : *choice.value;
    if (!subject.is(Op::variable) || before.back().defined() != subject.number || mentions_[subject.number] != 2)
      return;
    if (!graph_.locals[subject.number].name.empty()) return;
    subject = std::move(before.back().value->operands[1]);
    choice.add_origins(before.back());
    before.pop_back();
  }

  // `i = 0; n = f(); while (i < n) { ...; i++; }`
  void make_for(List& before, Statement& loop) {
    constexpr size_t statements_searched = 3;
    if (loop.body.size() < 2 || !loop.body.back().is(Form::expression) || !is_store(*loop.body.back().value)) return;
    const Value& counter = loop.body.back().value->operands[0];
    if (!counter.is(Op::variable) || count_mentions(*loop.value, counter.number) == 0) return;
    bool has_jump = false;
    walk(loop, [&](const Statement& inner) { has_jump |= inner.is(Form::continue_loop); });
    const Local& local = graph_.locals[counter.number];
    if (has_jump || local.is_watched || local.is_pinned) return;
    for (size_t back = 1; back <= std::min(before.size(), statements_searched); ++back) {
      const auto start = before.end() - static_cast<ptrdiff_t>(back);
      if (!start->is(Form::expression)) return;
      if (mentions_in(*start, counter.number) == 0) continue;
      if (start->defined() != counter.number || !is_literal(start->value->operands[1])) return;
      loop.form = Form::for_loop;
      loop.start.push_back(std::move(*start));
      before.erase(start);
      loop.step.push_back(std::move(loop.body.back()));
      loop.body.pop_back();
      return;
    }
  }

  static void guard(Statement& statement, std::string keyword, Value value) {
    statement.form = Form::guarded;
    statement.text = std::move(keyword);
    statement.value = std::move(value);
    walk(statement.otherwise[0], [&](const Statement& inner) { statement.add_origins(inner); });
    statement.otherwise.clear();
  }

  // A variable that only holds the monitor gives way to its value.
  void take_monitor(List& before, Statement& statement, size_t expected_mentions) {
    if (before.empty() || before.back().defined() != statement.value->number) return;
    if (mentions_[statement.value->number] != expected_mentions) return;
    statement.value = std::move(before.back().value->operands[1]);
    statement.add_origins(before.back());
    before.pop_back();
  }

  bool make_synchronized(List& before, Statement& statement) {
    const List* code = finally_of(statement);
    if (code == nullptr || code->size() != 1 || !code->front().is(Form::expression)) return false;
    const Statement& enter = before.back();
    const Value& exit = *code->front().value;
    if (!enter.is(Form::expression) || !enter.value->is(Op::lock) || !exit.is(Op::unlock)) return false;
    const Value& object = exit.operands[0];
    if (!object.is(Op::variable) || !equal(object, enter.value->operands[0]) || is_stored_in(statement, object.number))
      return false;
    guard(statement, "synchronized", object);
    statement.add_origins(enter);
    before.pop_back();
    take_monitor(before, statement, 3);
    return true;
  }

  bool make_lock(List& before, Statement& statement) {
    const List* code = finally_of(statement);
    if (code == nullptr || code->size() != 1 || !is_lone_if(code->front()) || statement.body.empty()) return false;
    const Statement& enter = statement.body[0];
    if (!enter.is(Form::expression) || !calls(*enter.value, "Monitor.Enter") || enter.value->operands.size() != 2)
      return false;
    const Value& object = receiver(*enter.value);
    const Value& flag = enter.value->operands[1];
    const Value& test = *code->front().value;
    if (!object.is(Op::variable) || !test.is(Op::variable) || !flag.is(Op::address_of) ||
        !equal(flag.operands[0], test) || !is_lone_call(code->front().body, "Monitor.Exit", object.number)) {
      return false;
    }
    const Statement& clear = before.back();
    if (clear.defined() != test.number || !is_number(clear.value->operands[1], 0)) return false;
    if (mentions_in(statement, test.number) != 2 || is_stored_in(statement, object.number)) return false;
    before.pop_back();
    statement.add_origins(enter);
    guard(statement, "lock", object);
    statement.body.erase(statement.body.begin());
    take_monitor(before, statement, 3);
    return true;
  }

  void make_using(List& before, Statement& statement) {
    const List* code = finally_of(statement);
    const std::optional<uint32_t> resource = before.back().defined();
    if (code == nullptr || !resource || !disposes(*code, *resource) || is_stored_in(statement, *resource)) return;
    const bool is_tried_only = code->size() == 2;  // it is disposed if it can be, which `using` cannot say
    size_t in_body = 0;
    for (const Statement& inner : statement.body) in_body += mentions_in(inner, *resource);
    Value& source = before.back().value->operands[1];
    // A struct is not split, so one variable may serve several loops.
    const bool is_own = graph_.locals[*resource].is_addressed || is_private(*resource, statement);
    if (is_own && in_body == 2 && statement.body.size() == 1 && calls(source, "GetEnumerator") &&
        source.operands.size() == 1 && make_foreach(statement.body[0], *resource, source, "MoveNext", "get_Current")) {
      statement = Statement(std::move(statement.body[0]));
    } else if (is_tried_only) {
      return;
    } else {
      const bool is_unused = in_body == 0 && is_private(*resource, statement);
      guard(statement, "using", std::move(is_unused ? source : *before.back().value));
    }
    statement.add_origins(before.back());
    before.pop_back();
  }

  void make_java_foreach(List& before, Statement& loop) {
    // D8 loads constants as late as it can.
    const auto start = std::ranges::find_if(before | std::views::reverse, [&](const Statement& one) {
      return !one.defined() || !is_literal(one.value->operands[1]) || graph_.locals[*one.defined()].is_watched;
    });
    if (start == before.rend() || !start->defined() || mentions_[*start->defined()] != 3) return;
    Value& source = start->value->operands[1];
    const auto is_read = [&](const Statement& later) { return count_mentions(source, *later.defined()) != 0; };
    if (!calls(source, "iterator") || source.operands.size() != 1 || std::any_of(before.rbegin(), start, is_read))
      return;
    if (!make_foreach(loop, *start->defined(), source, "hasNext", "next")) return;
    loop.add_origins(*start);
    before.erase(std::next(start).base());
  }

  bool make_foreach(Statement& loop, uint32_t iterator, Value& source, std::string_view more, std::string_view next) {
    if (!loop.is(Form::while_loop) || !loop.value || !is_call_on(*loop.value, more, iterator)) return false;
    if (!source.is(Op::method) || loop.body.empty() || !loop.body[0].defined()) return false;
    const uint32_t item = *loop.body[0].defined();
    const Value* value = &loop.body[0].value->operands[1];
    if (value->is(Op::cast)) value = value->operands.data();
    if (!is_call_on(*value, next, iterator)) return false;
    loop.form = Form::for_each;
    loop.variable = item;
    loop.value = receiver(source);
    loop.add_origins(loop.body[0]);
    loop.body.erase(loop.body.begin());
    return true;
  }

  // try { try {} catch {} } finally {} is one statement.
  static void join_clauses(Statement& statement) {
    if (finally_of(statement) == nullptr || statement.body.size() != 1) return;
    const Statement& inner = statement.body[0];
    if (!inner.is(Form::attempt) || inner.otherwise.back().variable == nowhere) return;
    Statement joined = std::move(statement.body[0]);
    joined.otherwise.push_back(std::move(statement.otherwise[0]));
    statement = std::move(joined);
  }

  // `t = e as T; if (t == null) r = false; else { v = t; r = rest; } return r` is `catch (T v) when (rest)`.
  void shorten_filter(Statement& clause) {
    List& filter = clause.otherwise;
    if (filter.size() != 3 || !filter[0].defined() || !filter[1].is(Form::if_else) || !filter[2].is(Form::leave))
      return shorten_folded_filter(clause);
    const Value& cast = filter[0].value->operands[1];
    const Value &test = *filter[1].value, &result = *filter[2].value;
    const uint32_t typed = *filter[0].defined();
    List &refusal = filter[1].body, &rest = filter[1].otherwise;
    if (!casts_caught(cast, clause) || !is_null_test(test, Op::equal, typed) || mentions_[typed] != 3) return;
    if (refusal.size() != 1 || rest.size() != 2 || !result.is(Op::variable)) return;
    if (refusal[0].defined() != result.number || !is_number(refusal[0].value->operands[1], 0)) return;
    if (!rest[0].defined() || !is_variable(rest[0].value->operands[1], typed) || rest[1].defined() != result.number)
      return;
    clause.text = cast.type.name;
    clause.variable = *rest[0].defined();
    filter[2].value = std::move(rest[1].value->operands[1]);
    make_test(*filter[2].value);
    filter[2].add_origins(rest[1]);
    filter.erase(filter.begin(), filter.end() - 1);
  }

  bool casts_caught(const Value& cast, const Statement& clause) const {
    return (cast.is(Op::as_type) || cast.is(Op::is_type)) && is_variable(cast.operands[0], clause.variable) &&
           mentions_[clause.variable] == 1;
  }

  static bool is_null_test(const Value& test, Op op, uint32_t variable) {
    return test.is(op) && is_variable(test.operands[0], variable) && test.operands[1].is(Op::null);
  }

  // `t = e as T; return t != null && rest`, or `return e is T && rest`.
  void shorten_folded_filter(Statement& clause) {
    List& filter = clause.otherwise;
    if (filter.empty() || filter.size() > 2 || !filter.back().is(Form::leave)) return;
    Value& all = *filter.back().value;
    Value* pair = &all;
    while (pair->is(Op::logical_and) && pair->operands[0].is(Op::logical_and)) pair = pair->operands.data();
    if (!pair->is(Op::logical_and)) return;
    const Value& first = pair->operands[0];
    if (filter.size() == 1) {
      if (!first.is(Op::is_type) || !casts_caught(first, clause)) return;
      clause.text = first.text;
    } else {
      const std::optional<uint32_t> typed = filter[0].defined();
      if (!typed || !casts_caught(filter[0].value->operands[1], clause) || !is_null_test(first, Op::not_equal, *typed))
        return;
      clause.text = filter[0].value->operands[1].type.name;
      clause.variable = *typed;
    }
    keep_operand(*pair, 1);
    filter.erase(filter.begin(), filter.end() - 1);
  }

  Graph& graph_;
  std::vector<size_t> mentions_;
};

}  // namespace

void recover_idioms(Statement& method, Graph& graph) {
  Idioms(method, graph).run(method.body);
  drop_final_return(method.body);
}

}  // namespace rea::bytecode
