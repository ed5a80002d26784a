#include "native/decompile/express/express.h"

#include <fmt/core.h>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/calls/bind.h"
#include "native/decompile/express/coalesce.h"
#include "native/decompile/express/frame_objects.h"
#include "native/decompile/express/naming.h"
#include "native/decompile/express/writer.h"
#include "native/decompile/ssa/control.h"
#include "native/decompile/structure/structure.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

std::vector<Value> parameter_nodes(Graph& graph, const Signature& signature) {
  std::vector<Value> nodes;
  nodes.reserve(signature.parameters.size());
  for (const Parameter& parameter : signature.parameters)
    nodes.push_back(graph.make(Op::entry, parameter.width, {}, parameter.location));
  return nodes;
}

// A switch on a byte is on text if most of its cases can be printed.
void mark_character_cases(c::Statement& choice) {
  if (choice.kind != c::StatementKind::switch_on || choice.value->type->size != 1 || choice.value->is(Kind::member))
    return;
  std::vector<Expression*> cases;
  for (c::Statement& statement : choice.body) {
    if (statement.kind == c::StatementKind::case_label && statement.value) cases.push_back(&*statement.value);
  }
  const auto printable =
      std::ranges::count_if(cases, [](const Expression* value) { return is_printable(value->number); });
  for (Expression* value : cases)
    value->is_character = 4 * static_cast<size_t>(printable) >= 3 * cases.size() && is_printable(value->number);
}

class Expresser {
 public:
  Expresser(const Subject& subject, Draft& draft, const Signature& signature, c::Function& function)
      : subject_(subject),
        draft_(draft),
        graph_(draft.graph),
        signature_(signature),
        function_(function),
        parameters_(parameter_nodes(graph_, signature)),
        schedule_(
            make_schedule(graph_, parameters_, [&](Value user, size_t operand) { return is_hidden(user, operand); })),
        coalescing_(coalesce(graph_, schedule_)),
        naming_(subject, draft, schedule_, coalescing_, parameters_),
        traits_(subject, draft, signature, schedule_, naming_.given_types()),
        typing_(traits_, *function.types) {}

  void run() {
    c::TypeNode type{
        .kind = c::TypeKind::function, .is_variadic = signature_.is_variadic, .convention = signature_.convention};
    add_parameters(type);
    for (c::Variable& object : frame_objects(subject_, draft_, traits_, typing_, *function_.types))
      add_variable(std::move(object));
    writer_.emplace(subject_, draft_, schedule_, traits_, typing_, variables_, function_);
    if (signature_.record_size) add_returned_record();
    add_locals();
    const bool is_inferred = signature_.results.size() == 1 && !traits_.results().empty();
    type.target = result_ =
        is_inferred ? typing_.of(traits_.results()[0], signature_.results[0]) : writer_->result_type(signature_);
    function_.type = function_.types->add(std::move(type));
    function_.is_result_speculative =
        !signature_.results.empty() && (signature_.results[0].is_speculative || is_result_left_over());
    function_.unnamed_arguments = draft_.frame.unnamed_arguments;
    std::vector<structure::Block> blocks;
    blocks.reserve(graph_.blocks.size());
    for (const Block* block : graph_.blocks) blocks.push_back(write_block(block));
    for (const Block* block : graph_.blocks) hoist_steps(block, blocks);
    if (record_) {
      const c::Type pointer = typing_.pointer_to(result_);
      Expression start = set(variables_.at(parameters_[0]),
                             c::make_unary(c::Operator::address_of, pointer, writer_->variable(*record_)));
      blocks[0].statements.insert(blocks[0].statements.begin(),
                                  {.value = std::move(start), .origins = {function_.entry}});
    }
    function_.body = structure::structure(std::move(blocks));
    c::walk_statements(function_.body, mark_character_cases);
    naming_.finish(function_);
  }

 private:
  // What lies in the register on some paths only is no result, unless somebody wants it.
  bool is_result_left_over() const {
    if (!signature_.results[0].is_unused || signature_.prototype != nullptr) return false;
    std::vector<Value> returned;
    for (Value exit : draft_.return_nodes()) returned.push_back(exit->in[0]);
    return std::ranges::any_of(sources_of(returned), [](Value source) { return source->is(Op::unspecified); });
  }

  // A result that is hidden alone keeps its effects when it is printed.
  bool is_hidden(Value user, size_t operand) const {
    if (user->is(Op::ret)) return operand != 0 && signature_.results[operand].is_speculative;
    return user->is(Op::call) && operand != 0 &&
           draft_.calls[user->immediate].signature.parameters[operand - 1].is_speculative;
  }

  uint32_t add_variable(c::Variable variable) {
    if (variable.key.empty()) variable.key = variable.name;
    function_.variables.push_back(std::move(variable));
    return static_cast<uint32_t>(function_.variables.size() - 1);
  }

