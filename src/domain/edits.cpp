#include "domain/edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "domain/names.h"
#include "domain/positions.h"
#include "domain/source_names.h"

namespace rea {
namespace {

[[noreturn]] void refuse(const std::string& problem, const std::string& remedy = {}) {
  throw Error(ErrorCode::invalid_request, problem, remedy);
}

std::string checked_name(std::string_view given) {
  std::string name(trimmed(given));
  if (is_usable_name(name)) return name;
  refuse(
      in_quotes(shortened(name, 80)) + " cannot be a name",
      "Give up to 200 letters, digits and underscores that make no address and no keyword. :: and . may join words.");
}

// What was shown before goes on being understood.
void rename(auto& note, std::optional<std::string> name) {
  if (note.name == name) return;
  std::vector<std::string> former = note.former_names.value_or(std::vector<std::string>());
  if (note.name) former.push_back(*note.name);
  std::erase(former, name);
  note.former_names = former.empty() ? std::nullopt : std::optional(std::move(former));
  note.name = std::move(name);
}

bool is_parameter(const VariableNote& note) { return note.variable.starts_with('a') && !note.variable.contains('_'); }

class Editor {
 public:
  explicit Editor(const CodeModel& model) : before_(model), annotations_(model.annotations()) {
    for (const auto& [address, note] : annotations_.notes) {
      if (note.name) names_[*note.name] = address;
    }
  }

  EditOutcome run(std::span<const NumberedEdit> edits) && {
    const auto each = [&](const auto& is_wanted, void (Editor::*step)(const NumberedEdit&)) {
      for (const NumberedEdit& edit : edits) {
        if (is_wanted(edit)) attempt(edit, [&] { (this->*step)(edit); });
      }
    };
    each([](const Edit& edit) { return edit.declare || edit.undeclare; }, &Editor::edit_types);
    check_types();
    each([](const Edit& edit) { return !edit.variable && (edit.function || edit.address); }, &Editor::edit_place);
    refresh();
    check_repairs();
    each([](const Edit& edit) { return edit.variable.has_value(); }, &Editor::edit_variable);
    check_uses_of_types();
    check_variables();
    refresh();
    const auto carried = static_cast<uint64_t>(std::ranges::count_if(edits, &NumberedEdit::is_carried));
    return {std::move(model_), {touched_.begin(), touched_.end()}, carried - dropped_.size(), dropped_.size()};
  }

 private:
  // False if a carried edit failed.
  bool attempt(const NumberedEdit& edit, const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (!edit.is_carried) throw at_edit(error, edit.index);
      dropped_.insert(&edit);
      return false;
    }
  }

  void refresh() { model_ = before_.with(annotations_); }

  void undeclare(const std::string& name) {
    const auto found = type_keys_.find(name);
    if (found == type_keys_.end()) return;
    const auto gone = annotations_.types.extract(found->second);
    for (const std::string& other : gone.mapped().names) type_keys_.erase(other);
  }

  void edit_types(const NumberedEdit& edit) {
    if (!edit.is_carried) last_type_edit_ = &edit;
    if (edit.undeclare) {
      const std::string word(split(trimmed(*edit.undeclare), ' ').back());
      const std::string name = type_keys_.contains(word) ? word : "struct " + word;
      if (!type_keys_.contains(name))
        throw Error(ErrorCode::not_found, "no analyst has declared " + in_quotes(*edit.undeclare));
      return undeclare(name);
    }
    for (TypeDeclaration& declaration : before_.types().split(*edit.declare)) {
      const auto earlier = [&](const std::string& name) { return type_keys_.contains(name); };
      if (edit.is_carried && std::ranges::any_of(declaration.names, earlier)) refuse("it is declared here");
      touched_.insert("type " + declaration.names[0]);
      if (earlier(declaration.names[0]) &&
          annotations_.types.at(type_keys_[declaration.names[0]]).text == declaration.text)
        continue;
      std::ranges::for_each(declaration.names, [&](const std::string& name) { undeclare(name); });
      for (const std::string& name : declaration.names) type_keys_[name] = declaration.names[0];
      annotations_.types[declaration.names[0]] = {declaration.names, declaration.text, next_order_};
      declared_by_[next_order_++] = &edit;
    }
  }

