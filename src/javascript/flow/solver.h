#pragma once

// Finds what each expression may be, with no regard to the order in which things run.
//
// Walking a function makes a cell for each variable and expression, and says what flows where. All the calls of a large
// function share one such frame. A small one gets a frame for each call that gives it something telling, so that
//
//   const ask = (channel) => ipcRenderer.invoke(channel);   ask("open"); ask("save");
//
// keeps the two channels apart. A loop over keys or elements gets a frame for each in the same way, which is why the
// helpers that bundlers and compilers write to copy exports need no rules of their own.

#include <boost/unordered/unordered_flat_set.hpp>

#include "javascript/bundles.h"
#include "javascript/flow/heap.h"
#include "javascript/flow/texts.h"
#include "javascript/flow/traits.h"
#include "javascript/resolution.h"
#include "javascript/words.h"

namespace rea::javascript {

// The external that webpack's helpers are taken to lie in.
inline constexpr std::string_view webpack_root = "__webpack_require__";

struct Frame {
  const Node* node;  // a program, a function, a loop or a class
  uint32_t script;
  FrameId scope = FrameId::none;  // the frame around it in the text
  CallId caller = CallId::none;   // if it is that call's own
  Value function;
  Cell self = Cell::none, result = Cell::none;  // a class's result is what it extends
  Cell first_parameter = Cell::none;
  uint32_t allowance = 0;  // the number of what is left for further frames under the same outermost call
  uint8_t parameters = 0;
  uint8_t depth = 0;         // of calls with frames of their own
  bool has_escaped = false;  // its function is handed to code that is not seen

  Cell parameter(size_t number) const { return static_cast<Cell>(std::to_underlying(first_parameter) + number); }
};

enum class Calling : uint8_t {
  direct,
  construction,
  callback,  // by `then`, `forEach` or an element of JSX
  silent,    // of a getter, a module or a loop's body
};

// One call in one frame. Several share a node where one stands for another, as `f.call(x)` does for `f()`.
struct Call {
  const Node* node;
  FrameId frame;
  Cell callee = Cell::none, receiver = Cell::none, result = Cell::none;
  uint32_t first_argument = 0;
  uint8_t arguments = 0;
  Calling how = Calling::direct;
  uint8_t indirection = 0;

  bool is_built_in = false;  // it is a method of the language's own, and is followed as that
};

// `x.onload = f`, or `onClick={f}`.
struct Handler {
  const Node* node;
  FrameId frame;
  Cell holder;
  Atom name;
  Cell function;
};

// `localStorage.theme`
struct StoredKey {
  const Node* node;
  FrameId frame;
  Cell holder, key;
};

struct Module {
  std::optional<Address> start, entry;  // none until it is found
  Value object;                         // CommonJS's `module`
  Value own_exports;                    // what it starts with
  Cell exports;
  bool is_ecmascript = false;
};

struct Load {
  const Node* node;
  FrameId frame;
  std::optional<Atom> specifier;
  const SourceFile* file = nullptr;
  const Module* module = nullptr;
  bool is_lazy = false;
};

struct Window {
  CallId call;
  std::string kind;
  Cell preferences;
  std::vector<const SourceFile*> preloads, pages;
  std::vector<std::string> urls;
};

bool is_of_storage(const Syntax& syntax, const Node& member);

class Solver : public Heap {
 public:
  Solver(const Sources& sources, std::span<const Script* const> scripts, std::span<const WebpackParts> webpack,
         Resolver& resolver, const ApplicationFacts& declared);

  void solve();
  // Follows whatever was asked of the heap since.
  void settle();
  std::vector<std::string> gaps() const;

  Frame& frame(FrameId id) { return frames[std::to_underlying(id)]; }
  Call& call(CallId id) { return calls[std::to_underlying(id)]; }
  const Script& script_of(FrameId id) { return *scripts_[frame(id).script]; }
  Cell argument(const Call& call, size_t number) const {
    return number < call.arguments ? arguments_[call.first_argument + number] : Cell::none;
  }
  // Of the functions that the cell holds, bound or not, for a caller that is not seen.
  std::vector<FrameId> frames_of(Cell functions);
  // Likewise, as they are written.
  std::vector<Value> functions_in(Cell cell, int indirection = 0);
  Address entry_of(Value function);
  // Scripts that share a global object have the same.
  uint32_t realm_of(uint32_t script);
  std::optional<uint32_t> realm_of(const SourceFile& file);
  bool is_content_script(uint32_t script);
  const Module& module_of(uint32_t script) const { return modules_[script]; }
  std::vector<Window> windows();
  std::vector<const SourceFile*> files_named(Cell paths, FrameId from);

