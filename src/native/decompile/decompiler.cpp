#include "native/decompile/decompiler.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "native/decompile/calls/bind.h"
#include "native/decompile/express/express.h"
#include "native/decompile/reshape/reshape.h"
#include "native/decompile/ssa/demand.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native {

using namespace decompile;

struct Decompiler::State {
  Subject subject;
  Findings* findings;
  Outlines outlines{subject};
  Interfaces interfaces{subject, outlines, findings};

  void refine(Draft& draft) const {
    ssa::Graph& graph = draft.graph;
    const auto repeat = [&](auto change) {
      constexpr int most_rounds = 24;
      for (int round = 0; round < most_rounds && change(); ++round) simplify_with_image(subject, draft);
    };
    simplify_with_image(subject, draft);
    // Switches are read once widths have settled, and before tests are merged.
    repeat([&] { return narrow(graph, subject.abi.extends_by_sign); });
    const bool has_switches = recover_switches(subject, draft);
    if (has_switches) simplify_with_image(subject, draft);
    repeat([&, may_narrow = has_switches]() mutable {
      return (std::exchange(may_narrow, true) && narrow(graph, subject.abi.extends_by_sign)) || merge_tests(graph) ||
             thread_constants(graph) || copy_returns(graph);
    });
    if (subject.abi.pairs_registers())
      repeat([&] { return pair_arguments(subject.abi, draft) || join_pairs(graph, draft.unaligned); });
    remove_dead_code(graph);
    join_copies(graph);

    if (const auto fault = first_fault(graph)) throw Error(ErrorCode::internal_error, *fault);
  }

  void decompile(FunctionRow row, c::Function& function) const {
    const std::shared_ptr<Draft> draft = interfaces.final_draft(row);
    bind_signatures(subject, interfaces, *draft);
    refine(*draft);
    express(subject, *draft, interfaces.of(row), function);
    function.limitations.assign(draft->limitations.begin(), draft->limitations.end());
    function.assumptions.insert(function.assumptions.end(), draft->assumptions.begin(), draft->assumptions.end());
  }
};

Decompiler::Decompiler(const Image& image, const CodeIndex& index, const DeclaredTypes& declared, RuleSet rules,
                       Findings* findings) {
  if (const Lifter* lifter = lifter_for(image))
    state_.reset(new State{{image, index, declared, *lifter, rules}, findings});
}

Decompiler::~Decompiler() = default;

void Decompiler::prepare(const CodeIndex::Function& row, unsigned jobs) const {
  if (state_ == nullptr || jobs < 2) return;
  std::vector<FunctionRow> wanted{&row};
  for (const CodeIndex::Edge& edge : state_->subject.index.edges(row)) {
    FunctionRow callee = edge.transfers_control() ? state_->subject.callee_at(edge.to).function : nullptr;
    if (callee != nullptr) wanted.push_back(callee);
  }
  std::ranges::sort(wanted.begin() + 1, wanted.end());
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  parallel_for(wanted.size(), jobs, [&](size_t number) {
    try {
      state_->interfaces.of(wanted[number]);
    } catch (const Error&) {
      return;  // `decompile` meets it again, and reports it
    }
  });
}

c::Function Decompiler::decompile(const CodeIndex::Function& row) const {
  if (state_ == nullptr) return {.entry = row.entry, .failure = "there is no lifter for this architecture"};
  try {
    c::Function function{.entry = row.entry,
                         .types = std::make_shared<c::TypeTable>(state_->subject.abi.word_size()),
                         .never_returns = row.no_return};
    state_->decompile(&row, function);
    return function;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return {.entry = row.entry, .failure = error.what()};
  }
}

const Signature& Decompiler::signature(const CodeIndex::Function& row) const { return state_->interfaces.of(&row); }

std::map<Address, Signature> Decompiler::call_signatures(const CodeIndex::Function& row) const {
  const std::shared_ptr<Draft> draft = state_->interfaces.final_draft(&row);
  bind_signatures(state_->subject, state_->interfaces, *draft);
  std::map<Address, Signature> signatures;
  for (ssa::Value call : draft->call_nodes()) signatures[call->origin] = draft->calls[call->immediate].signature;
  return signatures;
}

}  // namespace rea::native
