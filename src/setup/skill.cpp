#include "setup/skill.h"

#include "base/digest.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;
using FileBytes = std::optional<std::string>;

SkillState state_of(const fs::path& path, const EmbeddedFile& file, const FileBytes& bytes, const Record& record) {
  if (!bytes) return SkillState::missing;
  if (bytes == file.text) return SkillState::current;
  const std::optional<Receipt> receipt = record.find(path, "");
  return receipt && receipt->written == sha256(as_bytes(*bytes)) ? SkillState::stale : SkillState::edited;
}

Change installing(const fs::path& path, const EmbeddedFile& file, const FileBytes& bytes, const Record& record) {
  const SkillState state = state_of(path, file, bytes, record);
  if (state == SkillState::current) return {Action::none, "the skill is installed"};
  if (state == SkillState::edited) return {Action::keep, "the skill was edited; delete it to get this version's"};
  return {state == SkillState::missing ? Action::add : Action::update, "the skill", std::string(file.text),
          Receipt{.path = resolved(path), .written = sha256(as_bytes(file.text))}};
}

Change removing(const std::vector<std::string>& users, const fs::path& path, const EmbeddedFile& file,
                const FileBytes& bytes, const Record& record) {
  const SkillState state = state_of(path, file, bytes, record);
  if (state == SkillState::missing) return {Action::none, "the skill is not installed"};
  if (!users.empty()) return {Action::keep, "the skill is still used by " + joined(users, " and ")};
  if (state == SkillState::edited) return {Action::keep, "the skill was edited"};
  return {Action::remove, "the skill"};
}

std::vector<std::string> clients_reading(const fs::path& skills, const EmbeddedFile& file,
                                         std::span<const Place> places) {
  std::vector<std::string> ids;
  for (const Place& place : places) {
    if (!place.skills.empty() && resolved(place.skills / file.path) == resolved(skills / file.path) &&
        std::ranges::count(ids, place.client->id) == 0)
      ids.push_back(place.client->id);
  }
  return ids;
}

std::vector<Task> tasks_for(std::span<const Place> places, auto decider_for) {
  std::vector<Task> tasks;
  for (const Place& place : places) {
    if (place.skills.empty()) continue;
    for (const EmbeddedFile& file : skill_files()) {
      const fs::path path = place.skills / file.path;
      if (std::ranges::any_of(tasks, [&](const Task& task) { return resolved(task.file) == resolved(path); })) continue;
      tasks.push_back({FileKind::skill, clients_reading(place.skills, file, places), path, "", Readers::usual,
                       decider_for(place.skills, file)});
    }
  }
  return tasks;
}

}  // namespace

SkillState skill_state(const fs::path& skills, const EmbeddedFile& file, const Record& record) {
  return state_of(skills / file.path, file, read_bytes(skills / file.path), record);
}

std::vector<Task> install_skill(std::span<const Place> places) {
  return tasks_for(places, [](const fs::path& skills, const EmbeddedFile& file) {
    return std::bind_front(installing, skills / file.path, file);
  });
}

std::vector<Task> remove_skill(std::span<const Place> places, std::span<const Place> staying) {
  return tasks_for(places, [&](const fs::path& skills, const EmbeddedFile& file) {
    return std::bind_front(removing, clients_reading(skills, file, staying), skills / file.path, file);
  });
}

}  // namespace rea::setup