  void check_types() {
    refresh();
    if (declared_by_.empty() && last_type_edit_ == nullptr) return;
    std::map<std::pair<bool, uint64_t>, std::string> in_order;  // this batch's own first
    for (const auto& [name, fault] : model_->types().faults()) {
      const uint64_t order = annotations_.types.at(name).order;
      if (declared_by_.contains(order) || !before_.types().faults().contains(name))
        in_order.emplace(std::pair(!declared_by_.contains(order), order), name);
    }
    for (const auto& [place, name] : in_order) {
      const NumberedEdit* edit = place.first ? last_type_edit_ : declared_by_[place.second];
      const std::string fault = fmt::format("in {}: {}", name, model_->types().faults().at(name));
      if (edit != nullptr && !attempt(*edit, [&] { refuse(fault); })) undeclare(name);
    }
    if (!in_order.empty()) refresh();
  }

  void check_uses_of_types() {
    if (last_type_edit_ == nullptr) return;
    // True if it has another size now.
    const auto check = [&](Address user, const std::optional<std::string>& text) {
      const std::optional<uint64_t> before = text ? size_of(before_, *text) : std::nullopt;
      if (!before || size_of(*model_, *text)) return before && before != size_of(*model_, *text);
      refuse(fmt::format("{} would lose its type, {}", place_at(model_->index(), user).name, in_quotes(*text)),
             "Change or clear that type in the same batch.");
    };
    attempt(*last_type_edit_, [&] {
      for (const auto& [address, note] : annotations_.notes) {
        check(address, note.prototype);
        if (check(address, note.type)) checked_global_type(address, *note.type);
        for (const VariableNote& variable : note.variables.value_or(std::vector<VariableNote>())) {
          if (check(address, variable.type)) changed_by_.try_emplace({address, variable.variable}, last_type_edit_);
        }
      }
    });
  }

