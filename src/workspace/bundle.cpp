#include "workspace/bundle.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lenient_json.h"
#include "base/saved_text.h"
#include "domain/annotations.h"
#include "domain/unknown.h"
#include "workspace/bundle_file.h"

namespace rea {
namespace {

constexpr int format_version = 1;
constexpr uint64_t largest_bundle = uint64_t{1} << 30;
// A record must still be readable when a view has wrapped it.
constexpr size_t deepest_bundle = 100;

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_request, problem, "Give a whole file that export_evidence_bundle or REA wrote.");
}

// REA's records each say what they are, so its bundles are known by their lists and whatever version they name.
bool is_own_format(const Json& bundle, const std::string& name) {
  const Json& version = member(bundle, "format_version");
  if (version.is_null() && member(bundle, "artifacts").is_array()) {
    const Json& theirs = member(bundle, "bundle_version");
    if (theirs.is_null() || theirs == 2) return false;
    throw Error(
        ErrorCode::invalid_request,
        fmt::format("{} has REA's bundle_version {}, and this rea reads 2", name, shortened(json_text(theirs), 40)),
        "Upgrade rea.");
  }
  if (version.is_null()) refuse(name + " is no bundle: it has no format_version");
  if (version.is_number() && version.to_number<double>() == format_version) return true;
  throw Error(ErrorCode::invalid_request,
              fmt::format("{} has format_version {}, and this rea reads up to {}", name,
                          shortened(json_text(version), 40), format_version),
              "Upgrade rea.")
      .with("format_version", version.is_number() ? version : Json());
}

JsonArray& list_in(Json& bundle, std::string_view key, const std::string& name) {
  Json& list = bundle.as_object()[key];
  if (list.is_null() && key == "annotations") list.emplace_array();
  if (!list.is_array()) refuse(fmt::format("{} is no bundle: it has no list of {}", name, key));
  return list.get_array();
}

std::string annotations_digest(const Json& subject, const Json& entries) {
  return json_digest(JsonArray{subject, entries});
}

// Parses all of a bundle but its records, of which it only finds the text.
class Outliner {
 public:
  Outliner(std::string_view text, std::string name) : text_(text), name_(std::move(name)), skimmer_(text) {}

  Json outline(std::vector<std::string_view>& records) {
    JsonObject members;
    if (!skimmer_.take('{')) refuse(name_ + " is no bundle: it is not a JSON object");
    each_until('}', [&] {
      const Json key = parse(value(), 1);
      if (!key.is_string() || !skimmer_.take(':')) fail("a name and a colon are missing");
      Json& member = members[text_of(key)];
      if (key != "records" || !skimmer_.take('[')) return void(member = parse(value(), 1));
      member.emplace_array();
      records.clear();
      each_until(']', [&] { records.push_back(value()); });
    });
    if (!skimmer_.rest().empty()) fail("more follows its end");
    return members;
  }

  // `part` lies within `depth` lists and objects.
  Json parse(std::string_view part, size_t depth) const {
    return parse_json(part, fmt::format("{}, counting from byte {},", name_, part.data() - text_.data()),
                      deepest_bundle - depth);
  }

 private:
  void each_until(char closing, const std::function<void()>& read) {
    if (skimmer_.take(closing)) return;
    for (read(); skimmer_.take(',');) read();
    if (!skimmer_.take(closing)) fail(fmt::format("a comma or {} is missing", closing));
  }

  std::string_view value() {
    if (const auto found = skimmer_.value()) return *found;
    // The parser knows better what is wrong with it.
    if (!skimmer_.rest().empty()) parse(skimmer_.rest(), 1);
    fail("it is cut off");
  }

  [[noreturn]] void fail(std::string_view problem) const {
    refuse(fmt::format("{} is not JSON: {} at byte {}", name_, problem, text_.size() - skimmer_.rest().size()));
  }

  std::string_view text_;
  std::string name_;
  JsonSkimmer skimmer_;
};

}  // namespace

BundleFile::BundleFile(const std::filesystem::path& path) {
  const std::string name = path.string();
  // This refuses what is no regular file.
  FileVersion::of(path);
  // UTF-16 and indentation may make a file several times as large as it was written.
  std::string bytes = read_file(path, 4 * largest_bundle);
  // Of these bytes and not of the path, which another writer of a snapshot may have replaced by now.
  rest.sha256 = sha256(as_bytes(bytes));
  text_ = saved_text(std::move(bytes));
  Outliner outliner(text_, name);
  std::vector<std::string_view> records;
  Json json = outliner.outline(records);
  rest.is_own = is_own_format(json, name);
  list_in(json, "records", name);
  for (size_t index = 0; const std::string_view record : records) {
    try {
      records_.emplace(Evidence::verified(outliner.parse(record, 2)).id(), record);
    } catch (const Error& error) {
      throw error.with("record_index", index);
    }
    ++index;
  }
  for (Json& revision : list_in(json, "unknowns", name)) {
    const std::string id(text_of(member(revision, "unknown_id")));
    rest.unknowns[id].push_back(std::move(revision));
  }
  for (auto& [id, revisions] : rest.unknowns) {
    std::ranges::stable_sort(revisions, {}, [](const Json& revision) {
      return member(revision, "revision").is_number() ? revision.at("revision").to_number<double>() : 0;
    });
    verify_history(revisions);
  }
  for (const Json& row : list_in(json, "annotations", name)) {
    const Json& subject = member(row, "subject");
    const Json& entries = member(row, "entries");
    if (!subject.is_string() || !entries.is_object() ||
        text_of(member(row, "digest")) != annotations_digest(subject, entries)) {
      throw Error(ErrorCode::evidence_integrity_mismatch,
                  fmt::format("the annotations of {} do not have the content that their digest names",
                              shortened(json_text(subject), 100)),
                  "Get an intact copy. Spacing and encoding may change, and nothing else.");
    }
    rest.annotations[std::string(text_of(subject))] = Annotations::from_entries(entries.get_object()).entries();
  }
}

Evidence BundleFile::record(const std::string& id) const { return Evidence(parse_json(records_.at(id), "a record")); }

Bundle Bundle::read(const std::filesystem::path& path) {
  BundleFile file(path);
  for (const auto& [id, text] : file.records()) file.rest.records.emplace(id, file.record(id));
  return std::move(file.rest);
}

BundleWriter::BundleWriter(const std::filesystem::path& path, bool may_replace) : file_(path, may_replace) {
  file_.write(fmt::format(R"({{"format_version":{},"records":[)", format_version));
}

void BundleWriter::add_element(const Json& element) {
  file_.write((std::exchange(is_first_, false) ? "\n" : ",\n") + json_text(element));
  if (file_.size() > largest_bundle)
    throw Error(ErrorCode::resource_constraint, "the bundle would be larger than 1 GiB",
                "Export one target at a time, or run rea gc first.");
}

void BundleWriter::add(const Evidence& record) { add_element(record.record()); }

uint64_t BundleWriter::finish(const Bundle& rest) {
  file_.write("\n],\"unknowns\":[");
  is_first_ = true;
  for (const auto& [id, revisions] : rest.unknowns) {
    for (const Json& revision : revisions) add_element(revision);
  }
  file_.write("\n],\"annotations\":[");
  is_first_ = true;
  for (const auto& [subject, entries] : rest.annotations)
    add_element(
        JsonObject{{"subject", subject}, {"digest", annotations_digest(Json(subject), entries)}, {"entries", entries}});
  file_.write("\n]}\n");
  file_.finish();
  return file_.size();
}

}  // namespace rea
