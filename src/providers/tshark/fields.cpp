// A dissector takes a secret apart from the name that marks it, so a field alone often does not show that it is one.

#include "domain/capture.h"
#include "providers/tshark/run.h"

namespace rea::tshark {
namespace {

// Fields that are secrets, though their names do not say so.
constexpr std::array secret_fields{"http.authbasic",
                                   "smtp.auth.username_password",
                                   "snmp.community",
                                   "ldap.simple",
                                   "radius.User_Password_encrypted",
                                   "ntlmssp.auth.ntresponse",
                                   "ntlmssp.ntlmv2_response",
                                   "ntlmssp.auth.lmresponse"};

// The values of fields that start with `family` are judged by a name in another field.
struct Naming {
  std::string_view family;
  std::string_view names, values;  // with no `values`, each of `names` is NAME:VALUE
};
constexpr auto namings = std::to_array<Naming>({{"urlencoded-form.", "urlencoded-form.key", "urlencoded-form.value"},
                                                {"http2.header", "http2.header.name", "http2.header.value"},
                                                {"json.", "json.path_with_value"},
                                                {"ftp.", "ftp.request.command", "ftp.request.arg"},
                                                {"pop.", "pop.request.command", "pop.request.parameter"},
                                                {"irc.", "irc.request.command", "irc.request.command_parameter"}});

// Fields that are the value of a header, whole or in part.
std::string_view name_of_field(std::string_view field) {
  return field == "http.cookie_pair" ? "cookie" : field.substr(field.rfind('.') + 1);
}

// The marks of what was redacted stay as text.
std::string hex_around_marks(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const size_t mark = std::min(bytes.find("[redacted:"), bytes.size());
    const size_t end = std::min(bytes.find(']', mark), bytes.size() - 1) + 1;
    text.append(hex_digits(as_bytes(bytes.substr(0, mark)))).append(bytes.substr(mark, end - mark));
    bytes.remove_prefix(end);
  }
  return text;
}

// The name and the value in PATH:VALUE, if the path ends in the name of a secret. A name may have colons of its own.
std::optional<std::pair<std::string_view, std::string_view>> secret_in_pair(std::string_view pair) {
  constexpr size_t most_colons = 4;
  size_t colon = pair.find(':');
  for (size_t tried = 0; colon != std::string_view::npos && tried < most_colons; ++tried) {
    std::string_view name = pair.substr(0, colon);
    name = name.substr(0, name.find_last_not_of("/[]") + 1);
    name.remove_prefix(name.rfind('/') + 1);
    if (is_secret_name(name)) return std::pair(name, pair.substr(colon + 1));
    colon = pair.find(':', colon + 1);
  }
  return std::nullopt;
}

// The secrets of one packet, as its fields name them.
class Secrets {
 public:
  Secrets(const Packet& packet, Redactor& redactor) : redactor_(redactor) {
    for (const Naming& naming : namings) add(naming, packet);
  }

  std::string redacted(std::string_view field, std::string_view value) const {
    const auto known = names_.find(value);
    const auto is_its_family = [&](const Naming& naming) { return field.starts_with(naming.family); };
    if (known != names_.end() && std::ranges::any_of(namings, is_its_family))
      return redactor_.value(known->second, value);
    if (std::ranges::count(secret_fields, field) != 0) return redactor_.secret(value);
    if (lowercase(field) == lowercase(info_column)) return redacted_info(value, redactor_);
    if (const auto pair = field.ends_with("_with_value") ? secret_in_pair(value) : std::nullopt)
      return std::string(value.substr(0, value.size() - pair->second.size())) +
             redactor_.value(pair->first, pair->second);
    const std::string_view name = name_of_field(field);
    const std::optional<std::string> bytes = is_secret_name(name) ? std::nullopt : bytes_of_hex(value);
    if (!bytes) return redactor_.value(name, value);
    const std::string cleaned = redactor_.text(*bytes);
    return cleaned == *bytes ? std::string(value) : hex_around_marks(cleaned);
  }

 private:
  void add(const Naming& naming, const Packet& packet) {
    const auto names = packet.all(naming.names), values = packet.all(naming.values);
    for (size_t index = 0; index < names.size(); ++index) {
      if (naming.values.empty()) {
        if (const auto pair = secret_in_pair(names[index])) names_.emplace(pair->second, pair->first);
      } else if (is_secret_name(names[index]) && names.size() == values.size()) {
        names_.emplace(values[index], names[index]);
      } else if (is_secret_name(names[index])) {
        // Some name has no value, so any of them may be this one's.
        for (const std::string_view value : values) names_.emplace(value, "secret");
        return;
      }
    }
  }

  Redactor& redactor_;
  std::map<std::string_view, std::string_view> names_;  // of each value
};

}  // namespace

std::string redacted_info(std::string_view info, Redactor& redactor) {
  // What follows these is a line of the protocol.
  for (const std::string_view lead : {"Request: ", "Request (", "C: "}) {
    if (info.starts_with(lead)) return std::string(lead) + redactor.text(info.substr(lead.size()));
  }
  return redactor.text(info);
}

FieldRows tabulate(Run& run, const CaptureQuery& query, Redactor& redactor, Coverage& coverage) {
  std::set<std::string> fields(query.fields.begin(), query.fields.end());
  for (const Naming& naming : namings) {
    if (std::ranges::none_of(query.fields, [&](const std::string& field) { return field.starts_with(naming.family); }))
      continue;
    fields.emplace(naming.names);
    if (!naming.values.empty()) fields.emplace(naming.values);
  }
  FieldTable table;
  run.each_packet(std::move(fields), [&](const Packet& packet) {
    const auto has = [&](const std::string& field) { return !packet.all(field).empty(); };
    if (!query.filter && std::ranges::none_of(query.fields, has)) return;
    if (!table.start_row("frame", packet.number("frame.number"))) return;
    const Secrets secrets(packet, redactor);
    for (const std::string& field : query.fields) {
      std::vector<std::string> values;
      for (const std::string_view value : packet.all(field)) values.push_back(secrets.redacted(field, value));
      table.add(field, std::move(values));
    }
  });
  return std::move(table).finish(redactor, coverage);
}

}  // namespace rea::tshark
