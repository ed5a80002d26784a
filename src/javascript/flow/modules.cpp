// How scripts load one another.

#include "base/error.h"
#include "base/text.h"
#include "domain/members.h"
#include "javascript/flow/solver.h"

namespace rea::javascript {
namespace {

// What they do is known by the names of their functions, which following their code would lose.
constexpr std::string_view modelled_packages =
    "electron bindings node-gyp-build react axios express fastify koa-router @koa/router got node-fetch ws execa "
    "cross-spawn electron-store";

std::string package_name(std::string_view specifier) {
  if (specifier.starts_with("node:")) specifier.remove_prefix(5);
  if (is_one_of(specifier, "electron/main electron/renderer electron/common @electron/remote")) return "electron";
  return std::string(specifier.starts_with("react/jsx") ? "react" : specifier);
}

// The literal that an import, a require or an importScripts names.
const Node* static_specifier(const Syntax& syntax, const Node& node) {
  if (node.field == Field::source) return &node;
  if (node.kind != Kind::call || node.count < 4 || node.count > 5) return nullptr;
  const bool loads = is_one_of(syntax.text_of((&node)[1]), "require import importScripts");
  return loads && (&node)[3].kind == Kind::string ? &node + 3 : nullptr;
}

}  // namespace

uint32_t Solver::realm_of(uint32_t script) {
  while (realms_[script] != script) script = realms_[script] = realms_[realms_[script]];
  return script;
}

void Solver::join_realms(uint32_t script, const SourceFile* other, bool is_classic) {
  const auto known = script_numbers_.find(other);
  if (known == script_numbers_.end()) return;
  realms_[realm_of(known->second)] = realm_of(script);
  if (is_classic) is_classic_[known->second] = true;
}

void Solver::add_scripts() {
  for (uint32_t number = 0; number < scripts_.size(); ++number) {
    script_numbers_[scripts_[number]->file] = realms_.emplace_back(number);
    Module& module = add_module();
    module.start = scripts_[number]->file->base;
    module.entry = scripts_[number]->file->top_level();
  }
}

void Solver::find_realms(const ApplicationFacts& declared) {
  for (uint32_t number = 0; const Script* script : scripts_) {
    const Syntax& syntax = script->syntax;
    for (const PageScript& element : script->elements)
      join_realms(number, element.source.empty() ? script->file : resolver_.resource(*script->file, element.source),
                  !element.is_module);
    for (const Node& node : syntax.nodes) {
      const Node* specifier = static_specifier(syntax, node);
      if (specifier == nullptr) continue;
      const bool is_classic = syntax.text_of(node).starts_with("importScripts");
      const std::string name = syntax.value_of(*specifier);
      join_realms(number,
                  is_classic ? resolver_.resource(*script->file, name) : resolver_.module(*script->file, name, true),
                  is_classic);
    }
    modules_[number++].is_ecmascript = syntax.root().child(Kind::export_statement) != nullptr;
  }
  std::map<std::pair<std::string, std::string>, uint32_t> first_of_role;
  for (const DeclaredEntry& entry : declared.entries) {
    const SourceFile* file = entry.member ? sources_.find(path_of({.name = *entry.member})) : nullptr;
    if (!script_numbers_.contains(file) || !is_one_of(entry.role, "background content_script")) continue;
    if (entry.role == "content_script") content_scripts_.insert(file);
    join_realms(first_of_role.try_emplace({entry.declared_in, entry.role}, script_numbers_[file]).first->second, file,
                true);
  }
}

bool Solver::is_content_script(uint32_t script) {
  return std::ranges::any_of(content_scripts_,
                             [&](const SourceFile* file) { return realm_of(*file) == realm_of(script); });
}

std::optional<uint32_t> Solver::realm_of(const SourceFile& file) {
  const auto known = script_numbers_.find(&file);
  return known != script_numbers_.end() ? std::optional(realm_of(known->second)) : std::nullopt;
}

Value Solver::global_of(uint32_t script) {
  const auto [known, is_new] = globals_.try_emplace(realm_of(script));
  if (!is_new) return known->second;
  const Value global = known->second = make(Shape::global);
  for (const std::string_view name : {"window", "self", "globalThis", "global"})
    add(declare(global, atom(name)), global);
  return global;
}

Module& Solver::add_module() {
  const Value object = make(Shape::plain), exports = make(Shape::plain);
  Module& module = modules_.emplace_back(
      Module{.object = object, .own_exports = exports, .exports = declare(object, atom("exports"))});
  add(module.exports, exports);
  return module;
}

void Solver::start_script(uint32_t script) {
  const Cell global = constant(global_of(script));
  frames.push_back(
      {.node = &scripts_[script]->syntax.root(), .script = script, .self = is_classic_[script] ? global : Cell::none});
}

void Solver::run_script(FrameId id) {
  const Script& script = script_of(id);
  run(script.syntax.root(), id);
  if (!is_classic_[frame(id).script]) return;
  for (const Binding& binding : script.scopes.bindings) {
    if (binding.scope->kind == Kind::program)
      write(global_of(frame(id).script), atom(script.syntax.text_of(*binding.declaration)),
            variable(*binding.declaration, id));
  }
}

Cell Solver::import_meta(FrameId in) {
  const SourceFile& file = *script_of(in).file;
  const Value meta = make(Shape::plain);
  for (const std::string_view name : {"url", "filename"}) add(declare(meta, atom(name)), text(path_of(file)));
  add(declare(meta, atom("dirname")), text(folder_of(file)));
  return constant(meta);
}

Cell Solver::json_value(const Json& json, int depth) {
  if (json.is_string()) return constant(text(text_of(json)));
  if (json.is_bool()) return json.get_bool() ? true_ : false_;
  if (!json.is_structured() || depth == 0) return Cell::none;
  const Value made = make(json.is_array() ? Shape::tuple : Shape::plain);
  if (json.is_object()) {
    for (const auto& [key, value] : json.get_object()) flow(json_value(value, depth - 1), declare(made, atom(key)));
  } else {
    for (size_t place = 0; const Json& value : json.get_array())
      flow(json_value(value, depth - 1), declare(made, atom(std::to_string(place++))));
  }
  return constant(made);
}

Cell Solver::addon_named(std::string_view name, const SourceFile* file) {
  return constant(root({.path = std::string(name), .is_addon = true, .addon = file}));
}

// The bytes of a module come by ways that no flow follows. It is one that the script names, or else the only one.
Cell Solver::instance_of_wasm(FrameId in) {
  const Script& script = script_of(in);
  const auto [known, is_new] = wasm_instances_.try_emplace(&script);
  if (!is_new) return known->second;
  std::set<const SourceFile*> files;
  for (const Node& node : script.syntax.nodes) {
    const bool is_text = node.kind == Kind::string || node.kind == Kind::fragment;
    if (is_text && node.size() < 200 && script.syntax.text_of(node).contains(".wasm"))
      files.insert(resolver_.resource(*script.file, script.syntax.value_of(node)));
  }
  files.erase(nullptr);
  const auto is_wasm = [](const SourceFile& file) {
    return file.role == FileRole::addon && file.name.ends_with(".wasm");
  };
  const bool is_named = files.size() == 1;
  if (files.empty() && std::ranges::count_if(sources_.files(), is_wasm) == 1)
    files = {&*std::ranges::find_if(sources_.files(), is_wasm)};
  known->second = files.empty() ? addon_named("module.wasm", nullptr) : cell();
  for (const SourceFile* file : files)
    add(known->second,
        root({.path = std::string(base_name(file->name)), .is_guess = !is_named, .is_addon = true, .addon = file}));
  return known->second;
}

Cell Solver::load_file(const SourceFile& file) {
  constexpr int deepest_json = 4;
  if (const auto script = script_numbers_.find(&file); script != script_numbers_.end())
    return modules_[script->second].exports;
  const std::string name(base_name(file.name));
  if (file.role == FileRole::addon || name.ends_with(".node")) return addon_named(name, &file);
  const auto [known, is_new] = json_values_.try_emplace(&file);
  try {
    if (is_new && file.role == FileRole::json) known->second = json_value(parse_json(file.text, name), deepest_json);
  } catch (const Error&) {
    known->second = constant({});
  }
  return known->second;
}

Cell Solver::load(const Node& node, FrameId in, Atom specifier, bool is_lazy) {
  const std::string& written = spelling(specifier);
  const SourceFile& from = *script_of(in).file;
  const std::string package = package_name(written);
  const SourceFile* file = resolver_.module(from, written, node.kind != Kind::call || is_lazy);
  if (file == nullptr && written.ends_with(".node")) file = resolver_.addon(from, base_name(written));
  const auto script = script_numbers_.find(file);
  loads.push_back(
      {&node, in, specifier, file, script != script_numbers_.end() ? &modules_[script->second] : nullptr, is_lazy});
  if (file != nullptr && !is_one_of(package, modelled_packages)) return load_file(*file);
  if (written.ends_with(".node")) return addon_named(base_name(written), nullptr);
  const bool is_package = !written.empty() && written[0] != '.' && written[0] != '/' && !written.contains(hole);
  return constant(is_package ? root({package}) : Value());
}

Cell Solver::load(const Node& node, FrameId in, Cell specifier, bool is_lazy) {
  const Cell result = cell();
  loads.push_back({.node = &node, .frame = in, .is_lazy = is_lazy});
  watch(specifier, [this, &node, in, is_lazy, result](Value name) {
    if (name.sort == Sort::text) flow(load(node, in, *atom_of(name), is_lazy), result);
  });
  return result;
}

bool Solver::model_loading(CallId id, std::string_view path) {
  const Call& own = call(id);
  const Cell first = argument(own, 0);
  const auto add_addon = [this, id](std::string_view name, Cell result) {
    const Call& loading = call(id);
    const SourceFile* file = resolver_.addon(*script_of(loading.frame).file, name);
    loads.push_back({loading.node, loading.frame, atom(name), file});
    flow(file != nullptr ? load_file(*file) : addon_named(name.empty() ? "addon" : name, nullptr), result);
  };
  if (is_one_of(path, "require electron.require process.mainModule.require")) {
    flow(load(*own.node, own.frame, first, false), own.result);
  } else if (is_one_of(path, "module.createRequire module.Module.createRequire") ||
             (path == "eval" && texts(first) == std::vector<std::string>{"require"})) {
    add(own.result, root({.path = "require", .is_global = true}));
  } else if (is_one_of(path, "WebAssembly.instantiate WebAssembly.instantiateStreaming WebAssembly.Instance")) {
    flow(instance_of_wasm(own.frame), own.result);
  } else if (path == "node-gyp-build") {
    add_addon("", own.result);
  } else if (path == "bindings" || path == "process.dlopen") {
    const Cell result = path == "bindings" ? own.result : cell();
    if (path != "bindings") write(first, atom("exports"), result);
    watch(path == "bindings" ? either(first, read(first, "bindings")) : argument(own, 1),
          [this, add_addon, result](Value name) {
            if (name.sort == Sort::text) add_addon(base_name(spelling(*atom_of(name))), result);
          });
  } else {
    return false;
  }
  return true;
}

// The default export of a CommonJS module is the whole.
Cell Solver::imported(Cell exports, Atom name) {
  if (spelling(name) != "default") return read_named(exports, name);
  const bool is_ecmascript = loads.back().module != nullptr && loads.back().module->is_ecmascript;
  return is_ecmascript ? read(exports, name) : either(read_if_any(exports, name), exports);
}

void Solver::run_import(const Node& node, FrameId in) {
  const Node* holder = node.child(Kind::import_require) != nullptr ? node.child(Kind::import_require) : &node;
  const std::optional<Atom> specifier = key_of(holder->child(Field::source), in);
  if (!specifier) return;
  const Cell exports = load(node, in, *specifier, false);
  for (const Node& part : node.descendants()) {
    if (part.kind == Kind::import_clause)
      initialise(part.child(Kind::identifier), imported(exports, atom("default")), in);
    if (part.kind == Kind::namespace_import || part.kind == Kind::import_require)
      initialise(part.child(Kind::identifier), exports, in);
    if (part.kind != Kind::import_specifier) continue;
    const Node* name = part.child(Field::name);
    initialise(part.child(Field::alias) != nullptr ? part.child(Field::alias) : name,
               imported(exports, export_name(name, in)), in);
  }
}

// The keyword `default` has no node.
Atom Solver::export_name(const Node* name, FrameId in) {
  return atom(name != nullptr ? script_of(in).syntax.key_of(*name).value_or("") : "default");
}

void Solver::run_export(const Node& node, FrameId in) { export_into(modules_[frame(in).script].own_exports, node, in); }

void Solver::export_into(Value exports, const Node& node, FrameId in) {
  const std::optional<Atom> specifier = key_of(node.child(Field::source), in);
  const Cell foreign = specifier ? load(node, in, *specifier, false) : Cell::none;
  if (const Node* clause = node.child(Kind::export_clause)) {
    for (const Node& one : clause->children()) {
      const Node* name = one.child(Field::name);
      const Cell value = specifier ? imported(foreign, export_name(name, in)) : evaluate(name, in);
      write(exports, export_name(one.child(Field::alias) != nullptr ? one.child(Field::alias) : name, in), value);
    }
  } else if (const Node* whole = node.child(Kind::namespace_export)) {
    write(exports, export_name(whole->child_at(0), in), foreign);
  } else if (specifier) {
    for_each_entry(foreign, [this, exports](Atom key, Cell value) {
      if (spelling(key) != "default") write(exports, key, value);
    });
  } else if (const Node* declaration = node.child(Field::declaration)) {
    evaluate(declaration, in);
    const Scopes& scopes = script_of(in).scopes;
    for (const Node* part = declaration + 1; part < declaration + declaration->count;
         part += part->field == Field::body || part->is_function() ? part->count : 1) {
      if (!part->has(Mark::declares) || declaration->holds(*scopes.binding_of(*part)->scope)) continue;
      write(exports, export_name(node.has(Mark::is_default) ? nullptr : part, in), variable(*part, in));
    }
  } else {
    // TypeScript's `export =` has no `default`.
    const Cell value = evaluate_children(node, in);
    node.has(Mark::is_default) ? write(exports, atom("default"), value)
                               : flow(value, modules_[frame(in).script].exports);
  }
}

void Solver::run_namespace(const Node& node, FrameId in) {
  const Value made = make(Shape::plain);
  assign(node.child(Field::name), constant(made), in);
  const Node* body = node.child(Field::body);
  for (const Node& part : body != nullptr ? body->children() : node.no_children())
    part.kind == Kind::export_statement ? export_into(made, part, in) : void(evaluate(&part, in));
}

}  // namespace rea::javascript