  static std::optional<uint64_t> size_of(const CodeModel& model, const std::string& type) {
    try {
      return model.types().summary(type).size;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  // A name that this batch gave counts at once.
  Address locate(const std::string& text) const {
    const auto named = names_.find(std::string(trimmed(text)));
    return named != names_.end() ? named->second : resolve(before_, text);
  }

  Address locate_function(const Edit& edit) const {
    if ((is_source(before_) || is_bytecode(before_)) &&
        (edit.define || edit.remove || edit.no_return || edit.prototype))
      refuse(is_source(before_) ? "source code states its own functions" : "bytecode states its own functions",
             "Give a name or a comment.");
    const std::optional<Address> found =
        names_.contains(*edit.function) ? std::nullopt : find_in_source(before_, *edit.function, true);
    const Address address = before_.code().destination(found ? *found : locate(*edit.function));
    const Note* note = annotations_.at(address);
    if (edit.define == true) {
      if (const Region* region = before_.region_at(address); region == nullptr || !region->executable)
        refuse(hex(address) + " is not in executable memory");
      require_boundary(address);
      return address;
    }
    if ((note != nullptr && note->is_function) || is_import(before_.index(), address)) return address;
    return resolve_function(before_, hex(address)).entry;
  }

  void require_boundary(Address address) const {
    const CodeIndex::Function* around = before_.index().function_containing(address);
    const Note* note = around != nullptr ? annotations_.at(around->entry) : nullptr;
    if (around == nullptr || (note != nullptr && note->is_function == false)) return;
    if (std::ranges::count(before_.program().body(before_.index().facts(*around)).instructions, address,
                           &ListedInstruction::address) == 0)
      refuse(
          fmt::format("{} is inside an instruction of {}", hex(address), place_at(before_.index(), around->entry).name),
          "Give the address of an instruction, or remove that function first.");
  }

  Note& note_at(Address address) {
    touched_.insert(hex(address));
    return annotations_.notes[address];
  }

  void edit_place(const NumberedEdit& edit) {
    const Address address = edit.function ? locate_function(edit) : locate(*edit.address);
    Note note = annotations_.at(address) != nullptr ? *annotations_.at(address) : Note();
    const Json given = to_json<Edit>(edit);
    for (const auto& [key, value] : edit.is_carried ? to_json(note).as_object() : JsonObject()) {
      if (!member(given, key).is_null()) refuse("it is said here already");
    }
    const std::optional<std::string> old_name = note.name;
    for (const NotePart part : edit.clear.value_or(std::vector<NotePart>())) clear(note, part);
    if (edit.define == true || edit.remove == true) note.is_function = edit.define == true;
    if (edit.no_return) note.no_return = edit.no_return;
    if (edit.comment) note.comment = checked_comment(*edit.comment);
    if (edit.type) note.type = checked_global_type(address, *edit.type);
    if (edit.targets) note.targets = checked_targets(address, *edit.targets);
    std::optional<std::string> name = edit.name;
    if (edit.prototype) set_prototype(edit, address, note, name);
    if (name) set_name(edit, address, note, checked_name(*name));
    if (edit.define == true || edit.remove == true || edit.targets) repaired_by_[address] = &edit;
    if (old_name) names_.erase(*old_name);
    if (note.name) names_[*note.name] = address;
    note_at(address) = std::move(note);
  }

  static void clear(Note& note, NotePart part) {
    if (part == NotePart::name) rename(note, std::nullopt);
    if (part == NotePart::type) note.type.reset();
    if (part == NotePart::prototype) note.prototype.reset();
    if (part == NotePart::comment) note.comment.reset();
    if (part == NotePart::define || part == NotePart::remove) note.is_function.reset();
    if (part == NotePart::no_return) note.no_return.reset();
    if (part == NotePart::targets) note.targets.reset();
    if (part == NotePart::targets) note.seen.reset();
  }

  static std::string checked_comment(std::string_view given) {
    constexpr size_t longest = 4096;
    if (given.size() > longest) refuse(fmt::format("a comment has at most {} bytes", longest));
    std::string comment(trimmed(given));
    std::erase(comment, '\r');
    return comment;
  }

  std::string checked_global_type(Address address, const std::string& text) const {
    if (before_.index().function_containing(address) != nullptr || is_import(before_.index(), address))
      refuse(hex(address) + " is code or an import, and only data has a type", "Give {function, prototype}.");
    const TypeSummary type = model_->types().summary(text);
    if (type.size == 0) refuse(in_quotes(text) + " has no size", "Give the length of an array, and define a struct.");
    const Region* region = before_.region_at(address);
    if (region == nullptr || type.size > region->range.end - address)
      refuse(fmt::format("{} has {} bytes, which run past the end of the section", in_quotes(text), type.size));
    return std::string(trimmed(text));
  }

  std::vector<Address> checked_targets(Address site, const std::vector<std::string>& given) const {
    const CodeIndex& index = before_.code();
    const CodeIndex::Function* function = index.function_containing(site);
    const Note* note = before_.annotations().at(site);
    std::vector<Address> open;
    for (const Flow& flow : function != nullptr ? index.flows(*function) : std::span<const Flow>()) {
      if (is_unresolved(flow) || flow.kind == FlowKind::switch_case) open.push_back(flow.from);
    }
    open.erase(std::ranges::unique(open).begin(), open.end());
    if (std::ranges::count(open, site) == 0 && (note == nullptr || !note->targets)) {
      open.resize(std::min<size_t>(open.size(), 20));
      throw Error(ErrorCode::invalid_request, "no indirect call or jump is open at " + hex(site),
                  "Give the address of the instruction itself.")
          .with("candidates", to_json(open));
    }
    std::set<Address> targets;
    for (const std::string& text : given) {
      const Address target = index.destination(locate(text));
      if (!may_be_code(before_, target) && !is_import(index, target)) refuse(in_quotes(text) + " is not code");
      targets.insert(target);
    }
    if (targets.empty()) refuse("targets is empty", "To take them back, give clear: [\"targets\"].");
    return {targets.begin(), targets.end()};
  }

  // The name in a prototype is the function's, unless the edit gives another.
  void set_prototype(const NumberedEdit& edit, Address address, Note& note, std::optional<std::string>& name) const {
    const TypeSummary type = model_->types().summary(*edit.prototype);
    if (!type.is_function) refuse(in_quotes(*edit.prototype) + " is no function", "Give one as in: int f(char *text)");
    if (type.unusable) refuse(*type.unusable);
    if (note.prototype != trimmed(*edit.prototype) && note.variables) std::erase_if(*note.variables, is_parameter);
    if (note.variables && note.variables->empty()) note.variables.reset();
    note.prototype = trimmed(*edit.prototype);
    const bool is_old = note.former_names && std::ranges::count(*note.former_names, type.declared_name) != 0;
    if (!name && !edit.is_carried && !is_old && is_usable_name(type.declared_name) &&
        !is_import(before_.index(), address))
      name = type.declared_name;
  }

  void set_name(const NumberedEdit& edit, Address address, Note& note, const std::string& name) {
    const CodeIndex& index = before_.index();
    if (is_import(index, address)) refuse("an import keeps the name by which it is linked", "Give it a comment.");
    const CodeIndex::Function* around = index.function_containing(address);
    if (around != nullptr && around->entry != address && note.is_function != true && !is_variable(before_, address))
      refuse(fmt::format("{} is inside {}", hex(address), place_at(index, around->entry).name),
             is_source(before_) ? "Give it a comment, or name a variable with {function, variable, name}."
                                : "Give it a comment, or split the function there with {function, define: true}.");
    if (own_names_.empty()) {
      for (const CodeIndex::Symbol& symbol : index.symbols()) {
        if (symbol.is_observed()) own_names_.emplace(index.text(symbol.name), index.destination(symbol.address));
      }
    }
    const auto [first, last] = own_names_.equal_range(name);
    if (std::any_of(first, last, [&](const auto& own) { return own.second == address; })) return rename(note, {});
    if (edit.is_carried && std::ranges::any_of(index.symbols_at(address), &CodeIndex::Symbol::is_observed))
      refuse("it has a name of its own");
    const auto given = names_.find(name);
    if (first != last || (given != names_.end() && given->second != address))
      refuse(fmt::format("{} is already the name of {}", name, hex(first != last ? first->second : given->second)),
             "Choose another name.");
    rename(note, name);
  }

  void check_repairs() {
    for (const auto& [address, edit] : repaired_by_) {
      const Note& note = annotations_.notes.at(address);
      attempt(*edit, [&] {
        const CodeIndex::Function* function = model_->code().function_at(address);
        if (note.is_function == true && function == nullptr) refuse("no instruction starts at " + hex(address));
        if (note.is_function == false && function != nullptr) refuse(hex(address) + " cannot be removed");
      });
    }
  }

  const Pseudocode& pseudocode_of(Address entry) {
    const auto [known, is_new] = pseudocode_.try_emplace(entry);
    if (is_new) known->second = model_->required_decompiler().pseudocode(resolve_function(*model_, hex(entry)), 1);
    return known->second;
  }

  VariableNote find_variable(Address entry, const std::string& wanted) {
    const Note* note = annotations_.at(entry);
    const auto notes =
        note != nullptr && note->variables ? std::span(*note->variables) : std::span<const VariableNote>();
    if (const auto named = std::ranges::find(notes, wanted, &VariableNote::name); named != notes.end()) return *named;
    const std::vector<SourceVariable>& shown = pseudocode_of(entry).variables;
    auto variable = std::ranges::find(shown, wanted, &SourceVariable::name);
    if (variable == shown.end()) variable = std::ranges::find(shown, wanted, &SourceVariable::key);
    const std::string key = variable != shown.end() ? variable->key : wanted;
    for (const VariableNote& known : notes) {
      const bool was_named = known.former_names && std::ranges::count(*known.former_names, wanted) != 0;
      if (known.variable == key || (variable == shown.end() && was_named)) return known;
    }
    if (variable != shown.end())
      return {.variable = key,
              .former_names = variable->name == key ? std::nullopt : std::optional(std::vector{variable->name})};
    std::vector<std::string> names;
    for (const SourceVariable& other : std::span(shown).first(std::min<size_t>(shown.size(), 60)))
      names.push_back(other.name);
    throw Error(ErrorCode::not_found,
                fmt::format("{} has no variable {}", place_at(model_->index(), entry).name, in_quotes(wanted)),
                "Give a name that its pseudocode shows.")
        .with("variables", to_json(names));
  }

  void edit_variable(const NumberedEdit& edit) {
    const Address entry = resolve_function(*model_, *edit.function).entry;
    VariableNote variable = find_variable(entry, std::string(trimmed(*edit.variable)));
    if (edit.is_carried && (variable.name || variable.type)) refuse("it is said here already");
    for (const NotePart part : edit.clear.value_or(std::vector<NotePart>())) {
      if (part == NotePart::name) rename(variable, std::nullopt);
      if (part == NotePart::type) variable.type.reset();
    }
    if (edit.name) rename(variable, checked_name(*edit.name));
    if (edit.name && variable.name->find_first_of(":.~$") != std::string::npos) refuse("a variable's name is one word");
    if (edit.type && model_->types().summary(*edit.type).size == 0) refuse(in_quotes(*edit.type) + " has no size");
    if (edit.type) variable.type = trimmed(*edit.type);
    if (edit.name || edit.type) changed_by_[{entry, variable.variable}] = &edit;
    set_variable(entry, std::move(variable));
  }

  void set_variable(Address entry, VariableNote variable) {
    Note& note = note_at(entry);
    std::vector<VariableNote> all = note.variables.value_or(std::vector<VariableNote>());
    std::erase_if(all, [&](const VariableNote& other) { return other.variable == variable.variable; });
    if (variable.name || variable.type) all.push_back(std::move(variable));
    std::ranges::sort(all, {}, &VariableNote::variable);
    note.variables = all.empty() ? std::nullopt : std::optional(std::move(all));
  }

  void check_variables() {
    if (changed_by_.empty()) return;
    refresh();
    pseudocode_.clear();
    for (const auto& [place, edit] : changed_by_) {
      const auto& [entry, key] = place;
      const bool stands = attempt(*edit, [&] {
        const Pseudocode& code = pseudocode_of(entry);
        if (code.unapplied.contains(key))
          refuse(fmt::format("{} in {}: {}", edit->variable.value_or(key), place_at(model_->index(), entry).name,
                             code.unapplied.at(key)));
      });
      if (!stands) set_variable(entry, {key});
    }
  }

  const CodeModel& before_;
  Annotations annotations_;
  std::unique_ptr<CodeModel> model_;  // as of the last refresh
  std::map<std::string, Address> names_;
  std::unordered_multimap<std::string_view, Address> own_names_;
  std::map<Address, Pseudocode> pseudocode_;
  std::set<std::string> touched_;
  std::map<std::string, std::string, std::less<>> type_keys_ = annotations_.type_keys();
  uint64_t next_order_ = annotations_.next_order();

  // Whose fault it is if a check fails.
  const NumberedEdit* last_type_edit_ = nullptr;
  std::map<uint64_t, const NumberedEdit*> declared_by_;
  std::map<Address, const NumberedEdit*> repaired_by_;
  std::map<std::pair<Address, std::string>, const NumberedEdit*> changed_by_;
  std::set<const NumberedEdit*> dropped_;
};

}  // namespace

EditOutcome apply_edits(const CodeModel& model, std::span<const NumberedEdit> edits) {
  return Editor(model).run(edits);
}

}  // namespace rea