  std::deque<Frame> frames;
  std::deque<Call> calls;
  std::deque<std::pair<CallId, FrameId>> entries;  // each frame that each call enters
  std::deque<Value> functions;
  std::deque<Handler> handlers;
  std::deque<StoredKey> stored_keys;
  std::deque<Load> loads;

 private:
  struct Tendencies : Traits {
    bool is_known = false;
    uint16_t frames_for_objects = 0, instances = 0;
  };
  // A call of a small function, which waits to see whether it deserves a frame of its own.
  struct Undecided {
    CallId call;
    Value function;
    bool is_decided = false, is_queued = false;
    bool is_refused = false;  // it has a name, and no allowance
  };
  enum class Telling : uint8_t { nothing, object, name };
  struct ScriptAllowance {
    int64_t objects, turns;
  };

  // What one file has of a webpack build.
  struct Build {
    const WebpackParts* parts;
    uint32_t script;
    std::vector<uint32_t> runtimes;  // that load it
    Value require;
  };
  enum class WebpackRole : uint8_t { require, startup, module };
  struct WebpackFunction {
    uint32_t build;
    WebpackRole role;
    Atom id;
  };

  // solver.cpp: the order of the work
  bool take_next_step();
  void enter_escaped_functions();
  void on_global(Atom name, Cell cell);

  // expressions.cpp: what the syntax means
  void walk(FrameId id);
  void run(const Node& node, FrameId in);
  void run_loop(const Node& node, FrameId in);
  Cell evaluate(const Node* node, FrameId in);
  void evaluate_for_effect(const Node* node, FrameId in);
  Cell evaluate_children(const Node& node, FrameId in);
  Cell evaluate_text(const Node& node, FrameId in);
  Cell evaluate_value(const Node* node, FrameId in);
  Cell evaluate_operator(const Node& node, FrameId in);
  Cell evaluate_assignment(const Node& node, FrameId in);
  Cell evaluate_template(const Node& node, FrameId in);
  Cell evaluate_holder(const Node& member, FrameId in);
  Cell evaluate_call(const Node& node, FrameId in);
  Cell evaluate_element(const Node& node, FrameId in);
  Cell parent_class(FrameId in);

  // objects.cpp: literals, classes and their members
  Cell make_function(const Node& node, FrameId in, Cell self = Cell::none);
  Cell evaluate_object(const Node& node, FrameId in);
  Cell evaluate_array(const Node& node, FrameId in);
  Cell evaluate_class(const Node& node, FrameId in);
  std::optional<Atom> key_of(const Node* node, FrameId in);
  void note_stored_key(const Node& member, Cell holder, FrameId in);
  Cell read_named(Cell holder, Atom name);
  Cell read_key(Cell holder, const Node* key, FrameId in);
  Cell read_member(const Node& member, Cell holder, FrameId in);
  void write_key(Cell holder, const Node* key, Cell value, FrameId in);
  void define(Value holder, const Node* key, Cell value, FrameId in);
  void define_method(Value holder, const Node& method, FrameId in);

  // variables.cpp: variables, parameters and patterns
  FrameId enclosing(FrameId in, bool (*is_wanted)(const Node&));
  Cell& variable_slot(const Node& name, FrameId in);
  Cell variable(const Node& name, FrameId in);
  Cell free_variable(const Node& name, FrameId in);
  Cell tuple_of_parameters(const Frame& frame, size_t first);
  void initialise(const Node* name, Cell value, FrameId in);
  void bind_parameters(FrameId id);
  void assign(const Node* target, Cell value, FrameId in);

  // calls.cpp: calls and their frames
  CallId add_call(Call call, std::span<const Cell> arguments);
  void call_instead(CallId original, Cell callee, Cell receiver, std::span<const Cell> arguments, Calling how,
                    Cell result);
  Cell call_getter(const Node& node, FrameId in, Cell getter, Cell holder);
  std::vector<Cell> arguments_of(const Call& call, size_t first = 0) const;
  void append_spread(std::vector<Cell>& arguments, Cell list);
  void invoke(CallId id, Value callee);
  void construct(CallId id, Value constructor);

  void enter(CallId id, FrameId target, bool takes_result = true);
  FrameId add_frame(Value function, CallId caller);
  FrameId shared_frame(Value function);
  Tendencies& traits_of(Value function);

  // wrappers.cpp: which calls get a frame of their own
  void choose_frame(CallId id, Value function);
  bool may_have_own_frame(FrameId caller, Value function);
  Telling what_tells(const Undecided& undecided);
  void consider(Undecided& undecided);
  void give_up_on(Undecided& undecided);
  void enter_own_frame(CallId id, Value function, std::optional<int32_t> new_allowance);
  std::function<void(Cell, Cell, Cell)> take_turns(const Call& loop);

