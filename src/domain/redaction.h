#pragma once

// Takes cookies and credentials out of recorded traffic. A secret is known by its name or its place, so one that is
// sent under an ordinary name stays.

#include <map>
#include <string>
#include <string_view>

#include "domain/answer.h"

namespace rea {

// Of a header, a form field, a JSON member or a storage key: "Authorization", "access_token", "user[password]".
bool is_secret_name(std::string_view name);

// One for each record. A secret becomes "[redacted:N]", with the same N wherever it recurs, so that a token can still
// be followed from the response that gave it to the request that used it.
class Redactor {
 public:
  // With `reveals`, everything is given back as it came.
  explicit Redactor(bool reveals) : reveals_(reveals) {}

  // The value of a header, a form field or any other named thing. The names and attributes of cookies are kept, and
  // so is the scheme of an authorization.
  std::string value(std::string_view name, std::string_view value);
  // A URL, a body (JSON, a form, multipart or XML, whole or cut off), a message, or raw HTTP with its headers.
  // All else in it stays byte for byte. Shorten a text afterwards, not before.
  std::string text(std::string_view text);
  // What is known to be a secret, such as the value of a cookie.
  std::string secret(std::string_view secret);

  // Those taken out so far, each with its number.
  const auto& secrets() const { return numbers_; }

  // Adds a limitation if anything was taken out.
  void declare(Grounds& grounds) const;

 private:
  std::string cookies(std::string_view list);

  bool reveals_;
  std::map<std::string, size_t, std::less<>> numbers_;
};

}  // namespace rea
