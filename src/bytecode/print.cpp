#include <fmt/core.h>

#include "base/lists.h"
#include "base/text.h"
#include "bytecode/tree.h"
#include "bytecode/value_text.h"

namespace rea::bytecode {
namespace {

bool is_jump(const Statement& statement) {
  return (statement.form >= Form::leave && statement.form <= Form::trap) ||
         (statement.form >= Form::break_out && statement.form <= Form::go_to);
}

class Printer {
 public:
  Printer(const Graph& graph, const Method& source) : graph_(graph), source_(source), text_(graph, source.owner) {}

  std::vector<SourceLine> run(const Statement& method) {
    for (const std::string& line : source_.preamble) add(escaped(line));
    std::vector<std::string> parameters;
    for (uint32_t id = 0; id < graph_.locals.size(); ++id) {
      if (graph_.locals[id].role == Role::parameter) parameters.push_back(text_.declaration(id));
    }
    const std::string heading = fmt::format("{}({})", escaped(source_.heading), joined(parameters, ", "));
    if (graph_.blocks.empty()) {
      add(heading + ';');
    } else {
      walk(method, [&](const Statement& statement) {
        if (statement.is(Form::clause) && statement.variable != nowhere) is_read_[statement.variable];
        if (statement.label != nowhere) labels_.try_emplace(statement.label, labels_.size() + 1);
      });
      walk_values(method, [&](const Value& part) {
        if (part.is(Op::variable) && is_read_.contains(part.number)) is_read_[part.number] = true;
      });
      block(heading, method);
    }
    return std::move(lines_);
  }

 private:
  void add(const std::string& text, std::vector<Address> origins = {}) {
    sort_unique(origins);
    lines_.push_back({std::string(2 * depth_, ' ') + text, std::move(origins)});
  }

  void indented(const List& list) {
    ++depth_;
    for (const Statement& statement : list) write(statement);
    if (!list.empty() && list.back().is(Form::label)) lines_.back().text += " ;";
    --depth_;
  }

  void block(const std::string& heading, const Statement& statement) {
    add(heading + " {", statement.origins);
    indented(statement.body);
    add("}");
  }

  std::string label(const Statement& statement) const { return fmt::format("label{}", labels_.at(statement.label)); }

  std::string expression(const Statement& statement) const {
    if (!statement.declares) return text_.effect(*statement.value);
    return text_.declaration(*assigned_variable(*statement.value)) + " = " + text_.value(statement.value->operands[1]);
  }

  std::string simple(const Statement& statement) const {
    const std::string label_after = statement.label == nowhere ? "" : ' ' + label(statement);
    switch (statement.form) {
      case Form::leave:
        return statement.value ? "return " + text_.value(*statement.value) : "return";
      case Form::raise:
        return statement.value ? "throw " + text_.value(*statement.value) : "throw";
      case Form::break_out:
        return "break" + label_after;
      case Form::continue_loop:
        return "continue" + label_after;
      case Form::go_to:
        return "goto" + label_after;
      case Form::declaration:
        return text_.declaration(statement.variable);
      default:
        return expression(statement);
    }
  }

  void write_if(const Statement& first) {
    constexpr size_t longest_line = 100;
    std::string heading = "if (" + text_.test(*first.value) + ')';
    if (first.otherwise.empty() && first.body.size() == 1 && is_jump(first.body[0])) {
      const std::string line = heading + ' ' + simple(first.body[0]) + ';';
      std::vector<Address> origins = first.origins;
      origins.insert(origins.end(), first.body[0].origins.begin(), first.body[0].origins.end());
      if (line.size() <= longest_line) return add(line, std::move(origins));
    }
    const Statement* branch = &first;
    add(heading + " {", first.origins);
    indented(first.body);
    while (branch->otherwise.size() == 1 && branch->otherwise[0].is(Form::if_else)) {
      branch = branch->otherwise.data();
      add("} else if (" + text_.test(*branch->value) + ") {", branch->origins);
      indented(branch->body);
    }
    if (!branch->otherwise.empty()) add("} else {");
    indented(branch->otherwise);
    add("}");
  }

