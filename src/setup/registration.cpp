#include "setup/registration.h"

#include <chrono>

#include "base/digest.h"
#include "base/error.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;
using FileBytes = std::optional<std::string>;

std::string digest_of(std::string_view bytes) { return sha256(as_bytes(bytes)); }

bool is_ours(const Entry& entry, const std::optional<Receipt>& receipt) {
  return entry.is_ours(receipt ? receipt->command : "");
}

bool has_entry(const Place& place) {
  try {
    return Entry(place, read_bytes(place.file).value_or("")).exists();
  } catch (const Error&) {
    return false;
  }
}

Change registering(const Place& place, const Launch& launch, const FileBytes& bytes, const Record& record) {
  Entry entry(place, bytes.value_or(""));
  const std::optional<Receipt> earlier = receipt_for(place, record);
  const std::string name = joined(entry.keys(), ".");
  const fs::path file = resolved(place.file);
  Receipt receipt{file, std::string(place.client->dialect.table)};
  Change change{.needs_backup = true};
  bool can_be_undone_whole = true;
  if (is_ours(entry, earlier)) {
    const JsonObject written = entry.update(launch);
    if (written.empty()) return {Action::none, "rea is registered"};
    change.action = Action::update;
    change.detail = "in " + name + ": " + json_text(written);
    receipt = earlier.value_or(receipt);
    can_be_undone_whole = receipt.written == digest_of(*bytes);
    if (!earlier) receipt.original = Record::backup_name(file, *bytes);
  } else {
    receipt.replaced = entry.exists();
    change.action = receipt.replaced ? Action::replace : Action::add;
    change.detail = name + " = " + json_text(entry.write_anew(launch));
    if (receipt.replaced) change.detail += ", in place of another server, which uninstall brings back";
    if (bytes) receipt.original = Record::backup_name(file, *bytes);
  }
  change.after = entry.document().bytes();
  receipt.written = can_be_undone_whole ? digest_of(*change.after) : "";
  receipt.command = launch.words[0];
  receipt.time_ms = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  change.receipt = receipt;
  return change;
}

Change unregistering(const Place& place, const FileBytes& bytes, const Record& record) {
  Entry entry(place, bytes.value_or(""));
  const std::optional<Receipt> receipt = receipt_for(place, record);
  const std::string name = joined(entry.keys(), ".");
  if (!entry.exists()) return {Action::none, "rea is not registered"};
  if (!is_ours(entry, receipt)) return {Action::keep, name + " is another server"};

  const bool is_own_file = receipt && !receipt->original;
  const FileBytes original = receipt ? record.original_of(*receipt) : std::nullopt;
  const bool knows_original = is_own_file || original;
  Entry former(place, original.value_or(""));
  const bool was_another = former.exists() && receipt->replaced;
  Change change = was_another ? Change{Action::restore, "the server that was " + name + " before setup"}
                              : Change{Action::remove, name};
  if (knows_original && receipt->written == digest_of(*bytes)) {
    change.after = original;
    change.detail += is_own_file ? ", and the file, which setup made" : "; the file is again as it was";
    return change;
  }

  Document& document = entry.document();
  if (was_another) {
    document.set(entry.keys(), former.value());
  } else {
    document.remove(entry.keys());
    if (const Keys table{entry.keys()[0]}; knows_original && !former.document().has(table))
      document.remove_if_empty(table);
  }
  if (!is_own_file || !document.is_empty()) change.after = document.bytes();
  change.needs_backup = true;
  return change;
}

Task task_for(const Place& place, decltype(Task::decide) decide) {
  return {FileKind::server,
          {place.client->id},
          place.file,
          std::string(place.client->dialect.table),
          place.level == Level::user ? Readers::owner : Readers::usual,
          std::move(decide)};
}

}  // namespace

std::vector<Place> places_to_register(const Client& client, Level level) {
  std::vector<Location> installed = client.locations(level);
  std::erase_if(installed, [](const Location& location) { return !is_there(location.folder); });
  if (installed.empty() && !client.locations(level).empty()) installed.push_back(client.locations(level).front());

  std::vector<Place> places;
  for (const Location& location : installed) {
    const auto place_of = [&](const fs::path& file) { return Place{&client, level, file, location.skills}; };
    auto file = std::ranges::find_if(location.files, has_entry, place_of);
    if (file == location.files.end()) file = std::ranges::find_if(location.files, is_there);
    places.push_back(place_of(file != location.files.end() ? *file : location.files.back()));
  }
  return places;
}

std::optional<Receipt> receipt_for(const Place& place, const Record& record) {
  return record.find(place.file, place.client->dialect.table);
}

bool is_registered(const Place& place, const Record& record) {
  const std::optional<Receipt> receipt = receipt_for(place, record);
  try {
    return is_ours(Entry(place, read_bytes(place.file).value_or("")), receipt);
  } catch (const Error&) {
    return receipt.has_value();
  }
}

Task register_server(const Place& place, const Launch& launch) {
  return task_for(place, std::bind_front(registering, place, launch));
}

Task unregister_server(const Place& place) { return task_for(place, std::bind_front(unregistering, place)); }

}  // namespace rea::setup
