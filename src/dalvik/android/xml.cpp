#include "dalvik/android/xml.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace rea::dalvik::android {
namespace {

constexpr size_t deepest = 1000;
constexpr std::string_view android_uri = "http://schemas.android.com/apk/res/android";

bool is_node(const Chunk& chunk) {
  return chunk.type >= ChunkType::start_namespace && chunk.type < ChunkType::attribute_ids;
}

// Android does not look at the type of the outer chunk, and skips any that it does not know.
bool is_chunked_xml(Bytes file) {
  constexpr int most_before_nodes = 64;
  const std::optional<Chunk> outer = first_chunk(file);
  if (!outer) return false;
  Bytes rest = outer->body();
  bool has_pool = false;
  for (int count = 0; count < most_before_nodes; ++count) {
    const std::optional<Chunk> chunk = first_chunk(rest);
    if (!chunk) break;
    if (is_node(*chunk)) return has_pool && (outer->type == ChunkType::xml || !outer->is_cut);
    has_pool = has_pool || chunk->type == ChunkType::string_pool;
    rest = rest.subspan(chunk->bytes.size());
  }
  return has_pool && outer->type == ChunkType::xml;
}

class Prefixes {
 public:
  void declare(const std::string& prefix, const std::string& uri) {
    if (!prefix.empty()) by_uri_.try_emplace(uri, prefix);
  }
  const std::string& of(const std::string& uri) const {
    const auto found = by_uri_.find(uri);
    return found != by_uri_.end() ? found->second : uri;
  }

 private:
  std::map<std::string, std::string> by_uri_{{"", ""}, {std::string(android_uri), "android"}};
};

class ChunkedXml {
 public:
  ChunkedXml(Bytes file, Gaps& gaps) : allowance_(file, "binary XML"), gaps_(gaps) {}

  std::vector<XmlNode> read(const Chunk& outer) && {
    bool has_met_node = false;
    for (const Chunk& chunk : chunks_in(outer, gaps_)) {
      has_met_node = has_met_node || is_node(chunk);
      native::attempt(gaps_, [&] {
        if (has_met_node) return read_node(chunk);
        if (chunk.type == ChunkType::string_pool) strings_ = StringPool(chunk);
        if (chunk.type == ChunkType::attribute_ids) ids_ = chunk.body();
      });
    }
    return std::move(nodes_);
  }

 private:
  std::string string(uint32_t index) { return strings_.at(index, allowance_).value_or(""); }

  void read_node(const Chunk& chunk) {
    ByteReader reader(chunk.body(), "a node of binary XML");
    if (chunk.type == ChunkType::start_namespace) {
      const std::string prefix = string(reader.u32());
      prefixes_.declare(prefix, string(reader.u32()));
    } else if (chunk.type == ChunkType::start_element) {
      read_element(reader);
    } else if (chunk.type == ChunkType::end_element && depth_ > 0) {
      --depth_;
    } else if (chunk.type == ChunkType::text && depth_ > 0 && depth_ <= deepest) {
      nodes_.push_back({depth_, true, string(reader.u32())});
    }
  }

  void read_element(ByteReader& reader) {
    if (depth_++ >= deepest) throw native::damaged("elements that are nested more than 1,000 deep are not read");
    XmlNode& element = nodes_.emplace_back(XmlNode{depth_ - 1});
    element.name = string(reader.seek(4).u32());
    const uint64_t start = reader.u16(), stride = reader.u16(), count = reader.u16();
    for (uint64_t number = 0; number < (stride == 0 ? std::min<uint64_t>(count, 1) : count); ++number)
      element.attributes.push_back(read_attribute(reader.seek(start + number * stride)));
  }

  XmlAttribute read_attribute(ByteReader& reader) {
    XmlAttribute attribute{prefixes_.of(string(reader.u32()))};
    allowance_.spend(sizeof attribute + attribute.prefix.size());
    const uint32_t name = reader.u32();
    attribute.name = string(name);
    if (name < ids_.size() / 4) attribute.id = ByteReader(ids_, "attribute ids").seek(uint64_t{name} * 4).u32();
    attribute.raw = strings_.at(reader.u32(), allowance_);
    attribute.value = read_value(reader, strings_, allowance_);
    if (attribute.value.type == ValueType::unreadable)
      native::add_gap(gaps_, "the value of an attribute is not in the string pool");
    return attribute;
  }