  void write_loop(const Statement& loop) {
    const std::string name = loop.label == nowhere ? "" : label(loop) + ": ";
    const std::string test = loop.value && !loop.is(Form::for_each) ? text_.test(*loop.value) : "";
    std::vector<Address> origins = loop.origins;
    if (loop.is(Form::do_loop)) {
      add(name + "do {");
      indented(loop.body);
      return add("} while (" + test + ");", origins);
    }
    std::string heading;
    if (loop.is(Form::for_each)) {
      const bool is_java = graph_.style == Style::java;
      heading = fmt::format("{} ({} {} {})", is_java ? "for" : "foreach", text_.declaration(loop.variable),
                            is_java ? ":" : "in", text_.value(*loop.value));
    } else if (loop.is(Form::for_loop)) {
      const auto clause = [&](const List& part) {
        if (!part.empty()) origins.insert(origins.end(), part[0].origins.begin(), part[0].origins.end());
        return part.empty() ? "" : expression(part[0]);
      };
      heading = fmt::format("for ({}; {}; {})", clause(loop.start), test, clause(loop.step));
    } else {
      const std::string always = graph_.style == Style::c ? "1" : "true";
      heading = "while (" + (loop.value ? test : always) + ')';
    }
    add(name + heading + " {", origins);
    indented(loop.body);
    add("}");
  }

  std::string catch_heading(const Statement& clause) const {
    const std::string name = ' ' + escaped(graph_.locals[clause.variable].name);
    const bool is_read = is_read_.at(clause.variable);
    if (graph_.style == Style::java)
      return "catch (" + (clause.text.empty() ? "Throwable" : escaped(clause.text)) + name + ')';
    if (!clause.text.empty()) return "catch (" + escaped(clause.text) + (is_read ? name : "") + ')';
    if (graph_.style == Style::c) return "catch (..." + (is_read ? name : "") + ')';
    return is_read ? "catch (object" + name + ')' : "catch";
  }

  void write_try(const Statement& attempt) {
    add("try {");
    indented(attempt.body);
    for (const Statement& clause : attempt.otherwise) {
      const List& filter = clause.otherwise;
      if (clause.variable == nowhere) {
        add(clause.handler == HandlerKind::finally ? "} finally {" : "} fault {");
      } else if (filter.empty()) {
        add("} " + catch_heading(clause) + " {");
      } else if (filter.size() == 1 && filter[0].is(Form::leave) && filter[0].value) {
        add(fmt::format("}} {} when ({}) {{", catch_heading(clause), text_.test(*filter[0].value)), filter[0].origins);
      } else {
        add("} " + catch_heading(clause) + " when (() => {");
        indented(filter);
        add("}) {");
      }
      indented(clause.body);
    }
    add("}");
  }

  void write(const Statement& statement) {
    if (statement.is(Form::if_else)) {
      write_if(statement);
    } else if (statement.is_loop()) {
      write_loop(statement);
    } else if (statement.is(Form::attempt)) {
      write_try(statement);
    } else if (statement.is(Form::block)) {
      block(label(statement) + ':', statement);
    } else if (statement.is(Form::switch_on)) {
      block("switch (" + text_.value(*statement.value) + ')', statement);
    } else if (statement.is(Form::guarded)) {
      block(statement.text + " (" + (statement.declares ? expression(statement) : text_.value(*statement.value)) + ')',
            statement);
    } else if (statement.is(Form::label) || statement.is(Form::case_label)) {
      const std::string key = statement.value ? "case " + text_.value(*statement.value) : "default";
      --depth_;
      add((statement.is(Form::label) ? label(statement) : key) + ':');
      ++depth_;
    } else {
      add(simple(statement) + ';', statement.origins);
    }
  }

  const Graph& graph_;
  const Method& source_;
  ValueText text_;
  std::map<uint32_t, size_t> labels_;
  std::map<uint64_t, bool> is_read_;  // for the variable of each clause
  std::vector<SourceLine> lines_;
  size_t depth_ = 0;
};

}  // namespace

std::vector<SourceLine> print(const Statement& method, const Graph& graph, const Method& source) {
  return Printer(graph, source).run(method);
}

}  // namespace rea::bytecode
