#include "native/decompile/known/parse/declarations.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "native/decompile/known/parse/constants.h"
#include "native/decompile/known/parse/keywords.h"
#include "native/decompile/known/parse/record_layout.h"

namespace rea::native {
namespace {

using c::TypeKind;

std::string in_brief(std::string_view name) { return in_quotes(shortened(name, 60)); }

}  // namespace

class DeclarationParser {
 public:
  DeclarationParser(Declarations& scope, std::string_view text)
      : scope_(scope), platform_(scope.platform_), tokens_(text) {}

  void read_declarations() {
    while (!tokens_.at_end()) {
      if (!tokens_.take(";")) read_declaration();
    }
  }

  c::Type read_whole_type() {
    const c::Type type = read_type();
    if (!tokens_.at_end()) tokens_.fail_expecting("the end of the type");
    return type;
  }

  Declarations::Declared read_whole_declaration() {
    may_define_ = false;
    const auto [name, type] = read_declared(read_specifiers());
    tokens_.take(";");
    if (!tokens_.at_end()) tokens_.fail_expecting("the end of the declaration");
    return {std::string(name), type};
  }

 private:
  using Role = Declarations::Role;
  using Meaning = Declarations::Meaning;

  struct Specifiers {
    c::Type type = nullptr;
    c::TypeNode* untagged = nullptr;  // `type`, if it is defined here and still has no name
    std::optional<c::Convention> convention;
    bool is_typedef = false;
  };

  // From the name outwards: a pointer, an array whose `size` is its length, or a function, each with no target yet.
  struct Declarator {
    std::string_view name;
    std::vector<c::TypeNode> steps;
    std::optional<c::Convention> convention;  // for the next function among the steps
  };

  class Nested {
   public:
    explicit Nested(DeclarationParser& parser) : depth_(parser.depth_) { parser.check_depth(++depth_); }
    ~Nested() { --depth_; }

   private:
    size_t& depth_;
  };

  void read_declaration() {
    Specifiers specifiers = read_specifiers();
    if (tokens_.at_end() || tokens_.take(";")) return;
    do {
      auto [name, type] = read_declared(specifiers);
      if (name.empty()) tokens_.fail_expecting("a name");
      if (!specifiers.is_typedef) {
        if (type->is(TypeKind::none)) tokens_.fail(in_brief(name) + " cannot be void");
      } else if (type == specifiers.untagged) {
        std::exchange(specifiers.untagged, nullptr)->name = name;
      } else if (type->is_scalar() || type->is(TypeKind::array)) {
        c::TypeNode copy = *type;
        copy.name = name;
        type = add(std::move(copy));
      }
      define(name, {specifiers.is_typedef ? Role::type : Role::symbol, type});
    } while (tokens_.take(","));
    if (!tokens_.at_end()) tokens_.expect(";");
  }

  void define(std::string_view name, const Meaning& meaning) {
    const auto [entry, is_new] = scope_.names_.emplace(name, meaning);
    const Meaning& earlier = entry->second;
    if (!is_new &&
        (earlier.role != meaning.role || meaning.role == Role::constant || !c::same(earlier.type, meaning.type)))
      tokens_.fail(in_brief(name) + " is already declared as something else");
  }

  c::Type read_type() {
    const auto [name, type] = read_declared(read_specifiers());
    if (!name.empty()) tokens_.fail("a type has no name of its own, but " + in_brief(name) + " is given");
    return type;
  }

  Specifiers read_specifiers() {
    const Nested nested(*this);
    Specifiers result;
    std::vector<std::string_view> words;
    for (read_modifiers(tokens_, result.convention); tokens_.at_word(); read_modifiers(tokens_, result.convention)) {
      const std::string_view word = tokens_.peek();
      if (tokens_.take("typedef")) {
        result.is_typedef = true;
      } else if (is_basic_type_word(word)) {
        words.push_back(tokens_.next());
      } else if (result.type != nullptr || !words.empty()) {
        break;
      } else if (word == "struct" || word == "union" || word == "enum") {
        read_tagged(result);
      } else {
        if (!at_type_name()) tokens_.fail(in_brief(word) + " is not a known type");
        result.type = scope_.find(tokens_.next())->type;
      }
    }
    if (result.type == nullptr && words.empty()) tokens_.fail_expecting("a type");
    if (!words.empty()) result.type = result.type == nullptr ? basic_type(words, platform_) : nullptr;
    if (result.type == nullptr) tokens_.fail("the words before this make no type");
    return result;
  }

  bool at_type_name() {
    const Meaning* meaning = scope_.find(tokens_.peek());
    return meaning != nullptr && meaning->role == Role::type;
  }

