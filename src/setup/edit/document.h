#pragma once

#include <filesystem>

#include "setup/edit/encoding.h"
#include "setup/edit/syntax.h"

namespace rea::setup {

// A configuration file, edited by splices so that all else in it stays as it was. After each edit the text is read
// again, and must mean just what was asked. Every failure is `invalid_request`, and names the file and the line.
class Document {
 public:
  // The path's extension tells TOML from JSON.
  Document(std::filesystem::path path, std::string_view bytes);

  // Null if it is not there.
  const Json& at(const Keys& keys) const;
  bool has(const Keys& keys) const;
  // Throws unless each key leads to a table or to nothing.
  void require_tables(const Keys& keys) const;

  // Makes the tables that lead to it.
  void set(const Keys& keys, const Json& value);
  void remove(const Keys& keys);
  // Only if it is a table with nothing in it, not even a comment.
  void remove_if_empty(const Keys& keys);

  // True if there is no value and no comment.
  bool is_empty() const;
  std::string bytes() const { return encoding_.encode(text_); }

 private:
  void accept(std::string edited, Json expected, const Keys& keys);
  size_t comment_signs(std::string_view text) const;
  template <class Work>
  auto naming_the_line(Work work) const;

  std::filesystem::path path_;
  const Syntax& syntax_;
  Encoding encoding_;
  std::string text_;
  Json root_;
};

}  // namespace rea::setup
