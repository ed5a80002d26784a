#include "base/text.h"
#include "native/registrations/node_host.h"

namespace rea::native::registrations {
namespace {

// The argument through which a function gives its result.
struct Output {
  size_t place;
  bool is_value;
};

// Which word of the arguments follows the environment and a number of 64 bits.
size_t after_wide_number(const decompile::Abi& abi, bool is_float) {
  if (is_float && !abi.float_arguments.empty() && !abi.arguments_share_places) return 1;
  if (abi.word == 64) return 2;
  return abi.aligns_pairs ? 4 : 3;
}

std::optional<Output> output_of(std::string_view name, const decompile::Abi& abi) {
  const bool is_float = name == "create_double" || name == "create_date";
  if (is_float || (name.starts_with("create_") && name.ends_with("int64")))
    return Output{after_wide_number(abi, is_float), true};
  static const auto outputs = [] {
    std::map<std::string_view, Output> all;
    const auto add = [&](Output output, std::string_view names) {
      for (const std::string_view one : split(names, ' ')) all[one] = output;
    };
    add({1, true}, "get_undefined get_null get_global create_object create_array get_and_clear_last_exception");
    add({2, true},
        "get_boolean create_array_with_length create_int32 create_uint32 create_symbol "
        "coerce_to_bool coerce_to_number coerce_to_string get_prototype get_property_names create_promise run_script");
    add({3, true},
        "create_buffer create_string_utf16 create_property_key_utf16 symbol_for create_error create_type_error "
        "create_range_error create_syntax_error get_element create_arraybuffer");
    add({4, true},
        "create_buffer_from_arraybuffer create_buffer_copy new_instance create_external create_dataview "
        "create_bigint_words");
    add({5, true},
        "create_external_buffer create_external_string_latin1 create_external_string_utf16 call_function "
        "create_external_arraybuffer create_typedarray get_all_property_names");
    add({6, true}, "make_callback");
    add({1, false}, "get_version get_node_version get_uv_event_loop get_module_file_name");
    add({2, false},
        "typeof get_value_double get_value_int32 get_value_uint32 get_value_int64 get_value_bool get_array_length "
        "is_array is_buffer is_error is_arraybuffer is_typedarray is_dataview is_promise is_date");
    add({3, false}, "has_property has_own_property has_named_property has_element strict_equals instanceof");
    add({4, false}, "get_value_string_latin1 get_value_string_utf8 get_value_string_utf16");
    return all;
  }();
  const auto found = outputs.find(name);
  return found == outputs.end() ? std::nullopt : std::optional(found->second);
}

class NodeApi {
 public:
  NodeApi(NodeHost& host, const Call& call)
      : host_(host),
        memory_(host.memory),
        objects_(host.objects),
        call_(call),
        name_(call.name.substr(call.name.find("api_") + 4)) {}

  Reply answer() {
    if (name_.starts_with("throw") || name_.starts_with("fatal_")) return {.fails = true};
    if (!defines() && !passes_on() && !describes_call()) {
      const auto output = output_of(name_, host_.abi);
      if (output && output->is_value) give(output->place, objects_.add());
      if (output && !output->is_value) memory_.store(call_[output->place], {}, 1);
    }
    return {Partial::of(0)};
  }

 private:
  std::optional<ObjectId> object(size_t place) const { return host_.object(call_[place]); }
  Partial field(Partial record, uint64_t number) const { return memory_.word(record + (number * memory_.word_size())); }
  void give(size_t place, std::optional<ObjectId> id) {
    memory_.set_word(call_[place], host_.value(id ? *id : objects_.add()));
  }

  // Its length follows it, and is all ones for a text that ends in a zero.
  std::optional<std::string> counted_text(size_t place) const {
    const auto length = call_[place + 1].number();
    if (!length) return std::nullopt;
    return memory_.text(call_[place], *length == mask_of(8 * memory_.word_size()) ? std::nullopt : length);
  }