  void read_tagged(Specifiers& specifiers) {
    const std::string_view keyword = tokens_.next();
    const Role role = keyword == "struct" ? Role::struct_tag : keyword == "union" ? Role::union_tag : Role::enum_tag;
    const bool is_packed = take_packed(tokens_);
    read_modifiers(tokens_, specifiers.convention);
    const std::string tag(tokens_.at_word() ? tokens_.next() : "");
    const bool is_definition = tokens_.peek() == "{";
    if (tag.empty() && !is_definition) tokens_.fail_expecting("a tag or \"{\"");

    if (is_definition && !may_define_) tokens_.fail("a type cannot be defined here; declare it first");

    Meaning untagged;
    Meaning* meaning = tag.empty() ? nullptr : scope_.find("struct " + tag);
    if (meaning == nullptr && role == Role::enum_tag && !is_definition) meaning = complete(tag);
    if (meaning == nullptr) {
      if (!may_define_) tokens_.fail(fmt::format("{} {} is not declared", keyword, in_brief(tag)));
      if (role == Role::enum_tag && !is_definition) tokens_.fail("enum " + in_brief(tag) + " is not defined");
      c::TypeNode* node = scope_.table_.add({.kind = TypeKind::record, .name = tag});
      meaning = tag.empty() ? &untagged : &scope_.names_["struct " + tag];
      *meaning = {.role = role, .type = node, .undefined = node};
    }
    if (meaning->role != role && !meaning->is_adopted)
      tokens_.fail(in_brief(tag) + " is already the tag of another kind of type");
    specifiers.type = meaning->type;
    if (!is_definition) return;

    c::TypeNode* node = std::exchange(meaning->undefined, nullptr);
    if (node == nullptr) tokens_.fail(fmt::format("{} {} is defined twice", keyword, in_brief(tag)));
    tokens_.expect("{");
    if (role == Role::enum_tag) {
      if (is_packed) tokens_.fail("a packed enum is not supported; use an integer of its size");
      read_enumerators(*node);
    } else {
      read_fields(*node, role == Role::union_tag, is_packed || ends_packed(tokens_));
      take_packed(tokens_);
    }
    if (tag.empty()) specifiers.untagged = node;
  }

  Meaning* complete(const std::string& tag) {
    if (scope_.supplier_) scope_.supplier_("struct " + tag, true);
    return scope_.find("struct " + tag);
  }

  void read_enumerators(c::TypeNode& node) {
    int64_t least = 0;
    int64_t greatest = 0;
    uint64_t next = 0;
    do {
      if (tokens_.peek() == "}" && !node.enumerators.empty()) break;
      if (!tokens_.at_word()) tokens_.fail_expecting("the name of an enumerator");
      const std::string_view name = tokens_.next();
      const int64_t value = tokens_.take("=") ? read_integer() : static_cast<int64_t>(next);
      define(name, {.role = Role::constant, .value = value});
      node.enumerators.push_back({std::string(name), value});
      least = std::min(least, value);
      greatest = std::max(greatest, value);
      next = static_cast<uint64_t>(value) + 1;
    } while (tokens_.take(","));
    tokens_.expect("}");
    const bool is_always_int = platform_.system == System::windows;
    node.kind = TypeKind::integer;
    node.is_signed = least < 0 || is_always_int;
    node.size = is_always_int || (least >= INT32_MIN && greatest <= (least < 0 ? INT32_MAX : UINT32_MAX)) ? 4 : 8;
  }

  void read_fields(c::TypeNode& record, bool is_union, bool is_packed) {
    RecordLayout layout(platform_, is_union, is_packed);
    std::vector<c::Member> fields;
    while (!tokens_.take("}")) {
      const Specifiers specifiers = read_specifiers();
      do {
        read_field(specifiers, layout, fields);
        if (layout.size() > largest_size) tokens_.fail("a record is larger than 2^48 bytes");
      } while (tokens_.take(","));
      tokens_.expect(";");
    }
    std::set<std::string_view> names;
    for (const c::Member& field : fields) {
      if (!names.insert(field.name).second) tokens_.fail("two fields are named " + in_brief(field.name));
    }
    std::ranges::stable_sort(fields, {}, &c::Member::offset);
    record.members = std::move(fields);
    record.size = layout.size();
    measured(&record);
    scope_.traits_[&record].alignment = layout.alignment();
  }

