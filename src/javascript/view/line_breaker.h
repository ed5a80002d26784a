#pragma once

// Breaks text into lines by groups, after Oppen: a group that does not fit on its line takes all its breaks.

#include "javascript/view/layout.h"

namespace rea::javascript {

class LineBreaker {
 public:
  enum class Group : uint8_t {
    whole,    // stays on its line only if all of it fits
    hugging,  // or if it fits as far as a `hug` or a hard break, as a call with a callback does
    flush,    // like `whole`, with no indentation
    broken,
  };
  enum class Break : uint8_t {
    soft,  // nothing, unless its group is broken
    line,  // a space, likewise
    fill,  // a space, unless what follows does not fit
    hard,
    kept,  // hard, if the line has not just ended
  };

  // It must outlive this.
  void text(std::string_view text, uint32_t offset) { items_.push_back({text, offset, Type::text}); }
  void space() { items_.push_back({" ", 0, Type::space}); }
  void open(Group group) { items_.push_back({.type = Type::open, .group = group}); }
  void close() { items_.push_back({.type = Type::close}); }
  void hug() { items_.push_back({.type = Type::hug}); }
  void gap(Break kind) { items_.push_back({.type = Type::gap, .kind = kind}); }
  // The last of its group, after which the line is indented as the group's first was.
  void closing_gap(Break kind) { items_.push_back({.type = Type::closing_gap, .kind = kind}); }

  std::vector<LaidLine> lines() const;

 private:
  enum class Type : uint8_t { text, space, open, close, hug, gap, closing_gap };
  struct Item {
    std::string_view text;
    uint32_t offset = 0;
    Type type;
    Group group = Group::whole;
    Break kind = Break::soft;
  };

  bool fits(size_t first, size_t depth, Group group, size_t column) const;

  std::vector<Item> items_;
};

}  // namespace rea::javascript
