// Where each variable is declared, and what it is called.

#include <fmt/core.h>

#include <set>

#include "bytecode/tree.h"

namespace rea::bytecode {
namespace {

// Numbers the statements in the order of `walk`. A variable is declared in the innermost list that spans its mentions.
class Declarer {
 public:
  Declarer(Statement& method, Graph& graph) : graph_(graph), spans_(graph.locals.size()) { measure(method); }

  void run(Statement& method) {
    for (uint32_t id = 0; id < spans_.size(); ++id) {
      if (spans_[id].first != nowhere && !graph_.locals[id].is_argument()) pending_.emplace(spans_[id].first, id);
    }
    next_ = 1;
    declare_in(method.body, false);
  }

 private:
  struct Span {
    uint32_t first = nowhere, last = 0;
    bool is_set_first = false;
  };

  void measure(const Statement& statement) {
    const auto number = static_cast<uint32_t>(ends_.size());
    ends_.emplace_back();
    const auto note = [&](uint64_t id) {
      if (spans_[id].first == nowhere)
        spans_[id] = {number, number, statement.variable == id || initialises(statement, id)};
      spans_[id].last = number;
    };
    if (statement.variable != nowhere) note(statement.variable);
    if (statement.value) {
      walk(*statement.value, [&](const Value& part) {
        if (part.is(Op::variable)) note(part.number);
      });
    }
    for (const List* list : {&statement.start, &statement.step, &statement.body, &statement.otherwise}) {
      for (const Statement& inner : *list) measure(inner);
    }
    ends_[number] = ends_.size();
  }

  uint32_t end_of(const List& list, uint32_t start) const {
    for (size_t count = 0; count < list.size(); ++count) start = ends_[start];
    return start;
  }

  static bool initialises(const Statement& statement, uint32_t id) {
    return statement.value && assigned_variable(*statement.value) == id && count_mentions(*statement.value, id) == 1;
  }

  // Whether the declaration can go further in than just before this statement.
  bool fits_inside(const Statement& statement, uint32_t number, Span span, bool may_be_in_loop) const {
    if (span.first == number || (statement.is_loop() && !may_be_in_loop) || statement.is(Form::clause)) return false;
    const uint32_t body = end_of(statement.step, end_of(statement.start, number + 1));
    const uint32_t otherwise = end_of(statement.body, body);
    if (span.first >= body && span.last < otherwise) return true;
    if (span.first < otherwise || span.last >= ends_[number]) return false;
    if (!statement.is(Form::attempt)) return true;
    uint32_t start = otherwise;
    for (const Statement& clause : statement.otherwise) {
      if (span.first >= start && span.first < ends_[start]) {
        const uint32_t filter = end_of(clause.body, start + 1);
        if (span.first == start) return span.last < ends_[start];
        return span.last < filter || (span.first >= filter && span.last < ends_[start] && clause.otherwise.size() > 1);
      }
      start = ends_[start];
    }
    return false;
  }

  // Says whether the statement, or one inside it, will declare the variable.
  bool declare_at(Statement& statement, uint32_t number, uint32_t id) {
    const Span span = spans_[id];
    const bool is_inside = span.last < ends_[number];
    if (statement.is(Form::expression) || (statement.is(Form::guarded) && is_inside)) {
      if (initialises(statement, id)) return statement.declares = true;
    }
    if (!is_inside) return false;
    if (statement.is(Form::for_each) && statement.variable == id) return statement.declares = true;
    if (!statement.start.empty() && initialises(statement.start[0], id)) return statement.start[0].declares = true;
    return false;
  }

  // A clause or a loop cannot declare a variable that is named outside it, so it sets that from one of its own.
  void bind_own(Statement& statement) {
    const uint32_t own = graph_.add({{.type = graph_.locals[statement.variable].type}});
    graph_.locals[own].is_caught = statement.is(Form::clause);
    Statement copy{.value = assignment(variable(statement.variable), variable(own))};
    List& first = statement.otherwise.empty() ? statement.body : statement.otherwise;
    first.insert(first.begin(), std::move(copy));
    statement.variable = own;
  }

  void declare_inside(Statement& statement, uint32_t number) {
    next_ = end_of(statement.step, end_of(statement.start, number + 1));
    declare_in(statement.body, false);
    declare_in(statement.otherwise, statement.is(Form::attempt));
    if (statement.variable != nowhere && !statement.declares) bind_own(statement);
  }

