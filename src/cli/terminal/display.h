#pragma once

// The compact text, laid out for a person. Anything but a terminal gets it as it is.

#include "cli/terminal/screen.h"

namespace rea::cli {

// Of reply_text: its lists become aligned tables, and its code is highlighted.
std::string displayed_reply(const Screen& screen, std::string_view text);
// Of error_text.
std::string displayed_error(const Screen& screen, std::string_view text);
// Lines whose first word may be a status, as those of setup and doctor.
std::string displayed_statuses(const Screen& screen, std::string_view text);
std::string displayed_c(const Screen& screen, std::string_view text);

}  // namespace rea::cli
