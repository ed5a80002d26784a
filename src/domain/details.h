#pragma once

// What languages, signing tools and the kernel leave in a file. A part of which there is no trace is left out.

#include <boost/describe/class.hpp>

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/observed.h"
#include "domain/confidence.h"
#include "domain/dotnet_details.h"
#include "domain/wasm_details.h"

namespace rea {

struct GoBuild {
  std::string version;
  std::optional<std::string> package;  // of main
  std::optional<std::string> module;
  std::optional<std::string> module_version;
};
BOOST_DESCRIBE_STRUCT(GoBuild, (), (version, package, module, module_version))

struct GoModule {
  std::string path;
  std::string version;
  std::optional<std::string> replaced_by;
};
BOOST_DESCRIBE_STRUCT(GoModule, (), (path, version, replaced_by))

struct RustCrate {
  std::string name;
  std::string version;
  std::optional<std::string> role;  // root or build, where cargo-auditable says
};
BOOST_DESCRIBE_STRUCT(RustCrate, (), (name, version, role))

struct ObjcClass {
  std::string name;  // a category's is "Class(Category)"
  Address address;
  uint64_t methods = 0;
  std::optional<std::string> superclass;
  std::optional<std::vector<std::string>> protocols;
};
BOOST_DESCRIBE_STRUCT(ObjcClass, (), (name, address, methods, superclass, protocols))

struct CppClass {
  std::string name;
  std::optional<std::vector<std::string>> bases;
  std::optional<Address> vtable;  // what an object points to: the slot of the first virtual function
  std::optional<uint64_t> virtual_functions;
  std::optional<uint64_t> more_vtables;
};
BOOST_DESCRIBE_STRUCT(CppClass, (), (name, bases, vtable, virtual_functions, more_vtables))

struct CodeSignature {
  std::string kind;                       // authenticode, certificate or ad hoc
  std::optional<std::string> identifier;  // this and the next two are Apple's
  std::optional<std::string> team;
  std::optional<std::vector<std::string>> flags;
  std::optional<std::string> signer;
  std::optional<std::string> issuer;
  std::optional<std::string> serial;
  std::optional<std::string> expires;
};
BOOST_DESCRIBE_STRUCT(CodeSignature, (), (kind, identifier, team, flags, signer, issuer, serial, expires))

struct CoreThread {
  uint64_t id = 0;
  Observed<Address> pc;
  Observed<Address> sp;
  Observed<std::string> file;  // that was mapped at `pc`
  Observed<Address> address;   // `pc`, as that file numbers it
  Observed<std::string> function;
};
BOOST_DESCRIBE_STRUCT(CoreThread, (), (id, pc, sp, file, address, function))

struct Crash {
  Observed<std::string> command;
  Observed<std::string> signal;
  std::optional<std::string> cause;
  std::optional<Address> fault_address;
  Observed<uint64_t> thread;
  Observed<std::string> function;
};
BOOST_DESCRIBE_STRUCT(Crash, (), (command, signal, cause, fault_address, thread, function))

struct MappedPath {
  std::string path;
  Address start;
  std::optional<std::string> build_id;
};
BOOST_DESCRIBE_STRUCT(MappedPath, (), (path, start, build_id))

struct ProgramDetails {
  std::optional<Crash> crash;
  std::optional<std::vector<CoreThread>> threads;
  std::optional<std::vector<MappedPath>> mapped_files;
  std::optional<CodeSignature> signature;
  std::optional<std::vector<std::string>> entitlements;  // a line for each value
  std::optional<GoBuild> go;
  std::optional<std::vector<std::string>> go_settings;
  std::optional<std::vector<GoModule>> go_modules;
  std::optional<std::vector<RustCrate>> rust_crates;
  std::optional<std::vector<ObjcClass>> objc_classes;
  std::optional<std::vector<std::string>> objc_selectors;  // those that its code sends
  std::optional<std::vector<CppClass>> cpp_classes;
  std::optional<DotnetBuild> dotnet;
  std::optional<std::vector<DotnetReference>> dotnet_references;
  std::optional<std::vector<DotnetResource>> dotnet_resources;
  std::optional<std::vector<std::string>> dotnet_attributes;  // of the assembly
  std::optional<WasmModule> wasm;
  std::optional<std::vector<WasmItem>> wasm_items;

  // The grounds of all that.
  Confidence confidence = Confidence::observed;
  std::vector<std::string> gaps;
  std::vector<std::string> limitations;

  void rest_on(Confidence part) { confidence = std::max(confidence, part); }
};
BOOST_DESCRIBE_STRUCT(ProgramDetails, (),
                      (crash, threads, mapped_files, signature, entitlements, go, go_settings, go_modules, rust_crates,
                       objc_classes, objc_selectors, cpp_classes, dotnet, dotnet_references, dotnet_resources,
                       dotnet_attributes, wasm, wasm_items))

}  // namespace rea
