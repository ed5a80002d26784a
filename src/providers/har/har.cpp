#include "providers/har/har.h"

#include <fmt/core.h>

#include <cmath>

#include "base/tally.h"
#include "domain/echoes.h"
#include "providers/har/fields.h"
#include "providers/har/reader.h"

namespace rea::har {
namespace {

using Visit = std::function<void(uint64_t, const Json&)>;

// -1 stands for what was not measured.
Observed<uint64_t> measure(const Json& json) {
  constexpr double largest_exact = 9e15;
  const double number = json.is_number() ? json.to_number<double>() : number_in(text_of(json)).value_or(-1);
  return number >= 0 && number < largest_exact ? Observed<uint64_t>(std::llround(number)) : std::nullopt;
}

std::string host_of(std::string_view url) {
  constexpr size_t longest_host = 260;
  const size_t colon = std::min(url.find(':'), url.size());
  if (!url.substr(colon).starts_with("://")) return shortened(url.substr(0, colon < url.size() ? colon + 1 : 0), 20);
  std::string_view host = url.substr(colon + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  return lowercase(shortened(host.substr(host.rfind('@') + 1), longest_host));
}

class Inspection {
 public:
  Inspection(Bytes file, const CaptureQuery& query, const Progress& progress)
      : file_(file), query_(query), redactor_(query.reveal_secrets), tally_(progress, "reading entries", 0) {}

  Answer<Data> run() && {
    if (query_.stream) {
      answer_.data = exchange(*query_.stream);
    } else if (query_.fields.empty()) {
      answer_.data = summary();
    } else {
      answer_.data = table();
    }
    redactor_.declare(answer_);
    return std::move(answer_);
  }

 private:
  Archive read(std::optional<uint64_t> only, const Visit& visit) {
    std::optional<Filter> filter;
    if (query_.filter) filter.emplace(*query_.filter);
    Archive archive = read_archive(file_, only, [&](uint64_t number, Json& entry) {
      tally_.add();
      if (filter || only || !query_.fields.empty()) decode_content(entry);
      if (!filter || filter->matches(entry)) visit(number, entry);
    });
    answer_.coverage.merge(archive.coverage);
    if (filter) filter->declare(answer_);
    return archive;
  }

  std::string brief(const Json& json) { return glimpse(redactor_, text_of(json)); }

  EntryRow row_of(uint64_t number, const Json& entry) {
    const Json &request = member(entry, "request"), &response = member(entry, "response");
    const Json& content = member(response, "content");
    EntryRow row{number, brief(member(request, "method")), brief(member(request, "url"))};
    // Zero is written for a request that got no response.
    if (const auto status = measure(member(response, "status")); status.value_or(0) != 0) row.status = status;
    if (const std::string type = brief(member(content, "mimeType")); !type.empty() && type != "x-unknown")
      row.type = type.substr(0, type.find(';'));
    row.size = measure(member(content, "size"));
    row.time_ms = measure(member(entry, "time"));
    if (const JsonArray* messages = member(entry, "_webSocketMessages").if_array()) row.messages = messages->size();
    for (const char* key : {"_error", "_failureText"}) {
      if (!text_of(member(response, key)).empty()) row.failure = brief(member(response, key));
    }
    return row;
  }

  Summary summary() {
    Summary summary;
    Redactor witness(query_.reveal_secrets);
    RowLimit entry_limit, host_limit;
    std::map<std::string, uint64_t> hosts;
    const Archive archive = read(std::nullopt, [&](uint64_t number, const Json& entry) {
      ++summary.entry_count;
      ++hosts[host_of(text_of(member(member(entry, "request"), "url")))];
      const Json& start = member(entry, "startedDateTime");
      if (!summary.start && start.is_string()) summary.start = brief(start);
      if (!entry_limit.admits()) return;
      summary.entries.push_back(row_of(number, entry));
      for (const Part& header : Part{&entry}.child("request").child("headers").elements()) {
        const Part value = header.child("value");
        if (is_secret_name(value.name)) witness.value(value.name, text_of(*value.json));
      }
    });
    Echoes echoes(redactor_);
    echoes.learn(witness);
    for (EntryRow& row : summary.entries) echoes.remove(row.url);
    if (const Json& name = member(archive.creator, "name"); name.is_string())
      summary.creator = std::string(trimmed(brief(name) + ' ' + brief(member(archive.creator, "version"))));
    for (const auto& [host, requests] : hosts) summary.hosts.push_back({host, requests});
    std::ranges::stable_sort(summary.hosts, std::greater(), &HostRow::requests);
    host_limit.apply(summary.hosts);
    entry_limit.declare("entries", answer_.coverage);
    host_limit.declare("hosts", answer_.coverage);
    return summary;
  }

  FieldRows table() {
    std::vector<Field> fields;
    fields.reserve(query_.fields.size());
    for (const std::string& path : query_.fields) fields.emplace_back(path, "fields");
    FieldTable table;
    read(std::nullopt, [&](uint64_t number, const Json& entry) {
      bool has_any = query_.filter.has_value();
      for (Field& field : fields) has_any |= !field.in(entry).empty();
      if (!has_any || !table.start_row("entry", number)) return;
      for (Field& field : fields) {
        std::vector<std::string> values;
        for (const Part& part : field.in(entry)) values.push_back(part.text(redactor_));
        table.add(field.path(), std::move(values));
      }
    });
    for (const Field& field : fields) field.declare(answer_);
    return std::move(table).finish(redactor_, answer_.coverage);
  }

  // The first line and the headers, as HTTP/1 would send them.
  static std::string head_of(const Json& message, std::initializer_list<std::string_view> first_line) {
    Redactor later(true);
    const auto text = [&](const Part& part) { return part.json->is_null() ? "" : part.text(later); };
    const Part whole{&message};
    std::string head;
    for (const std::string_view key : first_line) head += text(whole.child(key)) + ' ';
    head = std::string(trimmed(head)) + '\n';
    for (const Part& header : whole.child("headers").elements()) {
      // Some writers join the values of several headers with line feeds.
      const std::string name = text(header.child("name")), values = text(header.child("value"));
      for (const std::string_view value : split(values, '\n')) head += fmt::format("{}: {}\n", name, value);
    }
    return head + '\n';
  }

  void add_body(Transcript& transcript, const Json& body, std::string_view whose, bool is_expected) {
    const Json& text = member(body, "text");
    transcript.add(text_of(text));
    if (!text_of(text).empty()) return;
    const std::vector<Part> parameters = Part{&body}.child("params").elements();
    for (const Part& parameter : parameters) {
      // The quotes show where a value ends that has & or a blank in it.
      transcript.add(fmt::format("{}={}\n", text_of(member(*parameter.json, "name")),
                                 in_quotes(text_of(member(*parameter.json, "value")))));
    }
    if (parameters.empty() && is_expected)
      answer_.coverage.add_gap(fmt::format("the body of the {} was not saved in the archive", whose));
  }

  void add_exchange(Transcript& transcript, const Json& entry) {
    const Json &request = member(entry, "request"), &response = member(entry, "response");
    transcript.start_turn(Speaker::client);
    transcript.add(head_of(request, {"method", "url", "httpVersion"}));
    add_body(transcript, member(request, "postData"), "request", measure(member(request, "bodySize")).value_or(0) != 0);
    const uint64_t status = measure(member(response, "status")).value_or(0);
    if (status == 0) {
      answer_.coverage.add_gap("the archive has no response to it");
    } else {
      transcript.start_turn(Speaker::server);
      transcript.add(head_of(response, {"httpVersion", "status", "statusText"}));
      const Json& content = member(response, "content");
      const bool may_have_body = status >= 200 && status != 204 && status != 304;
      add_body(transcript, content, "response", may_have_body && measure(member(content, "size")).value_or(1) != 0);
    }
    for (const Part& message : Part{&entry}.child("_webSocketMessages").elements()) {
      transcript.start_turn(member(*message.json, "type") == "send" ? Speaker::client : Speaker::server);
      transcript.add(text_of(member(*message.json, "data")));
    }
  }

  StreamContent exchange(std::string_view name) {
    const std::optional<uint64_t> wanted = parse_unsigned(trimmed(name), 10);
    if (!wanted)
      refuse_capture_argument("stream", in_quotes(name) + " is no number", "For a HAR, give the number of an entry.");
    StreamContent content;
    Transcript transcript;
    const Archive archive = read(wanted, [&](uint64_t /*number*/, const Json& entry) {
      content.server = host_of(text_of(member(member(entry, "request"), "url")));
      add_exchange(transcript, entry);
    });
    if (!content.server) {
      throw Error(ErrorCode::not_found,
                  fmt::format("no entry {} was read: there are {}, counted from 1", *wanted, archive.entry_count),
                  "Call without stream to list them.")
          .with("gaps", to_json(archive.coverage.gaps));
    }
    content.passages = std::move(transcript).passages(redactor_, answer_.coverage);
    return content;
  }

  const Bytes file_;
  const CaptureQuery& query_;
  Redactor redactor_;
  Tally tally_;
  Answer<Data> answer_;
};

}  // namespace

Answer<Data> inspect(Bytes file, const CaptureQuery& query, const Progress& progress) {
  return Inspection(file, query, progress).run();
}

}  // namespace rea::har
