#pragma once

// Codex reads TOML 1.1, whose inline tables may span lines. Every file must include toml++ with the same options.
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#include <toml++/toml.h>
