#pragma once

// A report before it has a format. All its text is raw, and only a writer escapes it, so none can pass for markup.

#include <variant>

#include "base/address.h"
#include "domain/highlight.h"
#include "report/graph/graph.h"

namespace rea::report {

struct Span {
  enum class Kind : uint8_t { words, code, badge };

  Kind kind = Kind::words;
  std::string text;
  std::string anchor;  // of the card or section that it leads to, if any
  Tone tone = Tone::plain;
};
using Line = std::vector<Span>;

inline Span words(std::string_view text, std::string anchor = {}) {
  return {Span::Kind::words, std::string(text), std::move(anchor)};
}
inline Span code(std::string_view text, std::string anchor = {}) {
  return {Span::Kind::code, std::string(text), std::move(anchor)};
}
// Of a status, a confidence or a verdict, in the tone that the word has.
Span badge(std::string_view word, std::string_view prefix = {});

struct Paragraph {
  Line line;
  Tone tone = Tone::plain;
};

struct Quotation {
  std::string text;
  Line source;
};

struct Table {
  struct Row {
    std::vector<Line> cells;
    bool is_marked = false;
  };

  std::string caption;
  std::vector<std::string> columns;  // none where the first cell of each row names it
  std::vector<Row> rows;
};

struct CodeLine {
  std::string text;
  std::vector<Address> addresses;
  bool is_marked = false;
};

// Either may be empty.
struct Listing {
  std::vector<CodeLine> pseudocode, assembly;
  std::string caption = "pseudocode";
};

struct Diff {
  std::vector<CodeLine> lines;
};

using Block = std::variant<Paragraph, Quotation, Table, Listing, Diff, Graph>;

struct Card {
  std::string anchor;
  Line title, badges;
  std::vector<Block> blocks;
  bool is_open = false;
};

struct Section {
  std::string anchor, title;
  std::vector<Block> blocks;
  std::vector<Card> cards;
};

struct Document {
  std::string title;
  std::vector<Section> sections;

  std::vector<Graph> graphs() const;
};

}  // namespace rea::report
