#include "native/decompile/express/traits.h"

#include <algorithm>
#include <numeric>

#include "native/decompile/express/members.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr int decisive = 1000;
constexpr int rounds_of_spreading = 3;
constexpr auto wide_character_names = std::to_array<std::string_view>({"wchar_t", "WCHAR", "char16_t", "char32_t"});

// A constant or a symbol is one node wherever it is used, so it must not tie those places together.
bool is_shared_leaf(Value value) { return value->in.empty() && value->block == nullptr && !value->is(Op::entry); }
bool is_access(Value node) { return node->is(Op::load) || node->is(Op::store); }
Value contents_of(Value access) { return access->is(Op::load) ? access : access->in[1]; }

// A parameter of type void* says only that it is a pointer.
bool is_vague(c::Type type) { return type->is(c::TypeKind::pointer) && type->target->is(c::TypeKind::none); }

}  // namespace

bool points_to_wide_text(c::Type pointer) {
  if (pointer == nullptr || (pointer->target->size != 2 && pointer->target->size != 4)) return false;
  return std::ranges::count(wide_character_names, pointer->target->name) != 0;
}

bool is_narrow_pattern(Value node) {
  constexpr int64_t lowest_byte = -8, lowest_short = -256;
  return node->is_constant() && (node->width == 8 || node->width == 16) &&
         node->signed_immediate() < (node->width == 8 ? lowest_byte : lowest_short);
}

bool changes_sign_only(Value node) {
  return node->width >= 32 && node->width <= 64 &&
         ((node->is_by_constant(Op::bit_xor) && node->number() == sign_bit(node->width)) ||
          (node->is_by_constant(Op::bit_and) && node->number() == ones(node->width - 1)));
}

TraitTable::TraitTable(const Subject& subject, const Draft& draft, const Signature& signature, const Schedule& schedule,
                       const GivenTypes& given)
    : subject_(subject),
      draft_(draft),
      signature_(signature),
      schedule_(schedule),
      classes_(draft.graph.node_count()),
      traits_(draft.graph.node_count()) {
  const std::vector<Value> nodes = live_nodes(draft.graph);
  for (Value node : nodes) traits_[node->id].width = node->width;
  for (Value node : nodes) observe(node);
  // A choice among literals is no class of theirs, so they learn here what it is passed as.
  for (Value node : nodes) {
    const c::Type expected = node->is(Op::phi) || node->is(Op::select) ? of(node).expected : nullptr;
    if (!points_to_wide_text(expected)) continue;
    for (Value choice : node->in) {
      if (choice->is_symbol()) edit(choice->id).expected = expected;
    }
  }
  for (const auto& [node, type] : given) {
    edit(node).declared = type;
    edit(node).is_pointer = type->is(c::TypeKind::pointer);
  }
  // An address with no index shows its base to be a pointer, which then tells the base from the index elsewhere.
  for (const bool is_indexed : {false, true}) {
    for (Value node : nodes) {
      if (is_access(node) && (decompose(node->in[0]).index != nullptr) == is_indexed)
        observe_access(node->in[0], contents_of(node));
    }
  }
  for (int round = 0; round < rounds_of_spreading; ++round) {
    for (Value node : nodes) {
      if (is_access(node)) spread_declared(node);
      if ((node->is(Op::add) || node->is(Op::sub)) && node->width == draft.graph.word) observe_sum(node);
    }
  }
}

ClassId TraitTable::add_class(Width width) {
  traits_.push_back({width});
  return classes_.add();
}

