#include "native/decompile/c/file/contents.h"

#include "base/parallel.h"
#include "native/decompile/c/algebra.h"
#include "native/decompile/c/file/startup.h"
#include "native/decompile/c/file/wrapping.h"

namespace rea::native::c {
namespace {

class Gatherer {
 public:
  Gatherer(const Image& image, const CodeIndex& index, const CodeIndex::Function* root, bool is_in_place)
      : image_(image),
        index_(index),
        contents_{.root = root,
                  .startup = startup_functions(image, index),
                  .data = DataPlan(image, index),
                  .is_in_place = is_in_place} {
    if (root != nullptr) {
      need_function(root->entry);
      return;
    }
    for (const CodeIndex::Function& function : index.functions()) {
      if (function.origin != FunctionOrigin::stub && !contents_.startup.contains(function.entry))
        need_function(function.entry);
    }
    for (const CodeIndex::Symbol& symbol : index.symbols()) {
      if (is_exported_data(image, symbol)) {
        if (symbol.size == 0)
          contents_.data.reach(symbol.address);
        else
          contents_.data.use(symbol.address, symbol.size);
      }
    }
  }

  Contents gather(const Decompile& decompile, unsigned jobs) && {
    do {
      const std::vector<Function*> round = std::exchange(waiting_, {});
      parallel_for(round.size(), jobs, [&](size_t number) {
        Function& function = *round[number];
        if (const CodeIndex::Function* known = index_.function_at(function.entry)) function = decompile(*known);
        make_wrapping_explicit(function.body);
      });
      for (Function* function : round) {
        if (function->failure) continue;
        walk_statements(function->body, [&](const Statement& statement) {
          if (statement.value) note(*statement.value, nullptr, *function);
        });
      }
      for (const Pointee& pointee : contents_.data.follow_pointers()) {
        if (pointee.kind == Pointee::Kind::import) contents_.imports.try_emplace(pointee.import);
        if (pointee.kind != Pointee::Kind::import && !contents_.startup.contains(pointee.address))
          need_function(pointee.address);
      }
    } while (!waiting_.empty());
    return std::move(contents_);
  }

 private:
  void need_function(Address entry) {
    const auto [place, is_new] = contents_.functions.try_emplace(entry);
    if (!is_new) return;
    place->second = {.entry = entry, .failure = "no function was found at " + hex(entry)};
    if (!contents_.is_in_place || entry == contents_.root->entry) waiting_.push_back(&place->second);
  }

  static void limit(Function& function, const std::string& sentence) {
    if (std::ranges::count(function.limitations, sentence) == 0) function.limitations.push_back(sentence);
  }

  void note_import(size_t number, Type type, Function& user) {
    const auto rank = [](Type use) {
      return use == nullptr ? 0 : !use->is(TypeKind::function) ? 1 : use->has_prototype ? 3 : 2;
    };
    Type& declared = contents_.imports[number];
    if (rank(type) > rank(declared)) declared = type;
    const std::string& name = image_.imports.at(number).name;
    if (name.ends_with("__tls_get_addr") && !contents_.is_in_place)
      limit(user, "it uses thread-local data that the loader places");
  }

  void note_object(const Expression& object, bool is_taken, Function& user) {
    if (contents_.is_in_place) return;
    const Address address{object.number};
    if (std::ranges::count(image_.thread_slots, address, &ThreadSlot::slot) != 0) note_thread_pointer(user);
    Pointee pointee = is_taken ? contents_.data.reach(address) : contents_.data.use(address, object.type->size);
    if (pointee.kind == Pointee::Kind::import) contents_.imports.try_emplace(pointee.import);
    const CodeIndex::Function* owner = index_.function_containing(address);
    if (pointee.kind != Pointee::Kind::number || (owner != nullptr && owner->entry == user.entry)) return;
    if (owner != nullptr) pointee = contents_.data.reach_from_code(address);
    if (pointee.kind == Pointee::Kind::number) limit(user, "the address " + hex(address) + " stays a mere number");
  }

  void note_thread_pointer(Function& user) {
    if (contents_.is_in_place) return;
    if (image_.thread_data && image_.thread_data->adjoins_thread_pointer) {
      if (!std::exchange(contents_.has_thread_data, true)) contents_.data.scan(image_.thread_data->initial);
    } else {
      limit(user, "it uses thread-local data that the loader places");
    }
  }

  void note(const Expression& expression, const Expression* parent, Function& user) {
    if (expression.is(ExpressionKind::function)) need_function({expression.number});
    if (expression.is(ExpressionKind::import)) note_import(expression.number, expression.type, user);
    if (expression.is(ExpressionKind::global)) note_object(expression, is_address_taken(expression, parent), user);
    // What looks like text may be the start of a record or a table, unless a library takes it as text.
    const bool is_only_text =
        parent != nullptr && parent->is(ExpressionKind::call) && parent->operands[0].is(ExpressionKind::import);
    if (expression.is(ExpressionKind::string) && (is_wide_string(expression) || !is_only_text))
      note_object(expression, true, user);
    if (expression.is(ExpressionKind::builtin) && expression.operation == ir::Op::entry && expression.operands.empty())
      note_thread_pointer(user);
    for (const Expression& operand : expression.operands) note(operand, &expression, user);
  }

  const Image& image_;
  const CodeIndex& index_;
  Contents contents_;
  std::vector<Function*> waiting_;
};

}  // namespace

Contents gather_contents(const Image& image, const CodeIndex& index, const Decompile& decompile,
                         const CodeIndex::Function* root, unsigned jobs, bool is_in_place) {
  return Gatherer(image, index, root, is_in_place).gather(decompile, jobs);
}

bool is_address_taken(const Expression& object, const Expression* parent) {
  return !object.type->is_scalar() ||
         (parent != nullptr && parent->is(ExpressionKind::unary) && parent->op == Operator::address_of);
}

bool is_wide_string(const Expression& expression) {
  return expression.is(ExpressionKind::string) && expression.type->target != nullptr &&
         expression.type->target->size > 1;
}

bool is_exported_data(const Image& image, const CodeIndex::Symbol& symbol) {
  const bool is_per_thread = image.thread_data && image.thread_data->initial.contains(symbol.address);
  const Section* section = image.section_at(symbol.address);
  return symbol.exported && symbol.kind == SymbolKind::data && !is_per_thread && section != nullptr &&
         symbol.size <= section->range.end - symbol.address && (symbol.size != 0 || image.format != Format::elf);
}

}  // namespace rea::native::c
