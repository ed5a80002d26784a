#pragma once

// Which methods code outside the program may call. The framework's classes are not at hand, so this goes by what a
// class extends and by how its methods are named.

#include <unordered_set>

#include "dalvik/hierarchy.h"

namespace rea::dalvik {

using MethodList = std::vector<const MethodNode*>;

// The entries of the methods that may override one of another file, or that construct such a class.
std::unordered_set<Address> framework_methods(Hierarchy& hierarchy);
// What an object is made for, if it is a lambda, an anonymous class, a task or a listener.
MethodList bodies_of(Hierarchy& hierarchy, const ClassNode& node);
// What the receiver of an object calls, if it takes it as this interface of another file.
MethodList listener_methods(Hierarchy& hierarchy, const ClassNode& node, std::string_view interface);
// onCreate and its like.
MethodList event_methods(Hierarchy& hierarchy, const ClassNode& node);

}  // namespace rea::dalvik