void TraitTable::unite(ClassId one, ClassId other) {
  std::vector<std::pair<ClassId, ClassId>> pending{{one, other}};
  while (!pending.empty()) {
    ClassId kept = root(pending.back().first);
    ClassId joined = root(pending.back().second);
    pending.pop_back();
    if (traits_[kept].fields.size() < traits_[joined].fields.size()) std::swap(kept, joined);
    Traits& into = traits_[kept];
    if (kept == joined || into.width != traits_[joined].width) continue;
    const Traits from = std::exchange(traits_[joined], {});
    classes_.join(kept, joined);
    into.float_votes += from.float_votes;
    into.sign_votes += from.sign_votes;
    into.is_pointer |= from.is_pointer;
    into.is_called |= from.is_called;
    into.is_text |= from.is_text;
    into.step = std::gcd(into.step, from.step);
    if (into.declared == nullptr) into.declared = from.declared;
    if (into.expected == nullptr) into.expected = from.expected;
    for (const auto& [key, field] : from.fields) {
      Field& own = into.fields.try_emplace(key, field).first->second;
      own.scale = std::gcd(own.scale, field.scale);
      pending.emplace_back(own.contents, field.contents);
    }
  }
}

void TraitTable::share(ClassId holder, Value value) {
  if (!is_shared_leaf(value)) return unite(holder, value->id);
  Traits& traits = edit(holder);
  traits.is_pointer |= value->is_symbol() || value->is(Op::import);
  const CodeIndex::String* text =
      value->is(Op::address) ? subject_.index.string_containing({value->immediate}) : nullptr;
  traits.is_text |= text != nullptr && unit_of(text->encoding) == 1;
  if (value->is_constant() && value->width >= 32 && value->signed_immediate() < 0 && value->signed_immediate() > -4096)
    ++traits.sign_votes;
}

void TraitTable::vote_sign(Value value, int votes, int depth) {
  if (is_shared_leaf(value)) return;
  edit(value->id).sign_votes += votes;
  const bool is_signless =
      value->is(Op::add) || value->is(Op::sub) || value->is(Op::mul) || value->is(Op::bit_xor) || value->is(Op::bit_or);
  if (depth == 0 || !is_signless || schedule_.names(value)) return;
  for (Value operand : value->in) vote_sign(operand, votes, depth - 1);
}

void TraitTable::expect(Value value, const Parameter& parameter) {
  Traits& traits = edit(value->id);
  if (is_shared_leaf(value) && !value->is_symbol()) return;
  if (!parameter.is_speculative && (parameter.is_float || parameter.declared != nullptr))
    traits.float_votes += parameter.is_float ? 2 : -1;
  traits.is_pointer |= parameter.is_pointer;
  traits.is_text |= parameter.is_text;
  if (parameter.declared == nullptr) return;
  traits.is_pointer |= parameter.declared->is(c::TypeKind::pointer);
  if (traits.expected == nullptr && parameter.declared->is(c::TypeKind::pointer) && !is_vague(parameter.declared))
    traits.expected = parameter.declared;
}

void TraitTable::observe(Value node) {
  const auto declare = [&](const Parameter& parameter, int weight) {
    Traits& traits = edit(node->id);
    traits.float_votes += parameter.is_float                                    ? weight
                          : parameter.declared != nullptr || weight == decisive ? -weight
                                                                                : 0;
    traits.is_pointer |= parameter.is_pointer && node->width == parameter.width;
    traits.is_text |= parameter.is_text;
    if (parameter.declared == nullptr || parameter.declared->size * 8 != node->width) return;
    traits.is_pointer |= parameter.declared->is(c::TypeKind::pointer);
    if (!is_vague(parameter.declared) && (traits.declared == nullptr || weight == decisive))
      traits.declared = parameter.declared;
  };
  if (node->is(Op::entry)) {
    if (const Parameter* parameter = signature_.parameter_at(subject_.abi, node->immediate))
      declare(*parameter, decisive);
  } else if (node->is(Op::call)) {
    const Signature& callee = draft_.calls[node->immediate].signature;
    if (!is_shared_leaf(node->in[0])) edit(node->in[0]->id).is_pointer = edit(node->in[0]->id).is_called = true;
    for (size_t place = 1; place < node->in.size(); ++place) expect(node->in[place], callee.parameters[place - 1]);
    if (node->width != 0) declare(callee.results[0], 2);
  } else if (node->is(Op::ret)) {
    for (size_t place = 0; place < node->in.size(); ++place) {
      if (place == results_.size()) results_.push_back(add_class(node->in[place]->width));
      if (!signature_.results[place].is_speculative) share(results_[place], node->in[place]);
      if (!signature_.results[place].is_speculative) expect(node->in[place], signature_.results[place]);
    }
  } else if (node->is(Op::phi) || node->is(Op::select)) {
    for (size_t place = node->is(Op::select) ? 1 : 0; place < node->in.size(); ++place)
      share(node->id, node->in[place]);
  } else if (node->is(Op::result) && node->in[0]->is(Op::call)) {
    declare(*draft_.calls[node->in[0]->immediate].signature.result_at(subject_.abi, node->immediate), 2);
  } else if (changes_sign_only(node)) {
    share(node->id, node->in[0]);
  } else {
    edit(node->id).is_pointer |= node->is_symbol() || node->is(Op::import) || node->is(Op::allocate);
    observe_operation(node);
  }
}

