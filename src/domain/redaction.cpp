#include "domain/redaction.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/lists.h"
#include "base/text.h"

namespace rea {
namespace {

constexpr size_t longest_name = 100;
constexpr size_t nowhere = std::string_view::npos;

bool is_word(char letter) { return is_word_letter(letter) || letter == '-'; }
bool is_in_name(char letter) { return is_word(letter) || std::string_view(".[]%").contains(letter); }

// Of "X-Api-Key", "apiKey2" and "user%5Bapi_key%5D": "xapikey", "apikey" and "userapikey", each ending in "key".
struct Spelling {
  std::string letters, last_word;

  explicit Spelling(std::string_view name) {
    size_t word = 0;
    char before = ' ';
    for (size_t at = 0; at < name.size(); ++at) {
      const char letter = name[at];
      if (letter == '%') at += 2;
      if (is_upper(letter) || is_lower(letter)) {
        if (is_lower(before) ? is_upper(letter) : !is_upper(before)) word = letters.size();
        letters += is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
      }
      before = letter;
    }
    last_word = letters.substr(word);
  }
};

bool says_nothing(std::string_view value) { return is_among(value, {"", "true", "false", "null"}); }

// A stretch of text that is, or may hold, a secret.
struct Find {
  size_t start = 0, end = 0;
  std::string_view name;  // if it is the value of a header
};

// Each rule is tried at one kind of character, and looks no further ahead than the value that it finds.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::optional<Find> next() {
    while (at_ < text_.size()) {
      const std::optional<Find> find = find_here();
      at_ = find ? std::max(find->end, at_ + 1) : at_ + 1;
      if (!find) continue;
      floor_ = at_;
      if (!says_nothing(text_.substr(find->start, find->end - find->start))) return find;
    }
    return std::nullopt;
  }

 private:
  std::optional<Find> find_here() const {
    if (at_ == 0 || text_[at_ - 1] == '\n') {
      if (const auto find = login_command()) return find;
    }
    switch (text_[at_]) {
      case ':':
        return rest().starts_with("://") ? user_info() : after_colon();
      case '=':
        return rest().starts_with("=\"") && name_before(at_) == "name" ? named_part() : assigned();
      case '%':
        return rest().starts_with("%3D") || rest().starts_with("%3d") ? assigned_in_url() : std::nullopt;
      case '-':
        return private_key();
      case '>':
        return element();
      case 'e':
        return web_token();
      case 'B':
        return bearer();
      default:
        return std::nullopt;
    }
  }

