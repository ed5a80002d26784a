#include "domain/carried_edits.h"

#include <algorithm>

#include "domain/names.h"

namespace rea {
namespace {

// Each part is an edit of its own, so that one that cannot be carried does not hold back the rest.
void add_parts(std::vector<Edit>& edits, const Edit& place, const Note& note) {
  const auto add = [&](auto Edit::* part, const auto& value) {
    if (value) edits.emplace_back(place).*part = value;
  };
  add(&Edit::name, note.name);
  add(&Edit::prototype, note.prototype);
  add(&Edit::type, note.type);
  add(&Edit::comment, note.comment);
  add(&Edit::no_return, note.no_return);
}

void add_function(std::vector<Edit>& edits, const Annotations& annotations, const Fingerprint& source,
                  const FunctionChange& pair) {
  const std::string entry = hex(*pair.right);
  Note note = annotations.at(source.address) != nullptr ? *annotations.at(source.address) : Note();
  const bool is_unnamed = pair.name.starts_with("sub_") || pair.name == source.name;
  if (!note.name && source.own_name && is_unnamed) note.name = without_parameters(*source.own_name);
  add_parts(edits, {.function = entry}, note);
  if (pair.status != ChangeStatus::unchanged) return;
  for (const VariableNote& variable : note.variables.value_or(std::vector<VariableNote>()))
    edits.push_back({.function = entry, .variable = variable.variable, .name = variable.name, .type = variable.type});
  for (auto inner = annotations.notes.upper_bound(source.address);
       inner != annotations.notes.end() && inner->first < source.address + source.first_part; ++inner) {
    if (inner->second.comment)
      edits.push_back(
          {.address = hex(*pair.right + (inner->first - source.address)), .comment = inner->second.comment});
  }
}

}  // namespace

std::vector<Edit> carried_edits(const Annotations& annotations, const BuildPrint& left,
                                const BuildComparison& comparison) {
  std::vector<Edit> edits;
  std::map<uint64_t, std::string> declarations;
  for (const auto& [name, note] : annotations.types) declarations[note.order] = note.text;
  edits.reserve(declarations.size());
  for (const auto& [order, text] : declarations) edits.push_back({.declare = text});
  for (const FunctionChange& pair : comparison.functions) {
    if (pair.left && pair.right)
      add_function(edits, annotations, *std::ranges::lower_bound(left.functions, *pair.left, {}, &Fingerprint::address),
                   pair);
  }
  for (const auto& [source, destination] : comparison.globals) {
    Note note = annotations.at(source) != nullptr ? *annotations.at(source) : Note();
    const auto named = std::ranges::lower_bound(left.named_globals, source, {}, &Place::address);
    if (!note.name && named != left.named_globals.end() && named->address == source) note.name = named->name;
    add_parts(edits, {.address = hex(destination)}, note);
  }
  return edits;
}

}  // namespace rea
