#pragma once

#include "report/selection.h"

namespace rea::report {

BOOST_DEFINE_ENUM_CLASS(Format, html, markdown, dot, mermaid)

std::string make_report(Session& session, const Extent& extent, Format format, const Caller& caller);

// Whether make_report wrote this file just as it is, which may then be replaced without asking.
bool is_report(const std::filesystem::path& path);

}  // namespace rea::report