  void read_field(const Specifiers& specifiers, RecordLayout& layout, std::vector<c::Member>& fields) {
    const auto [name, type] = read_declared(specifiers);
    if (tokens_.take(":")) {
      const auto width = static_cast<uint64_t>(read_integer());
      if (!type->is(TypeKind::integer) && !type->is(TypeKind::boolean)) tokens_.fail("a bit-field must be an integer");
      if (width > 8 * type->size) tokens_.fail("the width of a bit-field does not fit its type");
      return layout.add_bit_field(type, width, !name.empty());
    }
    if (name.empty() && (type != specifiers.untagged || !type->is(TypeKind::record))) tokens_.fail_expecting("a name");
    const uint64_t offset = layout.add_field(platform_.stored_size(type), alignment_of(type));
    if (!name.empty()) return fields.push_back({std::string(name), type, offset});
    for (const c::Member& inner : type->members) fields.push_back({inner.name, inner.type, offset + inner.offset});
  }

  // Fails for a type that has no size.
  uint64_t alignment_of(c::Type type) {
    if (type->is(TypeKind::array)) return alignment_of(type->target);
    if (type->is_scalar() || type == float128_type()) return platform_.scalar_alignment(type);
    if (!type->is(TypeKind::record)) tokens_.fail("void and functions have no size");
    if (scope_.traits_[type].alignment == 0) complete(type->name);
    const uint64_t alignment = scope_.traits_[type].alignment;
    if (alignment == 0) tokens_.fail("the size of " + in_brief(type->name) + " is not known here");
    return alignment;
  }

  // The name is empty if there is none.
  std::pair<std::string_view, c::Type> read_declared(const Specifiers& specifiers) {
    Declarator declarator{.convention = specifiers.convention};
    read_declarator(declarator);
    std::optional<c::Convention> trailing;
    read_modifiers(tokens_, trailing);
    const auto function = std::ranges::find(declarator.steps, TypeKind::function, &c::TypeNode::kind);
    if (trailing && function != declarator.steps.end()) set_convention(*function, *trailing);

    c::Type type = specifiers.type;
    for (c::TypeNode& step : std::views::reverse(declarator.steps)) type = derived(std::move(step), type);
    return {declarator.name, type};
  }

  void read_declarator(Declarator& declarator) {
    const Nested nested(*this);
    size_t pointers = 0;
    read_modifiers(tokens_, declarator.convention);
    for (; tokens_.take("*"); check_depth(++pointers)) read_modifiers(tokens_, declarator.convention);
    if (at_inner_declarator()) {
      tokens_.next();
      read_declarator(declarator);
      tokens_.expect(")");
    } else if (tokens_.at_word()) {
      declarator.name = tokens_.next();
    }
    for (; tokens_.peek() == "(" || tokens_.peek() == "["; check_depth(declarator.steps.size())) {
      c::TypeNode& step = declarator.steps.emplace_back(tokens_.next() == "(" ? read_parameters() : read_length());
      if (step.is(TypeKind::function) && declarator.convention)
        set_convention(step, *std::exchange(declarator.convention, std::nullopt));
    }
    declarator.steps.insert(declarator.steps.end(), pointers,
                            {.kind = TypeKind::pointer, .size = platform_.data_model.pointer_size});
  }

  // As opposed to the parameters of a function that has no name.
  bool at_inner_declarator() {
    if (tokens_.peek() != "(") return false;
    const Tokens start = tokens_;
    tokens_.next();
    std::optional<c::Convention> ignored;
    read_modifiers(tokens_, ignored);
    const std::string_view word = tokens_.peek();
    const bool is_type = is_basic_type_word(word) || word == "struct" || word == "union" || word == "enum";
    const bool is_inner = word == "*" || word == "(" || (tokens_.at_word() && !is_type && !at_type_name());
    tokens_ = start;
    return is_inner;
  }

  // Compilers ignore a convention wherever the callee could not follow it.
  void set_convention(c::TypeNode& function, c::Convention convention) const {
    if (platform_.architecture == Architecture::x86 && !function.is_variadic) function.convention = convention;
  }

  c::TypeNode read_length() {
    std::optional<c::Convention> ignored;
    read_modifiers(tokens_, ignored);
    const int64_t length = tokens_.peek() == "]" ? 0 : read_integer();
    if (length < 0) tokens_.fail("the length of an array is negative");
    tokens_.expect("]");
    return {.kind = TypeKind::array, .size = static_cast<uint64_t>(length)};
  }

  c::TypeNode read_parameters() {
    c::TypeNode function{.kind = TypeKind::function, .has_prototype = !tokens_.take(")")};
    if (!function.has_prototype) return function;
    do {
      function.is_variadic = tokens_.take("...");
      if (function.is_variadic) break;
      auto [name, type] = read_declared(read_specifiers());
      if (type->is(TypeKind::none)) {
        if (name.empty() && function.members.empty()) break;
        tokens_.fail("a parameter cannot be void");
      }
      if (type->is(TypeKind::array) || type->is(TypeKind::function)) {
        type = derived({.kind = TypeKind::pointer, .size = platform_.data_model.pointer_size},
                       type->is(TypeKind::array) ? type->target : type);
      }
      function.members.push_back({std::string(name), type});
    } while (tokens_.take(","));
    tokens_.expect(")");
    return function;
  }

