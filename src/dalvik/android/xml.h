#pragma once

// Compiled XML: the chunks of an APK, or the protocol buffer of a bundle.

#include "dalvik/android/value.h"

namespace rea::dalvik::android {

struct XmlAttribute {
  std::string prefix;  // of its namespace, or the whole URI if that has none
  std::string name;
  uint32_t id = 0;  // Android goes by this and not by the name, which an obfuscator may blank or falsify
  Value value;
  std::optional<std::string> raw;  // the text of the source, where that was kept
};

struct XmlNode {
  size_t depth = 0;
  bool is_text = false;
  std::string name;  // or the text
  std::vector<XmlAttribute> attributes;
};

bool is_compiled_xml(Bytes file);
// In the order of the document, the first at depth 0. After damage, those that could be read.
std::vector<XmlNode> read_xml(Bytes file, Gaps& gaps);

}  // namespace rea::dalvik::android
