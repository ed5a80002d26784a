#pragma once

// The library functions that are run rather than recorded, all in the C locale.

#include "replay/models/call.h"

namespace rea::replay {

// Null if there is none.
Model model_named(std::string_view name);
// Whether it is arithmetic that compilers call for where a processor lacks it.
bool is_compilers_helper(std::string_view name);
// Whether a function that has no model is, by its name, one that only computes.
bool may_be_pure(std::string_view name);

// The first word of an imported object, or zero if it is not modelled.
uint64_t initial_value(const Import& import);
// stdin, stdout or stderr, by its descriptor.
uint64_t standard_stream(World& world, unsigned number);

// In World::library_data.
inline constexpr uint64_t token_offset = 8, ctype_offset = 64;

// Each row names one model by words that are set apart by spaces.
using Models = std::span<const std::pair<std::string_view, Model>>;
Models string_models();
Models character_models();
Models number_models();
Models stream_models();
Models runtime_models();
Models helper_models();

void prepare_character_tables(World& world);
std::string formatted(Call& call, uint64_t format, const Unnamed& arguments);
// As sscanf.
int scanned(Call& call, uint64_t text, uint64_t format, const Unnamed& arguments);

}  // namespace rea::replay
