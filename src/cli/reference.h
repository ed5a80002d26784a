#pragma once

// How the tools' declarations read to a person: in help, in `rea tools`, and as docs/tools.md.

#include <span>
#include <string>

#include "session/tool.h"

namespace rea::cli {

// "--max-depth"
std::string flag_of(const Parameter& parameter);
// What stands for its value in help: TEXT, N, LIST or JSON.
std::string placeholder_of(const Parameter& parameter);
// Empty unless it, or each of its elements, is one of a few words.
std::vector<std::string> choices_of(const Parameter& parameter);
// Its description and its choices.
std::string parameter_help(const Parameter& parameter);
std::string example_of(const Tool& tool);
// Broken into lines that fit a terminal.
std::string wrapped(std::string_view paragraph, size_t width = 100);

std::string catalogue_text(std::span<const Tool> tools);
std::string catalogue_markdown(std::span<const Tool> tools);
JsonObject catalogue_json(std::span<const Tool> tools);

}  // namespace rea::cli
