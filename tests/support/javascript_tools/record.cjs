// Usage: node record.cjs APP
// Runs an app's main and preload scripts against a stand-in for Electron, calls all that the preload script exposes,
// and prints each use of IPC with its stack. V8's coverage says which functions each message ran.
const { EventEmitter } = require("node:events");
const fs = require("node:fs");
const inspector = require("node:inspector");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const root = fs.realpathSync(process.argv[2]);
const uses = [];
const pending = [];
const menu = [];
const windows = [];
const exposed = {};
const listeners = new EventEmitter();

const session = new inspector.Session();
session.connect();
session.post("Profiler.enable");
session.post("Profiler.startPreciseCoverage", { callCount: true });

// V8 counts UTF-16 units.
function place(file, offset) {
  return [path.relative(root, file), Buffer.byteLength(fs.readFileSync(file, "utf8").slice(0, offset))];
}

function functionsRun() {
  let scripts;
  session.post("Profiler.takePreciseCoverage", (_error, { result }) => (scripts = result));
  return scripts
    .filter(({ url }) => url.startsWith("file:") && fileURLToPath(url).startsWith(root))
    .flatMap(({ url, functions }) =>
      functions
        .map(({ ranges }) => ranges[0])
        .filter(({ count }) => count > 0)
        .map(({ startOffset }) => place(fileURLToPath(url), startOffset)),
    );
}

function record(end, route, channel) {
  Error.prepareStackTrace = (_error, frames) => frames;
  const frames = new Error().stack.filter((frame) => frame.getFileName()?.startsWith(root));
  Error.prepareStackTrace = undefined;
  uses.push({ end, route, channel, stack: frames.map((frame) => place(frame.getFileName(), frame.getPosition())) });
  return uses.at(-1);
}

// A message takes one of three routes, and reaches only those who listen on the same.
const listen = (route) => (channel, listener) => {
  record("listens", route, channel);
  listeners.on(`${route} ${channel}`, listener);
};
const send = (route) => (channel, ...args) => {
  pending.push([record("sends", route, channel), args]);
  return Promise.resolve({});
};
const webContents = { send: send("to_renderer") };

const electron = {
  app: { whenReady: async () => {}, on() {}, getVersion: () => "1.4.0" },
  ipcMain: { handle: listen("invoke"), on: listen("to_main"), once: listen("to_main") },
  ipcRenderer: {
    invoke: send("invoke"),
    send: send("to_main"),
    sendSync: send("to_main"),
    on: listen("to_renderer"),
    once: listen("to_renderer"),
  },
  contextBridge: { exposeInMainWorld: (name, api) => (exposed[name] = api) },
  BrowserWindow: class {
    static getAllWindows = () => windows;
    static fromWebContents = () => windows[0];
    webContents = webContents;
    constructor({ webPreferences }) {
      this.webPreferences = webPreferences;
      windows.push(this);
    }
    loadFile(file) {
      this.page = path.relative(root, file);
    }
    minimize() {}
  },
  Menu: { buildFromTemplate: (items) => menu.push(...items.flatMap((item) => item.submenu)), setApplicationMenu() {} },
  clipboard: { writeText() {}, readText: () => "" },
  shell: { showItemInFolder() {} },
};
const childProcess = { spawn: () => ({ stdin: { end() {} } }) };
const standIns = { electron, child_process: childProcess, "node:child_process": childProcess };
const load = Module._load;
Module._load = (request, ...rest) => standIns[request] ?? load(request, ...rest);
globalThis.fetch = async () => ({ ok: true });
console.debug = () => {};

const settled = () => new Promise(setImmediate);

async function deliver() {
  while (pending.length > 0) {
    const [use, args] = pending.shift();
    await settled();
    functionsRun();
    const event = { sender: webContents, reply: webContents.send };
    for (const listener of listeners.listeners(`${use.route} ${use.channel}`)) await listener(event, ...args);
    use.ran = functionsRun();
  }
}

function* functionsOf(object, prefix = "") {
  for (const [key, value] of Object.entries(object)) {
    if (typeof value === "function") yield [prefix + key, value];
    else yield* functionsOf(value, `${prefix}${key}.`);
  }
}

function argumentFor(name) {
  if (/\.(on[A-Z]\w*|ready)$/.test(name)) return () => {};
  return name.endsWith(".runPlugin") ? { channel: "plugin:chosen-at-run-time" } : "fontSize";
}

async function main() {
  require(root);
  await settled();
  const [{ webPreferences, page }] = windows;
  require(webPreferences.preload);
  const bridge = {};
  for (const [name, exposedFunction] of functionsOf(exposed)) {
    functionsRun();
    const before = uses.length;
    exposedFunction(argumentFor(name));
    bridge[name] = { ran: functionsRun(), uses: uses.slice(before) };
  }
  for (const item of menu) item.click?.();
  await deliver();
  const window = { ...webPreferences, preload: path.relative(root, webPreferences.preload), page };
  console.log(JSON.stringify({ uses, bridge, window }));
}

main();