  void add_parameters(c::TypeNode& type) {
    for (size_t place = signature_.record_size ? 1 : 0, shown = 0; place < parameters_.size(); ++place) {
      const Parameter& parameter = signature_.parameters[place];
      const std::string key =
          parameter.is_speculative ? fmt::format("passed{}", place + 1) : fmt::format("a{}", ++shown);
      const uint32_t number =
          add_variable({parameter.name.empty() ? key : parameter.name, typing_.of(parameters_[place]->id, parameter),
                        c::Storage::parameter, 0, parameter.is_speculative, key});
      variables_[parameters_[place]] = by_group_[coalescing_.groups.find(parameters_[place]->id)] = number;
      type.members.push_back({function_.variables[number].name, function_.variables[number].type});
    }
  }

  void add_returned_record() {
    record_ = add_variable({"result", writer_->result_type(signature_)});
    variables_[parameters_[0]] = by_group_[coalescing_.groups.find(parameters_[0]->id)] =
        add_variable({"out", typing_.of(parameters_[0])});
  }

  c::Type type_of_local(Value node) {
    if (const auto given = naming_.given_types().find(node->id); given != naming_.given_types().end())
      return given->second;
    return node->width == 0 ? writer_->result_type(draft_.calls[node->immediate].signature) : typing_.of(node);
  }

  void add_locals() {
    for (const Block* block : graph_.blocks) {
      for (const auto* nodes : {&block->phis, &schedule_.statements[block->id]}) {
        for (Value node : *nodes) {
          if (!schedule_.names(node) || node->is(Op::intrinsic)) continue;
          const auto [group, is_new] = by_group_.try_emplace(coalescing_.groups.find(node->id));
          if (is_new) group->second = add_variable({naming_.of_group(group->first), type_of_local(node)});
          variables_[node] = group->second;
        }
      }
    }
  }

  void add_statement(structure::Block& block, c::StatementKind kind, std::optional<Expression> value, Address origin) {
    std::vector<Address> origins = writer_->take_origins();
    if (origins.empty()) origins = {origin};
    block.statements.push_back({.kind = kind, .value = std::move(value), .origins = std::move(origins)});
  }

  Expression set(uint32_t number, Expression value) {
    Expression target = writer_->variable(number);
    if (target.type->is_scalar()) value = for_assignment(target.type, std::move(value));
    return assignment(std::move(target), std::move(value));
  }

  // Phis are all set at once, so a variable is set only when no other copy still has to read it.
  void write_copies(const Block* from, structure::Block& block) {
    struct Copy {
      uint32_t target;
      Expression value;
      std::vector<Address> origins;
    };
    std::vector<Copy> copies;
    const Block* to = from->successors[0];
    for (Value phi : to->phis) {
      Value source = phi->in[predecessor_index(to, from)];
      const uint32_t target = variables_.at(phi);
      if (source->is(Op::unspecified) || (schedule_.names(source) && variables_.at(source) == target)) continue;
      Expression value = writer_->value(source);
      copies.push_back({target, std::move(value), writer_->take_origins()});
    }
    while (!copies.empty()) {
      auto ready = std::ranges::find_if(copies, [&](const Copy& copy) {
        return std::ranges::none_of(copies, [&](const Copy& other) {
          return &other != &copy && c::mentions_variable(other.value, copy.target);
        });
      });
      Copy copy = std::move(ready == copies.end() ? copies.front() : *ready);
      copies.erase(ready == copies.end() ? copies.begin() : ready);
      if (std::ranges::any_of(copies,
                              [&](const Copy& other) { return c::mentions_variable(other.value, copy.target); })) {
        const uint32_t held =
            add_variable({naming_.for_temporary(from->exit->origin), function_.variables[copy.target].type});
        copies.push_back({std::exchange(copy.target, held), writer_->variable(held)});
      }
      add_statement(block, c::StatementKind::expression, set(copy.target, std::move(copy.value)), from->exit->origin);
      if (!copy.origins.empty()) block.statements.back().origins = std::move(copy.origins);
    }
  }

  // What is set on the way back round a loop can be set before its test, if nothing else would see the difference.
  // The loop then ends in that test.
  void hoist_steps(const Block* edge, std::vector<structure::Block>& blocks) {
    if (edge->predecessors.size() != 1 || !edge->exit->is(Op::jump) || edge->successors[0]->id > edge->id ||
        !schedule_.statements[edge->id].empty())
      return;
    const Block* latch = edge->predecessors[0];
    if (!latch->exit->is(Op::branch) || coalescing_.live.empty() || !hoisted_into_.insert(latch).second) return;
    if (blocks[edge->id].statements.empty()) return;
    std::set<uint64_t> seen_after;
    for (Value live : coalescing_.live_at(latch->successors[latch->successors[0] == edge ? 1 : 0]))
      seen_after.insert(variables_.at(live));
    std::vector<c::Statement>& steps = blocks[edge->id].statements;
    const auto is_harmless = [&](const c::Statement& step) {
      const uint64_t target = step.value->operands[0].number;
      const auto may_trap = [](const Expression& part) {
        return part.op == c::Operator::divide || part.op == c::Operator::remainder || part.is(Kind::builtin);
      };
      return !seen_after.contains(target) && !c::mentions_variable(*blocks[latch->id].test, target) &&
             !c::reads_memory(*step.value) && !c::contains(*step.value, may_trap);
    };
    if (std::ranges::all_of(steps, is_harmless))
      std::ranges::move(std::exchange(steps, {}), std::back_inserter(blocks[latch->id].statements));
  }

