#pragma once

#include "base/embedded.h"
#include "setup/clients.h"
#include "setup/step.h"

namespace rea {

// The files below skill/.
std::span<const EmbeddedFile> skill_files();

}  // namespace rea

namespace rea::setup {

// `stale` is as an earlier setup wrote it. `edited` is anything else that is not this build's.
enum class SkillState : uint8_t { missing, current, stale, edited };

SkillState skill_state(const std::filesystem::path& skills, const EmbeddedFile& file, const Record& record);

// One task for each file in each folder that these places read, however many share it.
std::vector<Task> install_skill(std::span<const Place> places);
// It stays in a folder that one of `staying` reads.
std::vector<Task> remove_skill(std::span<const Place> places, std::span<const Place> staying);

}  // namespace rea::setup
