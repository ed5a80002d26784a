#pragma once

// Turns an analyst's edits into annotations, and checks that each has the effect that it asks for.

#include "base/error.h"
#include "domain/code_model.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(NotePart, name, type, prototype, comment, define, remove, no_return, targets)

struct Edit {
  // What it is about: one of these.
  std::optional<std::string> function, address, declare, undeclare, carry_from;
  std::optional<bool> undo;

  std::optional<std::string> variable, name, type, prototype, comment;
  std::optional<bool> define, remove, no_return;
  std::optional<std::vector<std::string>> targets;
  std::optional<std::vector<NotePart>> clear;
};
BOOST_DESCRIBE_STRUCT(Edit, (),
                      (function, address, declare, undeclare, carry_from, undo, variable, name, type, prototype,
                       comment, define, remove, no_return, targets, clear))

inline constexpr std::string_view edit_grammar =
    "An edit is one of: {function, name|prototype|comment|no_return|define|remove}, {function, variable, name|type}, "
    "{address, name|type|comment|targets}, {declare: C text}, {undeclare: type}, {carry_from: another build}, "
    "{undo: true}. clear: [name, ...] takes back what was said of a function, a variable or an address.";

// Throws `invalid_request` if its members make no one edit.
void check_form(const Edit& edit);

// The error as that of one edit of a batch.
Error at_edit(const Error& error, uint64_t index);

struct NumberedEdit : Edit {
  uint64_t index = 0;
  bool is_carried = false;  // from another build: it gives way to what is here, and its failure is only counted
};
BOOST_DESCRIBE_STRUCT(NumberedEdit, (Edit), (index, is_carried))

struct EditOutcome {
  std::unique_ptr<CodeModel> model;  // under the new annotations
  std::vector<std::string> touched;  // keys of Annotations::entries
  uint64_t carried = 0;
  uint64_t not_carried = 0;
};

// Types are declared first and variables are found last, so the order of a batch seldom matters.
// Throws the error of the first edit that fails. `undo` and `carry_from` are the caller's to deal with.
EditOutcome apply_edits(const CodeModel& model, std::span<const NumberedEdit> edits);

}  // namespace rea
