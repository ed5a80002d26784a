#include "javascript/flow/traits.h"

#include "javascript/words.h"

namespace rea::javascript {
namespace {

constexpr uint32_t most_nodes_of_function = 400, most_nodes_of_loop = 150, most_nodes_of_helper = 100;

// Whether the value of `part` may be more to `parent` than something to test or to count with.
bool carries(const Node& parent, const Node& part, bool is_carried) {
  if (part.field == Field::condition || parent.kind == Kind::unary || parent.kind == Kind::update) return false;
  switch (parent.kind) {
    case Kind::binary:
      return is_carried && (parent.has(Mark::plus) || parent.has(Mark::logical));
    case Kind::member:
    case Kind::subscript:
    case Kind::ternary:
    case Kind::transparent:
    case Kind::sequence:
      return is_carried;
    case Kind::switch_statement:
    case Kind::switch_case:
    case Kind::expression_statement:
      return false;
    default:
      return true;
  }
}

class TraitReader {
 public:
  TraitReader(const Script& script, const Node& function, Traits& traits) : script_(script), traits_(traits) {
    const Node* list = function.child(Field::parameters);
    for (const Node& parameter : list != nullptr ? list->children() : function.no_children())
      parameters_.push_back(&parameter);
    if (const Node* only = function.child(function.is_function() ? Field::parameter : Field::left))
      parameters_.push_back(only);
    for (size_t place = 0; place < parameters_.size(); ++place) {
      if (parameters_[place]->has(Mark::is_property)) traits_.carried |= bits_of(place);
    }
    visit(function, true);
  }

 private:
  uint16_t bits_of(size_t place) const {
    const bool is_rest =
        parameters_[place]->kind == Kind::rest_pattern || parameters_[place]->child(Kind::rest_pattern) != nullptr;
    return place < 16 ? (is_rest ? 0xffff : 1) << place : 0;
  }

  void visit_variable(const Node& node) {
    if (script_.syntax.text_of(node) == "arguments") {
      traits_.takes_any_number = true;
      traits_.carried = 0xffff;
    }
    const Binding* binding = script_.scopes.binding_of(node);
    for (size_t place = 0; binding != nullptr && !node.has(Mark::declares) && place < parameters_.size(); ++place) {
      const Node& parameter = *parameters_[place];
      if (parameter.holds(*binding->declaration) || (parameter.is_variable() && parameter.link == node.link))
        (node.field == Field::object && parameter.count <= 2 && parameter.kind != Kind::rest_pattern
             ? traits_.opened
             : traits_.carried) |= bits_of(place);
    }
  }

  void visit(const Node& node, bool is_carried) {
    if (node.is_variable() && is_carried) visit_variable(node);
    traits_.uses_this |= node.kind == Kind::this_value || node.kind == Kind::super || node.has(Mark::is_property);
    traits_.takes_any_number |= node.kind == Kind::rest_pattern;
    traits_.copies_exports |= node.kind == Kind::for_each ||
                              (node.kind == Kind::property &&
                               is_one_of(script_.syntax.text_of(node), "__esModule exports enumerable defineProperty"));
    for (const Node& part : node.children()) visit(part, carries(node, part, is_carried));
  }

  const Script& script_;
  Traits& traits_;
  std::vector<const Node*> parameters_;
};

}  // namespace

Traits::Traits(const Script& script, const Node& function) {
  const Node* body = function.child(Field::body);
  is_small = function.is_function() ? function.count <= most_nodes_of_function
                                    : body != nullptr && body->count <= most_nodes_of_loop;
  if (!is_small) return;
  const TraitReader reader(script, function, *this);
  copies_exports &= function.count <= most_nodes_of_helper || !function.is_function();
}

}  // namespace rea::javascript