  bool defines() {
    if (name_ == "module_register") {
      // After two ints and the file's name.
      if (const auto function = field(call_[0] + 8, 1).number()) host_.initializers.insert({{*function}, false});
    } else if (name_ == "create_function" || name_ == "define_class") {
      const bool is_class = name_ == "define_class";
      const ObjectId id = objects_.add_function(
          {.text = counted_text(1), .is_class = is_class, .pointer = call_[3], .data = call_[4], .site = call_.site});
      if (is_class) define_properties(id, objects_.prototype_of(id), call_[5], call_[6]);
      give(is_class ? 7 : 5, id);
    } else if (name_ == "define_properties") {
      define_properties(object(1), object(1), call_[2], call_[3]);
    } else if (name_ == "set_named_property") {
      objects_.set(object(1), memory_.text(call_[2]), object(3));
    } else if (name_ == "set_property") {
      objects_.set(object(1), objects_.text_of(object(2)), object(3));
    } else {
      return false;
    }
    return true;
  }

  void define_properties(std::optional<ObjectId> statics, std::optional<ObjectId> others, Partial count,
                         Partial table) {
    constexpr uint64_t most_properties = 1 << 16;
    constexpr uint64_t static_flag = 1 << 10;
    // The words of a napi_property_descriptor.
    enum Field : uint8_t { utf8name, name, method, getter, setter, value, attributes, data, field_count };
    if (!table.number() || count.number().value_or(UINT64_MAX) > most_properties) {
      if (count.number() != 0) host_.unread_tables.insert(call_.site);
      return;
    }
    for (uint64_t row = 0; row < count.bits; ++row) {
      const Partial record = table + (row * field_count * memory_.word_size());
      const auto key = field(record, utf8name).number() == 0 ? objects_.text_of(host_.object(field(record, name)))
                                                             : memory_.text(field(record, utf8name));
      const auto owner = (field(record, attributes).bits & static_flag) != 0 ? statics : others;
      bool has_callback = false;
      for (const Field callback : {method, getter, setter}) {
        const Partial pointer = field(record, callback);
        if (!pointer.number()) host_.unread_tables.insert(call_.site);
        if (pointer.number().value_or(0) == 0) continue;
        has_callback = true;
        objects_.set(owner, key,
                     objects_.add_function({.pointer = pointer, .data = field(record, data), .site = call_.site}),
                     callback == setter ? Property::Kind::setter : Property::Kind::value);
      }
      if (!has_callback) objects_.set(owner, key, host_.object(field(record, value)));
    }
  }

  // A reference is the value that it refers to.
  bool passes_on() {
    const Partial instance_data = host_.environment;
    if (name_ == "create_string_utf8" || name_ == "create_string_latin1" || name_ == "create_property_key_utf8" ||
        name_ == "create_property_key_latin1") {
      give(3, objects_.add({.text = counted_text(1)}));
    } else if (name_ == "get_named_property") {
      give(3, objects_.get(object(1), memory_.text(call_[2])));
    } else if (name_ == "get_property") {
      give(3, objects_.get(object(1), objects_.text_of(object(2))));
    } else if (name_ == "create_reference") {
      give(3, object(1));
    } else if (name_ == "get_reference_value" || name_ == "coerce_to_object") {
      give(2, object(1));
    } else if (name_ == "escape_handle") {
      give(3, object(2));
    } else if (name_ == "set_instance_data") {
      memory_.set_word(instance_data, call_[1]);
    } else if (name_ == "get_instance_data") {
      memory_.set_word(call_[1], memory_.word(instance_data));
    } else if (name_ == "is_exception_pending") {
      memory_.store(call_[1], Partial::of(0), 1);
    } else {
      return false;
    }
    return true;
  }

  // As a call with no arguments, which is enough to see a trampoline through.
  bool describes_call() {
    if (name_ == "get_cb_info") {
      memory_.set_word(call_[2], Partial::of(0));
      give(4, std::nullopt);
      memory_.set_word(call_[5], host_.callback_data);
    } else if (name_ == "unwrap") {
      memory_.set_word(call_[2], memory_.allocate(Partial::of(4096)));
    } else {
      return false;
    }
    return true;
  }

  NodeHost& host_;
  Memory& memory_;
  Objects& objects_;
  const Call& call_;
  std::string_view name_;
};

}  // namespace

std::optional<Reply> NodeHost::answer_as_node_api(const Call& call) { return NodeApi(*this, call).answer(); }

}  // namespace rea::native::registrations
