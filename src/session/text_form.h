#pragma once

// The compact text of a reply: the same facts as its JSON, in far fewer tokens.
//
// It is made from the JSON alone, so a retained record needs no tool to be shown. Every line of ours starts at the
// margin with a word of ours. Rows are indented and all text is escaped, so nothing from a target can pass for one.

#include <string>

#include "base/error.h"
#include "base/json.h"
#include "domain/evidence.h"

namespace rea {

std::string reply_text(const JsonObject& reply_json);
std::string error_text(const Error& error);
// A row as it is shown when it has the same columns as the others.
std::string row_text(const Json& row);
// A field of a row or of the data.
std::string cell_text(std::string_view key, const Json& value);
std::string scope_text(const std::vector<Scope>& scope);

// Its data, with no line on where that came from.
std::string data_text(const Evidence& evidence, const JsonObject& data);

}  // namespace rea
