// Runs inside the instrumented process: places the hooks, and tells how the process ends.

/* global Instruction, Interceptor, Memory, Module, NativeFunction, NativePointer, Process, recv, rpc, send */

const LONGEST_TEXT = 256;
const LONGEST_PATH = 4096;
const MOST_FAULTS = 100;
const UNWINDERS = ["_Unwind_RaiseException", "_Unwind_ForcedUnwind", "longjmp", "__longjmp_chk"];

const ofLibc = (name, result, parameters) =>
  new NativeFunction(Module.getGlobalExportByName(name), result, parameters, { scheduling: "exclusive" });
const getpid = ofLibc("getpid", "int", []);
const realpath = ofLibc("realpath", "pointer", ["pointer", "pointer"]);
const ownPid = getpid();
const loadedFiles = new Map(); // the index of an analysed file, and its module
const openFrames = new Map(); // by thread, the hooked calls that have not returned
const guardedUnwinders = new Set();
let files = [];
let hooks = [];
let lastCall = 0;

// A forked child has the hooks, but none of the threads that would carry a message.
const isForked = () => getpid() !== ownPid;
const totals = () => hooks.map((hook) => hook.calls);

// For what the process may not outlive. Messages keep their order, so all before it have then arrived too.
function sendAndWait(event) {
  send({ ...event, totals: totals(), awaits: true });
  recv("received", () => {}).wait();
}

function staticPlace(pointer) {
  for (const [file, module] of loadedFiles) {
    if (pointer.compare(module.base) >= 0 && pointer.compare(module.base.add(module.size)) < 0) {
      return { file, address: pointer.sub(module.base).add(files[file].image_base).toString() };
    }
  }
  return null;
}

function place(pointer) {
  const known = staticPlace(pointer);
  const module = known ? null : Process.findModuleByAddress(pointer);
  return known ?? { module: module?.name, address: pointer.sub(module?.base ?? 0).toString() };
}

function bytesAt(pointer, length) {
  try {
    return new Uint8Array(pointer.readVolatile(length));
  } catch {
    return [];
  }
}

// Printable UTF-8 that ends in a NUL, or goes on past the longest.
function textAt(pointer) {
  if (pointer.compare(Process.pageSize) < 0) return undefined;
  const inPage = Math.min(LONGEST_TEXT, Process.pageSize - pointer.and(Process.pageSize - 1).toUInt32());
  const bytes = [...bytesAt(pointer, inPage)];
  if (bytes.length > 0 && inPage < LONGEST_TEXT) bytes.push(...bytesAt(pointer.add(inPage), LONGEST_TEXT - inPage));
  const end = bytes.indexOf(0);
  const text = end < 0 ? bytes : bytes.slice(0, end);
  if (text.length === 0 || text.some((byte) => byte === 127 || (byte < 32 && ![9, 10, 13].includes(byte)))) {
    return undefined;
  }
  let encoded = text.map((byte) => `%${byte.toString(16).padStart(2, "0")}`).join("");
  // The cut may have fallen within a character.
  if (end < 0) encoded = encoded.replace(/%[c-f].(%[89ab].)*$/, "");
  try {
    return decodeURIComponent(encoded) + (end < 0 ? "…" : "");
  } catch {
    return undefined;
  }
}

// A register does not say how wide its value is, so one that fits 32 bits is read as an int.
function numberOf(pointer) {
  const upper = pointer.shr(16).shr(16).toInt32();
  const lower = pointer.toInt32();
  return upper === 0 || (upper === -1 && lower < 0) ? lower : { integer: pointer.toString() };
}

function valueOf(pointer) {
  const text = textAt(pointer);
  if (text !== undefined) return text;
  const known = staticPlace(pointer);
  return known?.file === 0 ? { address: known.address } : numberOf(pointer);
}

function listenerFor(hook, mostCalls) {
  return {
    onEnter(registers) {
      if (!openFrames.has(this.threadId)) openFrames.set(this.threadId, []);
      const frames = openFrames.get(this.threadId);
      const outer = frames.at(-1);
      frames.push({ hook, stack: this.context.sp, returnAddress: this.returnAddress });
      // A loop that passes the hook is no new call.
      const isLoop = outer?.hook === hook && outer.stack.equals(this.context.sp) && Process.arch === "x64";
      if (isLoop || isForked() || ++hook.calls > mostCalls) return;
      this.call = ++lastCall;
      this.pointers = Array.from({ length: hook.argument_count }, (_, index) => registers[index].add(0));
      this.values = this.pointers.map(valueOf);
      const thread = this.threadId === ownPid ? undefined : this.threadId;
      const caller = place(this.returnAddress);
      send({ event: "call", call: this.call, hook: hook.index, thread, caller, arguments: this.values });
    },
    onLeave(result) {
      openFrames.get(this.threadId)?.pop();
      if (this.call === undefined || isForked()) return;
      const written = this.pointers
        .map((pointer, index) => ({ argument: index + 1, value: textAt(pointer) }))
        .filter(({ argument, value }) => value !== undefined && value !== this.values[argument - 1]);
      send({ event: "return", call: this.call, result: numberOf(result), text: textAt(result), written });
    },
  };
}

