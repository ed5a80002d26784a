#pragma once

#include <boost/describe/enum.hpp>

#include <string_view>

namespace rea {

BOOST_DEFINE_ENUM_CLASS(ChangeStatus, changed, added, removed, unknown, unchanged)

inline constexpr std::string_view static_equality_caveat =
    "static equality is not equal behaviour: callees, libraries and the environment are not compared, "
    "and data is taken to end where the next thing is referred to";

}  // namespace rea
