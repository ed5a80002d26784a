#pragma once

// A field is a path into an entry, such as response.content.mimeType. In a list of names and values a name picks
// those values, in any case: request.headers.user-agent. Any other step is taken in every element.

#include "domain/network_capture.h"
#include "domain/patterns.h"

namespace rea::har {

// Nothing unless all of the text is a decimal number.
std::optional<double> number_in(std::string_view text);

// A part of an entry, with what its place says about secrets.
struct Part {
  const Json* json = nullptr;
  std::string_view name;       // its key, or the name that it is the value of
  std::string_view list_name;  // of the list that it is an element of, or a named value in

  Part child(std::string_view key) const;
  std::vector<Part> elements() const;
  // An object or a list is given as JSON.
  std::string text(Redactor& redactor) const;
};

class Field {
 public:
  // Refuses a path that no entry could have.
  Field(std::string path, std::string_view argument);

  const std::string& path() const { return path_; }
  std::vector<Part> in(const Json& entry);
  // A misspelt name must not pass for one that was looked for and is absent.
  void declare(Grounds& grounds) const;

 private:
  std::string path_;
  bool was_seen_ = false;
};

// Comparisons joined by && and ||, or else text to be found anywhere in an entry.
class Filter {
 public:
  explicit Filter(std::string_view text);

  bool matches(const Json& entry);
  void declare(Grounds& grounds) const;

 private:
  struct Condition {
    Field field;
    std::string relation, operand;  // with none, it asks whether the field is there
    std::optional<TextPattern> pattern;
    bool is_negated = false;

    bool holds(const Json& entry);
    bool holds_for(const std::string& value) const;
  };
  static Condition take_condition(std::string_view& text);

  std::optional<TextPattern> anywhere_;
  std::vector<std::vector<Condition>> alternatives_;
};

}  // namespace rea::har
