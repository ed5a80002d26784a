#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "native/registrations/node_host.h"

namespace rea::native::registrations {
namespace {

// Takes a name of the Itanium ABI, which follows its length, from the front.
std::string_view take_name(std::string_view& mangled) {
  size_t length = 0;
  const char* digits_end = std::from_chars(mangled.data(), mangled.data() + mangled.size(), length).ptr;
  mangled.remove_prefix(static_cast<size_t>(digits_end - mangled.data()));
  const std::string_view name = mangled.substr(0, length);
  mangled.remove_prefix(name.size());
  return name;
}

// Microsoft's ABI returns a Local or a Maybe through a hidden argument, which follows `this`.
std::optional<size_t> hidden_result_of(std::string_view mangled) {
  const size_t at = mangled.find("@v8@@");
  if (!mangled.starts_with('?') || at == std::string_view::npos) return std::nullopt;
  const std::string_view type = mangled.substr(at + 5);
  if (type.size() > 2 && type.substr(2).starts_with("?AV")) return 0;
  return type.size() > 4 && type.substr(4).starts_with("?AV") ? std::optional<size_t>(1) : std::nullopt;
}

class V8Api {
 public:
  V8Api(NodeHost& host, const Call& call, std::string name)
      : host_(host), memory_(host.memory), objects_(host.objects), call_(call), name_(std::move(name)) {}

  Partial result() {
    constexpr uint64_t just_true = 0x0101;
    if (name_.starts_with("Isolate::") && name_.ends_with("GetCurrent")) return host_.environment;
    if (name_.ends_with("::GetIsolate")) return host_.environment;
    if (name_ == "HandleScope::Extend") return memory_.allocate(Partial::of(1 << 16));
    if (name_.starts_with("HandleScope::CreateHandle") || name_.ends_with("::GlobalizeReference"))
      return local(object(name_.ends_with("ForCurrentIsolate") ? 0 : 1));
    if (name_.starts_with("EscapableHandleScope") && name_.contains("::Escape")) return local(object(1));
    if (sets()) return Partial::of(just_true);
    const std::optional<ObjectId> made = makes();
    return made ? host_.local(*made) : Partial();
  }

 private:
  std::optional<ObjectId> object(size_t place) const { return host_.object(call_[place]); }
  Partial local(std::optional<ObjectId> id) { return host_.local(id ? *id : objects_.add()); }

  ObjectId function(size_t callback, size_t data) {
    return objects_.add_function({.pointer = call_[callback], .v8_data = object(data), .site = call_.site});
  }

  bool sets() {
    if (name_ == "Object::Set" || name_ == "Object::DefineOwnProperty" || name_ == "Object::CreateDataProperty") {
      objects_.set(object(0), objects_.text_of(object(2)), object(3));
    } else if (name_ == "Template::Set") {
      objects_.set(object(0), objects_.text_of(object(1)), object(2));
    } else if (name_ == "ObjectTemplate::SetAccessor" || name_ == "Template::SetNativeDataProperty") {
      objects_.set(object(0), objects_.text_of(object(1)), function(2, 4));
      if (call_[3].number() != 0)
        objects_.set(object(0), objects_.text_of(object(1)), function(3, 4), Property::Kind::setter);
    } else if (name_ == "Object::SetInternalField") {
      objects_.set(object(0), std::nullopt, object(2), Property::Kind::internal);
    } else if (name_ == "FunctionTemplate::SetClassName") {
      objects_.set(object(0), std::nullopt, object(1), Property::Kind::class_name);
    } else {
      return false;
    }
    return true;
  }

  // A template stands for the function that is made of it.
  std::optional<ObjectId> makes() {
    const std::optional<ObjectId> self = object(0);
    if (name_.starts_with("String::NewFromUtf8") || name_ == "String::NewFromOneByte") {
      const auto length = call_[3].low(32).number();
      return objects_.add(
          {.text = length ? memory_.text(call_[1], *length == UINT32_MAX ? std::nullopt : length) : std::nullopt});
    }
    if (name_ == "FunctionTemplate::New" || name_ == "Function::New") return function(1, 2);
    if (name_ == "External::New") return objects_.add({.pointer = call_[1]});
    if (name_ == "FunctionTemplate::GetFunction") return self;
    if (self && (name_ == "FunctionTemplate::PrototypeTemplate" || name_ == "FunctionTemplate::InstanceTemplate"))
      return objects_.prototype_of(*self);
    if (self && name_ == "ObjectTemplate::NewInstance") {
      const ObjectId instance = objects_.add();
      for (const Property& property : objects_.properties_of(*self))
        objects_.set(instance, property.name, property.value, property.kind);
      return instance;
    }
    if (name_ == "Object::Get") return objects_.get(self, objects_.text_of(object(2)));
    if (name_.contains("::New") || name_ == "Isolate::GetCurrentContext") return objects_.add();
    return std::nullopt;
  }

  NodeHost& host_;
  Memory& memory_;
  Objects& objects_;
  const Call& call_;
  std::string name_;
};

}  // namespace

std::string v8_name(std::string_view mangled) {
  if (mangled.starts_with('?')) {
    const auto parts = split(mangled.substr(1), '@');
    return parts.size() > 3 && parts[2] == "v8" ? std::string(parts[1]) + "::" + std::string(parts[0]) : "";
  }
  if (mangled.starts_with("__Z")) mangled.remove_prefix(1);
  if (!mangled.starts_with("_ZN2v8") && !mangled.starts_with("_ZNK2v8")) return "";
  mangled.remove_prefix(mangled.find("v8") + 2);
  const std::string owner(take_name(mangled));
  return owner + "::" + std::string(take_name(mangled));
}

std::optional<Reply> NodeHost::answer_as_v8(const Call& call) {
  if (call.name == "node_module_register") {
    // After two ints, a handle and the file's name: one function without a context, and one with.
    for (const uint64_t field : {2U, 3U}) {
      const uint64_t function = memory.word(call[0] + 8 + (field * memory.word_size())).number().value_or(0);
      if (function != 0) initializers.insert({{function}, true});
    }
    return Reply{};
  }
  std::string name = v8_name(call.name);
  if (name.empty()) return std::nullopt;
  if (name.ends_with("::ToLocalEmpty") || name.ends_with("::FromJustIsNothing") || name == "Isolate::ThrowException")
    return Reply{.fails = true};
  const auto hidden = hidden_result_of(call.name);
  if (!hidden) return Reply{V8Api(*this, call, std::move(name)).result()};
  Call plain = call;
  std::shift_left(plain.arguments.begin() + static_cast<ptrdiff_t>(*hidden), plain.arguments.end(), 1);
  const bool is_flag = call.name.contains("?AV?$Maybe@_N");
  memory.store(call[*hidden], V8Api(*this, plain, std::move(name)).result(), is_flag ? 2 : memory.word_size());
  return Reply{call[*hidden]};
}

}  // namespace rea::native::registrations