// Frida sees a return by replacing the return address, which an exception cannot unwind through, and it loses count of
// the frames that longjmp skips. So before either, the thread's true addresses are put back, and those returns go unseen.
function restoreReturnAddresses() {
  for (const { stack, returnAddress } of openFrames.get(this.threadId)?.reverse() ?? []) {
    if (stack.compare(this.context.sp) >= 0) stack.writePointer(returnAddress);
  }
  openFrames.delete(this.threadId);
}

function guardUnwinders(module) {
  if (Process.arch !== "x64" || hooks.length === 0) return;
  for (const address of UNWINDERS.map((name) => module.findExportByName(name))) {
    if (!address || guardedUnwinders.has(address.toString())) continue;
    guardedUnwinders.add(address.toString());
    // A bare function is a probe, which replaces no return address itself.
    Interceptor.attach(address, restoreReturnAddresses);
  }
}

// Frida follows such a jump, and hooks where it leads. One that leads to no module is a hook of its own.
function startsWithJump(address) {
  const { mnemonic, operands } = Instruction.parse(address);
  if (!["jmp", "b"].includes(mnemonic) || operands[0].type !== "imm") return false;
  return Process.findModuleByAddress(new NativePointer(operands[0].value.toString())) !== null;
}

function placeHook(hook, address, mostCalls) {
  hook.module = Process.findModuleByAddress(address);
  const event = { event: "hooked", hook: hook.index, module: hook.module?.name };
  try {
    if (!Process.findRangeByAddress(address)?.protection.includes("x")) throw new Error("it is not code");
    event.follows_jump = startsWithJump(address);
    hook.listener = Interceptor.attach(address, listenerFor(hook, mostCalls));
  } catch (error) {
    event.problem = error.message;
  }
  send(event);
}

// The loader keeps the name that it found a library under, which is often a link.
function fileOf(module) {
  const resolved = Memory.alloc(LONGEST_PATH);
  if (realpath(Memory.allocUtf8String(module.path), resolved).isNull()) return -1;
  return files.findIndex(({ path }) => path === resolved.readCString());
}

// A program may export its own stub for an import, which the calls of libraries do not pass.
function unlessStub(address, name) {
  const program = Process.mainModule;
  const isInProgram = address && Process.findModuleByAddress(address)?.base.equals(program.base);
  return isInProgram && program.enumerateImports().some((one) => one.name === name) ? null : address;
}

function addressIn(module, file, hook) {
  if (hook.file === undefined) return unlessStub(module.findExportByName(hook.name), hook.name);
  return hook.file === file ? module.base.add(hook.address).sub(files[file].image_base).or(+hook.is_thumb) : null;
}

function watchModules(mostCalls) {
  Process.attachModuleObserver({
    onAdded(module) {
      if (isForked()) return;
      guardUnwinders(module);
      const file = fileOf(module);
      if (file >= 0) loadedFiles.set(file, module);
      for (const hook of hooks.filter((one) => one.module === undefined)) {
        const address = addressIn(module, file, hook);
        if (address) placeHook(hook, address, mostCalls);
      }
    },
    onRemoved(module) {
      for (const [file, loaded] of loadedFiles) if (loaded.base.equals(module.base)) loadedFiles.delete(file);
      for (const hook of hooks.filter((one) => one.module?.base.equals(module.base))) {
        hook.listener?.detach();
        hook.module = undefined;
      }
    },
  });
}

// Frida reaps the process itself, and does not tell its status.
function watchEnd() {
  let faults = 0;
  Interceptor.attach(Module.getGlobalExportByName("_exit"), {
    onEnter(registers) {
      if (!isForked()) sendAndWait({ event: "exit", code: registers[0].toInt32() & 0xff });
    },
  });
  Process.setExceptionHandler(({ type, address }) => {
    if (!isForked() && ++faults <= MOST_FAULTS) sendAndWait({ event: "fault", kind: type, at: place(address) });
    return false;
  });
}

rpc.exports = {
  start(plan) {
    files = plan.files;
    hooks = plan.hooks.map((hook, index) => ({ ...hook, index, calls: 0 }));
    // The definition that the program's own calls are bound to comes before any other of that name.
    for (const hook of hooks.filter((one) => one.file === undefined)) {
      const address = unlessStub(Module.findGlobalExportByName(hook.name), hook.name);
      if (address) placeHook(hook, address, plan.max_calls);
    }
    watchModules(plan.max_calls);
    watchEnd();
  },
  totals,
};