  c::Type derived(c::TypeNode step, c::Type target) {
    if (step.is(TypeKind::function) && (target->is(TypeKind::function) || target->is(TypeKind::array)))
      tokens_.fail("a function cannot return a function or an array");
    if (!step.is(TypeKind::array)) {
      step.target = target;
      return add(std::move(step));
    }
    const uint64_t alignment = alignment_of(target);
    const uint64_t stride = platform_.stored_size(target);
    if (stride != 0 && step.size > largest_size / stride) tokens_.fail("an array is larger than 2^48 bytes");
    const c::Type array = padded_array(scope_.table_, target, stride, step.size);
    if (array->target != target) scope_.traits_[array->target].alignment = alignment;
    return measured(array);
  }

  c::Type add(c::TypeNode node) { return measured(scope_.table_.add(std::move(node))); }

  // A short text can nest and repeat types without limit through typedefs, and all that reads a type recurses.
  c::Type measured(c::Type type) {
    Declarations::Traits traits{.depth = 1, .parts = 1};
    const auto include = [&](c::Type part) {
      traits.depth = std::max(traits.depth, scope_.traits_[part].depth + 1);
      traits.parts += scope_.traits_[part].parts;
    };
    const bool points_to_name =
        type->is(TypeKind::pointer) && type->target->is(TypeKind::record) && !type->target->name.empty();
    if (type->target != nullptr && !points_to_name) include(type->target);
    for (const c::Member& member : type->members) include(member.type);
    check_depth(traits.depth);
    if (traits.parts > most_parts) tokens_.fail(fmt::format("a type has more than {} parts", most_parts));
    scope_.traits_[type] = traits;
    return type;
  }

  void check_depth(size_t depth) const {
    if (depth > deepest_nesting) tokens_.fail(fmt::format("types are nested more than {} deep", deepest_nesting));
  }

  int64_t read_integer() {
    const Nested nested(*this);
    return read_constant(tokens_, [&]() -> std::optional<int64_t> {
      if (tokens_.take("sizeof")) {
        tokens_.expect("(");
        const c::Type type = read_type();
        alignment_of(type);
        tokens_.expect(")");
        return platform_.stored_size(type);
      }
      const Meaning* meaning = tokens_.at_word() ? scope_.find(tokens_.peek()) : nullptr;
      if (meaning == nullptr || meaning->role != Role::constant) return std::nullopt;
      tokens_.next();
      return meaning->value;
    });
  }

  Declarations& scope_;
  const Platform& platform_;
  Tokens tokens_;
  size_t depth_ = 0;
  bool may_define_ = true;
};

void Declarations::declare(std::string_view text) { DeclarationParser(*this, text).read_declarations(); }

c::Type Declarations::type(std::string_view text) { return DeclarationParser(*this, text).read_whole_type(); }

Declarations::Declared Declarations::declared(std::string_view text) {
  return DeclarationParser(*this, text).read_whole_declaration();
}

void Declarations::adopt(std::string_view name, c::Type type) {
  adopted_alignment(type);
  names_.emplace(name,
                 Meaning{.role = name.contains(' ') ? Role::struct_tag : Role::type, .type = type, .is_adopted = true});
}

uint64_t Declarations::adopted_alignment(c::Type type) {
  if (type->is(TypeKind::array)) return adopted_alignment(type->target);
  if (!type->is(TypeKind::record)) return type->is_scalar() ? platform_.scalar_alignment(type) : 0;
  if (traits_[type].alignment != 0 || type->size == 0) return traits_[type].alignment;
  uint64_t alignment = 1;
  for (const c::Member& field : type->members) alignment = std::max(alignment, adopted_alignment(field.type));
  return traits_[type].alignment = alignment;
}

c::Type Declarations::symbol(std::string_view name) {
  const Meaning* meaning = find(name);
  return meaning != nullptr && meaning->role == Role::symbol ? meaning->type : nullptr;
}

c::Type Declarations::type_named(std::string_view name) {
  const Meaning* meaning = find(name);
  return meaning != nullptr && meaning->role != Role::symbol ? meaning->type : nullptr;
}

Declarations::Meaning* Declarations::find(std::string_view name) {
  if (supplier_ && !names_.contains(name)) supplier_(name, false);
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : &found->second;
}

}  // namespace rea::native