  native::Allowance allowance_;
  Gaps& gaps_;
  StringPool strings_;
  Bytes ids_;
  Prefixes prefixes_;
  size_t depth_ = 0;
  std::vector<XmlNode> nodes_;
};

class BundleXml {
 public:
  BundleXml(Bytes file, Gaps& gaps) : allowance_(file, "a bundle's XML"), gaps_(gaps) {}

  static bool recognises(const Message& node) {
    if (!node.has_only_parts_to(position_field) || node.has(text_field)) return false;
    const Message element = node.message(element_field);
    const std::string name = element.text(name_field);
    const auto is_plain = [](char letter) { return letter > ' ' && letter <= 'z'; };
    return element.has_only_parts_to(child_field) && !name.empty() && std::ranges::all_of(name, is_plain) &&
           (node.message(position_field).scalar(1) != 0 || as_text(node.bytes(element_field)).contains(android_uri));
  }

  std::vector<XmlNode> read(Bytes file) && {
    read_node(file, 0);
    return std::move(nodes_);
  }

 private:
  enum NodeField { element_field = 1, text_field, position_field };
  enum ElementField { namespace_field = 1, name_field = 3, attribute_field, child_field };

  void read_node(Bytes bytes, size_t depth) {
    std::vector<Bytes> children;
    native::attempt(gaps_, [&] {
      if (depth >= deepest) throw native::damaged("elements that are nested more than 1,000 deep are not read");
      allowance_.spend(sizeof(XmlNode));
      const Message node(bytes);
      if (node.has(element_field)) children = read_element(node.message(element_field), depth);
      if (!node.has(element_field) && depth > 0) nodes_.push_back({depth, true, node.text(text_field)});
    });
    for (const Bytes child : children) read_node(child, depth + 1);
  }

  std::vector<Bytes> read_element(const Message& element, size_t depth) {
    for (const Bytes bytes : element.repeated(namespace_field)) {
      const Message declaration(bytes);
      prefixes_.declare(declaration.text(1), declaration.text(2));
    }
    XmlNode& node = nodes_.emplace_back(XmlNode{depth, false, element.text(name_field)});
    for (const Bytes bytes : element.repeated(attribute_field))
      native::attempt(gaps_, [&] { node.attributes.push_back(read_attribute(Message(bytes))); });
    return element.repeated(child_field);
  }

  XmlAttribute read_attribute(const Message& message) {
    enum Field { uri = 1, name, source_text, id = 5, item };
    XmlAttribute attribute{prefixes_.of(message.text(uri)), message.text(name), message.scalar(id)};
    allowance_.spend(sizeof attribute + attribute.prefix.size());
    if (message.has(source_text)) attribute.raw = message.text(source_text);
    attribute.value = message.has(item) ? value_of_item(message.message(item))
                                        : Value{ValueType::string, 0, message.text(source_text)};
    return attribute;
  }

  native::Allowance allowance_;
  Gaps& gaps_;
  Prefixes prefixes_;
  std::vector<XmlNode> nodes_;
};

}  // namespace

bool is_compiled_xml(Bytes file) {
  bool is_xml = is_chunked_xml(file);
  if (Gaps ignored; !is_xml && as_text(file).starts_with('\x0a'))
    native::attempt(ignored, [&] { is_xml = BundleXml::recognises(Message(file)); });
  return is_xml;
}

std::vector<XmlNode> read_xml(Bytes file, Gaps& gaps) {
  if (!is_compiled_xml(file)) {
    native::add_gap(gaps, "it is not compiled XML");
    return {};
  }
  std::vector<XmlNode> nodes =
      is_chunked_xml(file) ? ChunkedXml(file, gaps).read(*first_chunk(file)) : BundleXml(file, gaps).read(file);
  std::erase_if(nodes, [](const XmlNode& node) { return node.is_text && trimmed(node.name).empty(); });
  return nodes;
}

}  // namespace rea::dalvik::android
