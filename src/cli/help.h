#pragma once

#include "cli/command.h"

namespace rea::cli {

inline constexpr std::string_view purpose =
    "Finds out how software behaves without its source. Every answer is Evidence.";

// "rea decompile TARGET [FUNCTION]"
std::string usage_of(const Command& command);
// Whole command lines.
std::vector<std::string> examples_of(const Command& command);
// "-o" and "--output"
std::vector<std::string> spellings_of(const Parameter& parameter);
// "TARGET", or "-o, --output TEXT"
std::string label_of(const Command& command, const Parameter& parameter);
// The first sentence or clause of its description.
std::string summary_of(const Command& command);

std::string general_help();
std::string help_of(const Command& command);

}  // namespace rea::cli
