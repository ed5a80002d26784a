// Usage: node build.mjs BUNDLER SOURCE OUT [renamed]
// Builds an Electron app's main, preload and renderer folders. `renamed` makes the minifier choose other names.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";

const [bundler, source, out, renamed] = process.argv.slice(2);
const here = path.dirname(fileURLToPath(import.meta.url));
const NODE_PARTS = ["main", "preload"];
const EXTERNAL = /^electron$|^node:|\.node$/;
const define = { "process.env.NODE_ENV": '"production"' };
// esbuild hands out the commonest letters of its input first, and counts those of code that it drops.
const BALLAST = renamed ? `void "${[..."QZXJKVWY"].map((letter, at) => letter.repeat(90000 - at * 5000)).join("")}";` : "";

function write(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

function writePage(edit = (page) => page) {
  const page = fs.readFileSync(`${source}/renderer/index.html`, "utf8");
  write(`${out}/renderer/index.html`, edit(page.replace("index.jsx", "index.js")));
}

// As `tsc` leaves it: CommonJS for Node, and ES modules for the page, which finds React through an import map.
async function unbundled() {
  const { default: ts } = await import("typescript");
  const transpile = (folder, to, module) => {
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
      const fileName = path.join(folder, entry.name);
      if (entry.isDirectory()) transpile(fileName, path.join(to, entry.name), module);
      if (!/\.jsx?$/.test(fileName)) continue;
      const compilerOptions = { module, target: "es2022", jsx: "react-jsx", esModuleInterop: true };
      let text = ts.transpileModule(fs.readFileSync(fileName, "utf8"), { fileName, compilerOptions }).outputText;
      if (module !== "commonjs") text = text.replaceAll('.jsx"', '.js"').replaceAll('"../shared/', '"./shared/');
      write(path.join(to, entry.name.replace(".jsx", ".js")), text);
    }
  };
  for (const part of [...NODE_PARTS, "shared"]) transpile(`${source}/${part}`, `${out}/${part}`, "commonjs");
  transpile(`${source}/renderer`, `${out}/renderer`, "es2022");
  transpile(`${source}/shared`, `${out}/renderer/shared`, "es2022");

  const vendored = {
    react: "StrictMode, Suspense, lazy, useCallback, useEffect, useRef, useState",
    "react/jsx-runtime": "Fragment, jsx, jsxs",
    "react-dom/client": "createRoot",
  };
  const contents = Object.entries(vendored).map(([name, exports]) => `export { ${exports} } from "${name}";`);
  const stdin = { contents: contents.join("\n"), resolveDir: source };
  await esbuild.build({ stdin, bundle: true, minify: true, format: "esm", define, outfile: `${out}/renderer/vendor/react.js` });
  const imports = Object.fromEntries(Object.keys(vendored).map((name) => [name, "./vendor/react.js"]));
  writePage((page) => page.replace("</title>", `$&\n    <script type="importmap">${JSON.stringify({ imports })}</script>`));
}

async function withEsbuild() {
  const plugin = {
    name: "app",
    setup(build) {
      build.onResolve({ filter: EXTERNAL }, ({ path }) => ({ path, external: true }));
      build.onLoad({ filter: /(main|preload|renderer)\/index\.jsx?$/ }, ({ path }) => ({
        contents: fs.readFileSync(path, "utf8") + BALLAST,
        loader: "jsx",
      }));
    },
  };
  const common = { bundle: true, minify: true, plugins: [plugin], absWorkingDir: source };
  await esbuild.build({ ...common, entryPoints: NODE_PARTS.map((part) => `${part}/index.js`), platform: "node", outdir: out });
  await esbuild.build({
    ...common,
    entryPoints: ["renderer/index.jsx", "renderer/search.worker.js"],
    format: "esm",
    splitting: true,
    jsx: "automatic",
    define,
    outdir: `${out}/renderer`,
  });
  writePage();
}

async function withWebpack() {
  const { default: webpack } = await import("webpack");
  const mangle = renamed ? { reserved: [..."etnrosia"] } : true;
  const configure = (part, entry, target) => ({
    mode: "production",
    context: source,
    entry: { index: `./${part}/${entry}` },
    target,
    output: { path: `${out}/${part}` },
    node: { __dirname: false },
    externals: [({ request }, done) => done(null, request.endsWith(".node") ? `commonjs ${request}` : undefined)],
    module: { rules: [{ test: /\.jsx$/, loader: `${here}/jsx_loader.cjs` }] },
    performance: false,
    optimization: { minimizeOptions: { javascript: { compress: { passes: 2 }, mangle } } },
  });
  const configurations = [
    ...NODE_PARTS.map((part) => configure(part, "index.js", `electron-${part}`)),
    configure("renderer", "index.jsx", "web"),
  ];
  await new Promise((resolve, reject) =>
    webpack(configurations, (error, stats) => (error || stats.hasErrors() ? reject(error ?? stats.toString()) : resolve())),
  );
  writePage((page) => page.replace('type="module"', "defer"));
}

async function withVite() {
  const { build } = await import("vite");
  const common = { configFile: false, logLevel: "error", esbuild: { jsx: "automatic" } };
  for (const part of NODE_PARTS) {
    const rollupOptions = { external: EXTERNAL, makeAbsoluteExternalsRelative: false, output: { format: "cjs", intro: BALLAST } };
    const options = { ssr: `${source}/${part}/index.js`, minify: true, outDir: `${out}/${part}`, rollupOptions };
    await build({ ...common, root: source, build: options });
  }
  const options = { outDir: `${out}/renderer`, rollupOptions: { output: { intro: BALLAST } } };
  await build({ ...common, root: `${source}/renderer`, base: "./", build: options });
}

await { unbundled, esbuild: withEsbuild, webpack: withWebpack, vite: withVite }[bundler]();