  void declare_in(List& list, bool are_clauses) {
    List done;
    for (Statement& statement : list) {
      const uint32_t number = next_;
      for (auto at = pending_.lower_bound({number, 0}); at != pending_.end() && at->first < ends_[number];) {
        const uint32_t id = at->second;
        graph_.budget.spend(1 + statement.body.size() + statement.otherwise.size());
        const bool is_bound = are_clauses && statement.variable == id;
        // What a pointer reaches may be kept from one round of a loop to the next.
        const bool may_be_in_loop = !graph_.locals[id].is_pinned || spans_[id].is_set_first;
        if (is_bound) {
          statement.declares = true;
        } else if (are_clauses || fits_inside(statement, number, spans_[id], may_be_in_loop)) {
          ++at;
          continue;
        } else if (!declare_at(statement, number, id)) {
          done.push_back({.form = Form::declaration, .variable = id});
        }
        at = pending_.erase(at);
      }
      declare_inside(statement, number);
      done.push_back(std::move(statement));
    }
    list = std::move(done);
  }

  Graph& graph_;
  std::vector<Span> spans_;
  std::vector<uint32_t> ends_;                       // for each statement, the number of the first after it
  std::set<std::pair<uint32_t, uint32_t>> pending_;  // each variable, after its first mention
  uint32_t next_ = 0;
};

class Namer {
 public:
  Namer(const Statement& method, Graph& graph, std::string_view owner) : graph_(graph), is_named_(graph.locals.size()) {
    // The printer drops the name of the class from its static members.
    const std::string prefix = std::string(owner) + '.';
    walk_values(method, [&](const Value& part) {
      if (part.is(Op::name) || part.is(Op::call))
        taken_.insert(part.text.starts_with(prefix) ? part.text.substr(prefix.size()) : part.text);
    });
    for (uint32_t id = 0; id < graph.locals.size(); ++id) {
      if (graph.locals[id].role == Role::self) graph.locals[id].name = "this";
      if (graph.locals[id].role == Role::parameter) name(id, "a", true);
    }
    walk(method, [&](const Statement& statement) {
      if (statement.is(Form::for_loop) && !statement.start.empty() && statement.start[0].declares) {
        const uint32_t counter = *statement.start[0].defined();
        if (is_integer(graph.locals[counter].type.kind)) name(counter, "i", false);
      }
      if (statement.is(Form::clause) && statement.variable != nowhere) name(statement.variable, "e", false);
      if (statement.variable != nowhere) name(statement.variable, "v", true);
      if (statement.declares && statement.variable == nowhere) name(*assigned_variable(*statement.value), "v", true);
    });
  }

  void apply(std::span<const VariableNote> notes, Pseudocode& code) {
    for (const uint32_t id : order_) {
      const Local& local = graph_.locals[id];
      code.variables.push_back({local.name, local.name, type_name(local.type, graph_.style)});
    }
    for (const VariableNote& note : notes) {
      const auto found = std::ranges::find(code.variables, note.variable, &SourceVariable::key);
      if (found == code.variables.end()) {
        code.unapplied[note.variable] = "there is no such variable";
      } else if (note.type) {
        code.unapplied[note.variable] = "the types of bytecode cannot be changed";
      } else if (note.name && *note.name != found->key && !taken_.insert(*note.name).second) {
        code.unapplied[note.variable] = "that name is taken";
      } else if (note.name) {
        graph_.locals[order_[found - code.variables.begin()]].name = found->name = *note.name;
      }
    }
  }

 private:
  void name(uint32_t id, const std::string& automatic, bool is_numbered) {
    if (is_named_[id]) return;
    is_named_[id] = true;
    order_.push_back(id);
    std::string& name = graph_.locals[id].name;
    const std::string stem = name.empty() ? automatic : name;
    is_numbered &= name.empty();
    do {
      const unsigned count = ++counts_[stem];
      name = count == 1 && !is_numbered ? stem : fmt::format("{}{}", stem, count);
    } while (!taken_.insert(name).second);
  }

  Graph& graph_;
  std::vector<bool> is_named_;
  std::vector<uint32_t> order_;
  std::set<std::string> taken_{"this", "base", "super", "null", "true", "false"};
  std::map<std::string, unsigned> counts_;
};

}  // namespace

void place_declarations(Statement& method, Graph& graph) { Declarer(method, graph).run(method); }

void name_variables(const Statement& method, Graph& graph, std::string_view owner, std::span<const VariableNote> notes,
                    Pseudocode& code) {
  Namer(method, graph, owner).apply(notes, code);
}

}  // namespace rea::bytecode