  std::optional<Expression> returned(Value exit) {
    if (record_) return writer_->variable(*record_);
    if (exit->in.size() <= 1)
      return exit->in.empty() ? std::nullopt : std::optional(writer_->assigned(result_, exit->in[0]));
    Value call = exit->in[0]->is(Op::result) ? exit->in[0]->in[0] : nullptr;
    bool is_whole = call != nullptr && !signature_.results.back().is_speculative && call->is(Op::call) &&
                    c::same(writer_->value(call).type, result_);
    for (size_t place = 0; is_whole && place < exit->in.size(); ++place)
      is_whole = exit->in[place] ==
                 graph_.make(Op::result, exit->in[place]->width, {call}, signature_.results[place].location);
    if (is_whole) return writer_->value(call);
    std::vector<Expression> fields;
    const uint64_t stride = signature_.results.back().width / 8U;
    const std::vector<c::Member> words{{"", int_type(), 0}, {"", int_type(), 4}};
    const std::vector<c::Member>& members = result_->is_scalar() ? words : result_->members;
    for (const c::Member& member : members) {
      const size_t place = member.offset / stride;
      const bool is_filler = member.offset % stride != 0;
      fields.push_back(is_filler ? with_type(member.type, c::make_integer(int_type(), 0))
                                 : writer_->assigned(member.type, exit->in[place]));
      fields.back().is_speculative = is_filler || signature_.results[place].is_speculative;
    }
    if (signature_.results.back().is_speculative) {
      const c::Type shown = typing_.of(traits_.results()[0], signature_.results[0]);
      fields[0] = c::make_cast(members[0].type, silently(shown, writer_->assigned(shown, exit->in[0])));
      fields[0].is_silent_cast = true;
    }
    return make(Kind::aggregate, result_, std::move(fields));
  }

  void write_exit(const Block* from, structure::Block& block) {
    Value exit = from->exit;
    if (exit->is(Op::jump)) write_copies(from, block);
    if (exit->is(Op::ret)) add_statement(block, c::StatementKind::leave, returned(exit), exit->origin);
    if (exit->is(Op::trap)) add_statement(block, c::StatementKind::expression, writer_->definition(exit), exit->origin);
    if (exit->is(Op::trap) || exit->is(Op::unspecified))
      add_statement(block, c::StatementKind::unreachable, std::nullopt, exit->origin);
    if (exit->is(Op::branch) || exit->is(Op::choose)) {
      block.test = exit->is(Op::branch) ? writer_->value(exit->in[0]) : writer_->integer(exit->in[0]);
      block.test_origins = writer_->take_origins();
      block.test_origins.push_back(exit->origin);
    }
    for (const Case& row : from->cases) block.cases.push_back({row.value, row.target->id});
    for (const Block* next : from->successors) {
      if (!exit->is(Op::choose) || next == from->fallback) block.successors.push_back(next->id);
    }
  }

  structure::Block write_block(const Block* from) {
    structure::Block block{from->address};
    for (Value node : schedule_.statements[from->id]) {
      Expression value = writer_->definition(node);
      if (variables_.contains(node)) {
        value = set(variables_.at(node), std::move(value));
      } else if (value.is(Kind::cast)) {
        value = Expression(std::move(value.operands[0]));
      }
      add_statement(block, c::StatementKind::expression, std::move(value), node->origin);
    }
    write_exit(from, block);
    return block;
  }

  const Subject& subject_;
  Draft& draft_;
  Graph& graph_;
  const Signature& signature_;
  c::Function& function_;
  const std::vector<Value> parameters_;
  const Schedule schedule_;
  const Coalescing coalescing_;
  Naming naming_;
  const TraitTable traits_;
  Typing typing_;
  std::optional<Writer> writer_;
  std::unordered_map<Value, uint32_t> variables_;
  std::unordered_map<uint32_t, uint32_t> by_group_;

  std::set<const Block*> hoisted_into_;
  c::Type result_ = nullptr;
  std::optional<uint32_t> record_;  // the variable of a record that is returned in memory
};

}  // namespace

void express(const Subject& subject, Draft& draft, const Signature& signature, c::Function& function) {
  Expresser(subject, draft, signature, function).run();
}

}  // namespace rea::native::decompile