  std::string_view rest() const { return text_.substr(at_); }
  char letter_at(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  size_t until(std::string_view stops, size_t from) const {
    return std::min(text_.find_first_of(stops, from), text_.size());
  }
  size_t past(std::string_view letters, size_t from) const {
    return std::min(text_.find_first_not_of(letters, from), text_.size());
  }
  std::string_view name_before(size_t end) const {
    size_t start = end;
    while (start > floor_ && end - start < longest_name && is_in_name(text_[start - 1])) --start;
    return text_.substr(start, end - start);
  }

  // FTP, POP3, IRC, SMTP and IMAP.
  std::optional<Find> login_command() const {
    for (const std::string_view command : {"PASS ", "AUTH PLAIN ", "AUTH XOAUTH2 "}) {
      if (rest().starts_with(command)) return Find{at_ + command.size(), until("\r\n", at_)};
    }
    constexpr std::string_view login = " LOGIN ";
    const size_t tag = end_of_token(at_, ".");
    if (tag == at_ || !text_.substr(tag).starts_with(login)) return std::nullopt;
    const size_t password = until(" \r\n", tag + login.size());
    return letter_at(password) == ' ' ? std::optional(Find{password + 1, until("\r\n", password)}) : std::nullopt;
  }

  std::optional<Find> private_key() const {
    constexpr std::string_view opening = "-----BEGIN ", label = "PRIVATE KEY-----";
    constexpr size_t longest_heading = 50;
    const size_t at = rest().starts_with(opening) ? rest().substr(0, longest_heading).find(label) : nowhere;
    if (at == nowhere) return std::nullopt;
    const size_t start = at_ + at + label.size();
    return Find{start, std::min(text_.find("-----END", start), text_.size())};
  }

  std::optional<Find> user_info() const {
    const size_t start = at_ + 3;
    const size_t length = text_.substr(start, until("/?# \"'<>\r\n", start) - start).rfind('@');
    return length == nowhere ? std::nullopt : std::optional(Find{start, start + length});
  }

  // Where the name before this sign ends, past any blanks, and whether a quote closes it.
  std::pair<size_t, bool> end_of_name() const {
    size_t end = at_;
    while (end > floor_ && text_[end - 1] == ' ') --end;
    const bool is_quoted = end > floor_ && (text_[end - 1] == '"' || text_[end - 1] == '\'');
    if (is_quoted) --end;
    while (is_quoted && end > floor_ && text_[end - 1] == '\\') --end;
    return {end, is_quoted};
  }

  // A header, or a member of JSON, which may itself lie in a JSON string.
  std::optional<Find> after_colon() const {
    const auto [end, is_quoted] = end_of_name();
    const std::string_view name = name_before(end);
    if (is_quoted && (name == "name" || name == "key")) return paired_value();
    if (!is_secret_name(name)) return std::nullopt;
    const size_t line = end - name.size();
    const size_t start = past(is_quoted ? " \t\r\n" : " \t", at_ + 1);
    if (!is_quoted && (line == 0 || text_[line - 1] == '\n')) return Find{start, until("\r\n", start), name};
    if (auto find = quoted(start)) return find->name = name, find;
    if (!is_quoted) return end == at_ && start > at_ + 1 ? logged_value(name, start) : std::nullopt;
    if (letter_at(start) == '[' && letter_at(past(" \t\r\n\\", start + 1)) == '"')
      return Find{start + 1, until("]", start)};
    return Find{start, past("0123456789", start)};
  }

  // Of "token: value" within a line. A header has the rest of it.
  std::optional<Find> logged_value(std::string_view name, size_t start) const {
    if (letter_at(start) == '{' || letter_at(start) == '[') return std::nullopt;
    const std::string letters = Spelling(name).letters;
    if (letters.ends_with("authorization") || letters.ends_with("cookie"))
      return Find{start, until("\r\n", start), name};
    return without_closing_signs({start, until(" \t\r\n\"<\\", start)});
  }

  // As in "User(password=x, token=y)".
  Find without_closing_signs(Find find) const {
    while (find.end > find.start && std::string_view(",;)}").contains(text_[find.end - 1])) --find.end;
    return find;
  }

  // Of {"name": "password", "value": "..."}.
  std::optional<Find> paired_value() const {
    constexpr std::string_view between = "\\\"', \t\r\n";
    const size_t start = past(between, at_ + 1), end = end_of_token(start, ".[]");
    if (!is_secret_name(text_.substr(start, end - start))) return std::nullopt;
    const size_t key = past(between, end), colon = past(between, end_of_token(key, ""));
    if (!text_.substr(key).starts_with("value") || letter_at(colon) != ':') return std::nullopt;
    std::optional<Find> find = quoted(past(" \t\r\n", colon + 1));
    if (find) find->name = text_.substr(start, end - start);
    return find;
  }

  // What lies between the quotes. It ends at a quote that is escaped no more deeply than the first.
  std::optional<Find> quoted(size_t from) const {
    const size_t opening = past("\\", from), depth = opening - from;
    const char quote = letter_at(opening);
    if (quote != '"' && quote != '\'') return std::nullopt;
    size_t slashes = 0;
    for (size_t at = opening + 1; at < text_.size(); ++at) {
      if (text_[at] == quote && slashes % (2 * depth + 2) == depth) return Find{opening + 1, at - depth};
      slashes = text_[at] == '\\' ? slashes + 1 : 0;
    }
    return Find{opening + 1, text_.size()};
  }

  // In a query, a form, an attribute or a script.
  std::optional<Find> assigned() const {
    if (const size_t end = end_of_name().first; end != at_)
      return is_secret_name(name_before(end)) ? quoted(past(" ", at_ + 1)) : std::nullopt;
    const std::string_view name = name_before(at_);
    const size_t start = at_ - name.size();
    const bool is_in_query = start == 0 || std::string_view("?&#\n").contains(text_[start - 1]);
    // An API key and OAuth's code. Anywhere else these names are seldom secrets.
    if (!is_secret_name(name) && !(is_in_query && is_among(name, {"key", "code"}))) return std::nullopt;
    if (const auto find = quoted(at_ + 1)) return find;
    const Find find{at_ + 1, until("&;# \t\r\n\"<>\\", at_ + 1)};
    return is_in_query ? find : without_closing_signs(find);
  }

  // In a URL that is itself the value of a parameter.
  std::optional<Find> assigned_in_url() const {
    if (!is_secret_name(name_before(at_))) return std::nullopt;
    size_t end = at_ + 3;
    while ((is_in_name(letter_at(end)) || letter_at(end) == '~') && !text_.substr(end).starts_with("%26")) ++end;
    return Find{at_ + 3, end};
  }

  // A part of a multipart form, or a field of an HTML one.
  std::optional<Find> named_part() const {
    const size_t end = until("\"", at_ + 2);
    if (!is_secret_name(text_.substr(at_ + 2, end - at_ - 2))) return std::nullopt;
    const std::string_view near = text_.substr(end, 2 * longest_name);
    const std::string_view tag = near.substr(0, near.find_first_of(">\n"));
    for (const std::string_view attribute : {" value=", " content="}) {
      if (const size_t at = tag.find(attribute); at != nowhere) return quoted(end + at + attribute.size());
    }
    const size_t blank = near.find("\r\n\r\n");
    if (blank == nowhere || !tag.ends_with("\"\r")) return std::nullopt;
    return Find{end + blank + 4, std::min(text_.find("\r\n--", end + blank + 2), text_.size())};
  }

  std::optional<Find> element() const {
    const std::string_view name = name_before(at_);
    const char before = at_ > name.size() ? text_[at_ - name.size() - 1] : '\0';
    if ((before != '<' && before != ':') || !is_secret_name(name)) return std::nullopt;
    return Find{past(" \t\r\n", at_ + 1), until("<", at_)};
  }

  size_t end_of_token(size_t from, std::string_view signs) const {
    while (is_word(letter_at(from)) || signs.contains(letter_at(from))) ++from;
    return from;
  }

  // A JSON Web Token is told by its first two parts, each of which starts as an object does.
  std::optional<Find> web_token() const {
    if (!rest().starts_with("eyJ") || (at_ > 0 && is_word(text_[at_ - 1]))) return std::nullopt;
    if (!text_.substr(end_of_token(at_, "")).starts_with(".eyJ")) return std::nullopt;
    return Find{at_, end_of_token(at_, ".")};
  }

  std::optional<Find> bearer() const {
    constexpr std::string_view scheme = "Bearer ";
    constexpr size_t longer_than_a_word = 16;
    if (!rest().starts_with(scheme)) return std::nullopt;
    const Find find{at_ + scheme.size(), end_of_token(at_ + scheme.size(), ".~+/=")};
    return find.end - find.start >= longer_than_a_word ? std::optional(find) : std::nullopt;
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t floor_ = 0;  // the end of the last find
};

}  // namespace

bool is_secret_name(std::string_view name) {
  if (name.size() > longest_name) return false;
  const Spelling spelling(name);
  const auto ends = [&](std::string_view ending) { return spelling.letters.ends_with(ending); };
  return std::ranges::any_of(std::initializer_list<std::string_view>{"password",
                                                                     "passwordconfirmation",
                                                                     "passwordhash",
                                                                     "passwd",
                                                                     "passphrase",
                                                                     "passcode",
                                                                     "secret",
                                                                     "token",
                                                                     "credential",
                                                                     "credentials",
                                                                     "authorization",
                                                                     "authentication",
                                                                     "cookie",
                                                                     "cookies",
                                                                     "apikey",
                                                                     "accesskey",
                                                                     "authkey",
                                                                     "privatekey",
                                                                     "secretkey",
                                                                     "sessionkey",
                                                                     "subscriptionkey",
                                                                     "sessionid",
                                                                     "sessid",
                                                                     "csrf",
                                                                     "xsrf",
                                                                     "codeverifier",
                                                                     "samlresponse",
                                                                     "cardnumber"},
                             ends) ||
         is_among(spelling.last_word, {"pass", "pwd", "pw", "auth", "session", "sid", "jwt", "otp", "totp", "pin",
                                       "signature", "sig", "bearer", "assertion", "cvv", "cvc"});
}

std::string Redactor::secret(std::string_view secret) {
  if (reveals_ || says_nothing(secret)) return std::string(secret);
  const auto found = numbers_.try_emplace(std::string(secret), numbers_.size() + 1).first;
  return "[redacted:" + std::to_string(found->second) + ']';
}

std::string Redactor::cookies(std::string_view list) {
  std::vector<std::string> parts;
  for (const std::string_view cookie : split(list, ';')) {
    const size_t start = cookie.find('=') + 1;
    parts.push_back(std::string(cookie.substr(0, start)) + secret(cookie.substr(start)));
  }
  return joined(parts, ";");
}

std::string Redactor::value(std::string_view name, std::string_view value) {
  if (reveals_ || !is_secret_name(name)) return text(value);
  const std::string letters = Spelling(name).letters;
  if (letters.ends_with("setcookie")) {
    // Browsers join several with line feeds.
    std::vector<std::string> lines;
    for (const std::string_view line : split(value, '\n')) {
      const size_t attributes = std::min(line.find(';'), line.size());
      lines.push_back(cookies(line.substr(0, attributes)) + std::string(line.substr(attributes)));
    }
    return joined(lines, "\n");
  }
  if (letters.ends_with("cookie")) return cookies(value);
  const size_t space = value.find(' ');
  const bool has_scheme =
      letters.ends_with("authorization") && space != nowhere && std::ranges::all_of(value.substr(0, space), is_word);
  const size_t start = has_scheme ? space + 1 : 0;
  return std::string(value.substr(0, start)) + secret(value.substr(start));
}

std::string Redactor::text(std::string_view text) {
  if (reveals_) return std::string(text);
  std::string result;
  size_t copied = 0;
  Scanner scanner(text);
  while (const std::optional<Find> find = scanner.next()) {
    if (find->end < find->start) continue;
    const std::string_view found = text.substr(find->start, find->end - find->start);
    result += text.substr(copied, find->start - copied);
    result += find->name.empty() ? secret(found) : value(find->name, found);
    copied = find->end;
  }
  return result.append(text.substr(copied));
}

void Redactor::declare(Grounds& grounds) const {
  if (!numbers_.empty())
    grounds.limitations.push_back(counted(numbers_.size(), "secret") + " redacted; reveal_secrets keeps them");
}

}  // namespace rea
