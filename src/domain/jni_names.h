#pragma once

#include <string>
#include <vector>

namespace rea {

// The names by which a library may export "Lcom/example/Main;->check(I)Z", in the order in which they are tried:
// Java_com_example_Main_check, and then with the parameters, Java_com_example_Main_check__I.
std::vector<std::string> jni_export_names(std::string_view method);

inline bool is_jni_export(std::string_view name) { return name == "JNI_OnLoad" || name.starts_with("Java_"); }

}  // namespace rea