  // built_ins.cpp and libraries.cpp: what is known of code that is not here
  void call_method(CallId id, std::string_view name);
  void call_function_method(CallId id, std::string_view name);
  void call_collection_method(CallId id, std::string_view name, Value receiver);
  void for_each_element(Cell collection, const std::function<void(Atom, Cell)>& visit);
  Cell pair_of(Cell first, Cell second);
  void call_external(CallId id, Value callee);
  bool model_language(CallId id, std::string_view path);
  bool model_reflection(CallId id, std::string_view name);
  Value listed(Value holder, std::string_view part);
  void define_property(const Call& call, Cell holder, Cell key, Cell descriptor);
  bool model_paths(CallId id, std::string_view path);
  bool model_react(CallId id, std::string_view path);
  void render(const Node& node, FrameId in, Cell component, Cell properties);
  void give_event(Cell listeners, Value event, int indirection = 0);
  void expose(CallId id, bool has_waited);

  // modules.cpp: how files reach one another
  void add_scripts();
  void find_realms(const ApplicationFacts& declared);
  void join_realms(uint32_t script, const SourceFile* other, bool is_classic);
  void start_script(uint32_t script);
  void run_script(FrameId id);
  Cell import_meta(FrameId in);
  Module& add_module();
  Cell load(const Node& node, FrameId in, Cell specifier, bool is_lazy);
  Cell load(const Node& node, FrameId in, Atom specifier, bool is_lazy);
  Cell load_file(const SourceFile& file);
  Cell addon_named(std::string_view name, const SourceFile* file);
  Cell instance_of_wasm(FrameId in);
  Cell json_value(const Json& json, int depth);
  bool model_loading(CallId id, std::string_view path);
  void run_import(const Node& node, FrameId in);
  void run_export(const Node& node, FrameId in);
  void export_into(Value exports, const Node& node, FrameId in);
  void run_namespace(const Node& node, FrameId in);
  Atom export_name(const Node* name, FrameId in);
  Cell imported(Cell exports, Atom name);
  Value global_of(uint32_t script);

  // webpack.cpp
  void find_builds(std::span<const WebpackParts> webpack);
  void add_builds(const WebpackParts& parts, uint32_t script);
  void add_webpack_modules(uint32_t build);
  Value webpack_require(uint32_t build);
  Cell start_webpack_function(const Node& node, FrameId in, const WebpackFunction& role, Cell function);
  void call_webpack(CallId id, uint32_t build);
  void define_webpack_exports(CallId id);
  bool model_webpack(CallId id, std::string_view path);

  const Sources& sources_;
  std::span<const Script* const> scripts_;

  Resolver& resolver_;
  TextJoiner joiner_{*this};
  const Cell true_ = constant({Sort::flag, 1}), false_ = constant({Sort::flag, 0});

  std::deque<Cell> arguments_;
  boost::unordered_flat_map<uint64_t, Cell> variables_;
  boost::unordered_flat_map<const Node*, Tendencies> traits_;
  std::deque<Module> modules_;  // each script's, then those inside bundles
  std::map<const SourceFile*, uint32_t> script_numbers_;
  std::map<const SourceFile*, Cell> json_values_;
  std::map<const Script*, Cell> wasm_instances_;
  std::set<const SourceFile*> content_scripts_;
  std::set<CallId> window_calls_;
  std::vector<uint32_t> realms_;  // each script leads to another of its realm, and the first to itself
  std::vector<bool> is_classic_;  // its top-level names are globals
  std::map<uint32_t, Value> globals_;
  std::map<std::pair<uint32_t, Atom>, Value> listings_;
  std::vector<bool> has_webpack_;
  std::vector<Build> builds_;
  std::map<std::pair<uint32_t, Atom>, const Module*> webpack_modules_;
  boost::unordered_flat_map<const Node*, WebpackFunction> webpack_functions_;
  boost::unordered_flat_map<Atom, Value> known_by_name_;

  // The work that is put off, in the order in which it is taken up.
  size_t walked_ = 0, decided_ = 0, entered_ = 0, exposed_ = 0, escaped_ = 0, handled_ = 0;
  std::deque<CallId> exposures_, contested_exposures_;
  std::deque<Undecided> undecided_;
  std::deque<Undecided*> promising_;
  std::vector<Value> small_functions_;
  std::deque<std::pair<Cell, Value>> fallbacks_;  // what a cell is taken to be if nothing here defines it
  // How many more nodes may be walked in frames of their own: under each outermost call, and in each script.
  std::deque<int32_t> allowances_{0};
  std::vector<ScriptAllowance> script_allowances_;
  boost::unordered_flat_set<const Node*> calls_with_frames_;
};

}  // namespace rea::javascript
