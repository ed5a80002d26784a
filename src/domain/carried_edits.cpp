#include "domain/carried_edits.h"

#include <algorithm>

#include "domain/made_up_names.h"
#include "domain/names.h"

namespace rea {
namespace {

class Carrier {
 public:
  Carrier(const Annotations& annotations, const BuildPrint& left, const BuildComparison& comparison)
      : annotations_(annotations), left_(left), places_(comparison.globals) {
    for (const FunctionChange& pair : comparison.functions) {
      if (pair.left && pair.right) pairs_[*pair.left] = &pair;
    }
  }

  Carriage run() && {
    std::map<uint64_t, std::string> declarations;
    for (const auto& [name, note] : annotations_.types) declarations[note.order] = note.text;
    for (const auto& [order, text] : declarations) result_.edits.push_back({.declare = text});
    std::map<Address, Note> notes = annotations_.notes;
    for (const Fingerprint& function : left_.functions) {
      const auto pair = pairs_.find(function.address);
      const bool is_wanted =
          pair != pairs_.end() && (is_made_up_name(pair->second->name) || pair->second->name == function.name);
      if (is_wanted && function.own_name && !notes[function.address].name)
        notes[function.address].name = without_parameters(*function.own_name);
    }
    for (const Place& global : left_.named_globals) {
      if (places_.contains(global.address) && !notes[global.address].name) notes[global.address].name = global.name;
    }
    for (const auto& [address, note] : notes) add(address, note);
    return std::move(result_);
  }

 private:
  // A function, an import by its name, a global, or an instruction of a function that is unchanged.
  std::optional<Edit> place_of(Address address) const {
    if (const auto pair = pairs_.find(address); pair != pairs_.end())
      return Edit{.function = hex(*pair->second->right)};
    if (const auto import = std::ranges::lower_bound(left_.imports, address, {}, &Place::address);
        import != left_.imports.end() && import->address == address)
      return Edit{.function = import->name};
    if (places_.contains(address)) return Edit{.address = hex(places_.at(address))};
    const auto after = std::ranges::upper_bound(left_.functions, address, {}, &Fingerprint::address);
    if (after == left_.functions.begin() || address - after[-1].address >= after[-1].first_part ||
        !is_unchanged(after[-1].address))
      return std::nullopt;
    return Edit{.address = hex(*pairs_.at(after[-1].address)->right + (address - after[-1].address))};
  }

  bool is_unchanged(Address entry) const {
    return pairs_.contains(entry) && pairs_.at(entry)->status == ChangeStatus::unchanged;
  }

  std::optional<std::vector<std::string>> targets_of(const Note& note) const {
    std::vector<std::string> targets;
    for (const Address target : *note.targets) {
      const std::optional<Edit> place = place_of(target);
      if (!place) return std::nullopt;
      targets.push_back(place->function ? *place->function : *place->address);
    }
    return targets;
  }

  // Each part is an edit of its own, so that one that cannot be carried does not hold back the rest.
  void add(Address address, const Note& note) {
    const std::optional<Edit> place = place_of(address);
    const auto add_part = [&](auto Edit::* part, const auto& value) {
      if (value && place) result_.edits.emplace_back(*place).*part = value;
      result_.left_behind += value && !place ? 1 : 0;
    };
    add_part(&Edit::name, note.name);
    add_part(&Edit::prototype, note.prototype);
    add_part(&Edit::type, note.type);
    add_part(&Edit::comment, note.comment);
    add_part(&Edit::no_return, note.no_return);
    const auto targets = note.targets ? targets_of(note) : std::nullopt;
    add_part(&Edit::targets, targets);
    result_.left_behind += (note.is_function ? 1 : 0) + (note.targets && !targets ? 1 : 0);
    for (const VariableNote& variable : note.variables.value_or(std::vector<VariableNote>())) {
      if (is_unchanged(address))
        result_.edits.push_back(
            {.function = place->function, .variable = variable.variable, .name = variable.name, .type = variable.type});
      result_.left_behind += is_unchanged(address) ? 0 : 1;
    }
  }

  const Annotations& annotations_;
  const BuildPrint& left_;
  const std::map<Address, Address>& places_;
  std::map<Address, const FunctionChange*> pairs_;
  Carriage result_;
};

}  // namespace

Carriage carried_edits(const Annotations& annotations, const BuildPrint& left, const BuildComparison& comparison) {
  return Carrier(annotations, left, comparison).run();
}

}  // namespace rea