void TraitTable::observe_operation(Value node) {
  constexpr int deepest = 2;
  const Op op = node->op;
  if (node->block != nullptr) return;
  if (gives_float(op) || node->width == 80) edit(node->id).float_votes += decisive / 10;
  if (op == Op::zext && node->in[0]->width == 32 && !schedule_.names(node)) return;
  const bool is_integer = op >= Op::add && op <= Op::sext && op != Op::eq && op != Op::ne;
  if (is_integer) --edit(node->id).float_votes;
  const bool is_signed = op == Op::slt || op == Op::sle || op == Op::sdiv || op == Op::srem || op == Op::ashr ||
                         op == Op::sext || op == Op::from_signed;
  const bool is_unsigned = op == Op::ult || op == Op::ule || op == Op::udiv || op == Op::urem || op == Op::lshr ||
                           op == Op::zext || op == Op::from_unsigned || op == Op::rotl || op == Op::rotr;
  const bool is_range_check = (op == Op::ult || op == Op::ule) &&
                              (node->in[0]->is_by_constant(Op::add) || node->in[1]->is_by_constant(Op::add));
  constexpr int64_t least_plain_factor = -(int64_t{1} << 52);
  const bool is_hashing = node->is_by_constant(Op::mul) && node->in[1]->signed_immediate() < least_plain_factor;
  const bool uses_pattern =
      is_hashing || ((op == Op::eq || op == Op::ne) && std::ranges::any_of(node->in, is_narrow_pattern));
  const int votes = is_signed ? 1 : (is_unsigned && !is_range_check) || uses_pattern ? -1 : 0;
  if (!node->is_extension() && op != Op::from_signed && op != Op::from_unsigned) edit(node->id).sign_votes += votes;
  for (Value operand : std::span(node->in.data(), ir::info(op).shape == ir::Shape::shift ? 1 : node->in.size())) {
    if (is_shared_leaf(operand)) continue;
    edit(operand->id).float_votes += takes_floats(op) ? 2 : is_integer ? -1 : 0;
    vote_sign(operand, votes, deepest);
  }
  const bool compares = ir::info(op).shape == ir::Shape::compare && !takes_floats(op);
  if (compares && node->in[1]->is_symbol()) share(node->in[0]->id, node->in[1]);
}

int TraitTable::pointer_score(Value value, int depth) const {
  if (value->is_symbol() || value->is(Op::import)) return 4;
  if (of(value).is_pointer) return 3;
  if (value->is(Op::add) || value->is(Op::sub))
    return depth == 0 ? 1
                      : std::max(pointer_score(value->in[0], depth - 1),
                                 value->is(Op::add) ? pointer_score(value->in[1], depth - 1) : 0);
  if (value->block == nullptr && !value->is(Op::entry) && !value->is(Op::select) && !value->is(Op::result)) return 0;
  const bool counts = value->is(Op::phi) && std::ranges::any_of(value->in, &Node::is_constant);
  return counts || of(value).sign_votes > 0 ? 1 : 2;
}

