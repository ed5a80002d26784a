#pragma once

#include <functional>
#include <set>

#include "domain/redaction.h"

namespace rea::browser {

// Makes a target's text fit for the record: without secrets, and no longer than asked.
class Wording {
 public:
  // `checkpoint` is called for each text, and may throw: there can be many, after the deadline.
  Wording(bool reveals, std::function<void()> checkpoint) : redactor_(reveals), checkpoint_(std::move(checkpoint)) {}

  // It is taken out wherever it stands, under whatever name.
  void learn_secret(std::string_view secret);
  // Likewise for each long secret that a text so far has shown to be one.
  void learn_redacted();
  // URLs of this page's origin are given briefly, as their paths.
  void set_page(std::string_view url);

  std::string text(std::string_view text, size_t longest);
  std::string value(std::string_view name, std::string_view value, size_t longest);
  std::string secret(std::string_view secret) { return redactor_.secret(secret); }
  std::string brief_url(std::string_view url);

  void declare(Grounds& grounds) const;

 private:
  std::string without_known(std::string text);

  Redactor redactor_;
  std::function<void()> checkpoint_;
  // Each spelling with its secret, and before those that it starts with.
  std::map<std::string, std::string, std::greater<>> known_;
  size_t secrets_ = 0;
  bool has_too_many_ = false;
  std::string origin_;
};

// "http://host:80" of "http://host:80/path?query". Empty for a URL with no "//".
std::string_view origin_of(std::string_view url);

}  // namespace rea::browser