Decomposed TraitTable::decompose(Value address, bool is_definition) const {
  constexpr int deepest = 3;
  Decomposed parts{address};
  const auto opens = [&](Value value) {
    return value->is(Op::add) && ((is_definition && value == address) || !schedule_.names(value));
  };
  if (opens(parts.base) && parts.base->in[1]->is_constant())
    parts = {.base = parts.base->in[0], .offset = parts.base->in[1]->signed_immediate()};
  if (!opens(parts.base)) return parts;
  const size_t side = pointer_score(parts.base->in[1], deepest) > pointer_score(parts.base->in[0], deepest) ? 1 : 0;
  Value index = parts.base->in[1 - side];
  const bool is_scaled =
      index->is_by_constant(Op::mul) && !schedule_.names(index) && index->in[1]->signed_immediate() > 0;
  parts = {parts.base->in[side], is_scaled ? index->in[0] : index, is_scaled ? index->number() : 1, parts.offset};
  if (parts.index->is_by_constant(Op::add) && !schedule_.names(parts.index) && !parts.base->is_symbol()) {
    parts.offset = as_signed(parts.offset + parts.index->number() * parts.scale, address->width);
    parts.index = parts.index->in[0];
  }
  return parts;
}

void TraitTable::observe_access(Value address, Value contents) {
  const Decomposed parts = decompose(address);
  const ClassId fresh = add_class(contents->width);
  Traits& pointer = edit(parts.base->id);
  pointer.is_pointer = true;
  Field& field = pointer.fields.try_emplace({parts.offset, contents->width}, Field{fresh}).first->second;
  field.scale = std::gcd(field.scale, parts.scale);
  share(field.contents, contents);
}

// A sum that is a pointer has a pointer among its terms, and the reverse.
void TraitTable::observe_sum(Value sum) {
  const Decomposed parts = sum->is(Op::add) ? decompose(sum, true) : Decomposed{sum->in[0], sum->in[1], 1};
  const bool subtracts_pointer = sum->is(Op::sub) && pointer_score(sum->in[1], 2) >= 2;
  if (subtracts_pointer || (!of(sum).is_pointer && !of(parts.base).is_pointer) || pointer_score(parts.base, 2) == 0)
    return;
  edit(sum->id).is_pointer = edit(parts.base->id).is_pointer = true;
  if (is_shared_leaf(parts.base)) return;
  const bool is_flat =
      std::ranges::all_of(of(parts.base).fields, [](const auto& row) { return row.first.second == 8; });
  if (parts.index != nullptr && parts.offset == 0 && (parts.scale > 1 || is_flat)) unite(sum->id, parts.base->id);
  Traits& base = edit(parts.base->id);
  if (class_of(sum) == class_of(parts.base)) {
    base.step =
        std::gcd(base.step, parts.index != nullptr ? parts.scale : static_cast<uint64_t>(std::abs(parts.offset)));
  } else if (parts.index == nullptr && parts.offset > 0) {
    if (!base.fields.contains({parts.offset, 0}))
      base.fields.emplace(std::pair(parts.offset, Width{0}), Field{add_class(0)});
  }
}

void TraitTable::spread_declared(Value access) {
  const Decomposed parts = decompose(access->in[0]);
  Value contents = contents_of(access);
  const Traits& pointer = of(parts.base);
  const c::Type known = pointer.declared != nullptr ? pointer.declared : pointer.expected;
  c::Type object = known != nullptr && known->is(c::TypeKind::pointer) ? known->target : nullptr;
  int64_t offset = parts.offset;
  if (parts.base->is(Op::import))
    object = subject_.declared.library_object(subject_.image.imports[parts.base->immediate].name);
  if (const auto global =
          parts.base->is(Op::address) ? subject_.declared.global_containing({parts.base->immediate}) : std::nullopt)
    std::tie(object, offset) =
        std::pair(global->type, static_cast<int64_t>(parts.base->immediate - global->address.value));
  if (object == nullptr || is_shared_leaf(contents) || of(contents).declared != nullptr) return;
  const std::optional<Path> path = find_path(object, offset, parts.scale, contents->width / 8);
  if (!path || is_vague(path->type)) return;
  Traits& traits = edit(contents->id);
  traits.is_pointer |= path->type->is(c::TypeKind::pointer);
  if (!path->type->is(c::TypeKind::integer) || object->is(c::TypeKind::record) || pointer.declared != nullptr)
    traits.declared = path->type;
}

}  // namespace rea::native::decompile
