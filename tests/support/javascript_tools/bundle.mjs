// bundle.mjs PROJECT BUNDLER [minify] [map] [node | module]
// Bundles PROJECT/src/index.js into PROJECT/out, and prints the files that the bundler says it took.

import path from "node:path";

const [project, bundler, ...flags] = process.argv.slice(2);
const [minify, map] = [flags.includes("minify"), flags.includes("map")];
const [entry, out] = [path.join(project, "src/index.js"), path.join(project, "out")];

const bundlers = {
  async esbuild({ build }) {
    const options = { absWorkingDir: project, entryPoints: [entry], outdir: out, bundle: true, metafile: true };
    const define = { "process.env.NODE_ENV": '"production"' };
    return Object.keys((await build({ ...options, define, minify, sourcemap: map })).metafile.inputs);
  },

  async webpack({ default: webpack }) {
    const isModule = flags.includes("module");
    const config = {
      context: project,
      entry,
      mode: "production",
      target: flags.includes("node") ? "node" : "web",
      devtool: map && "source-map",
      experiments: { outputModule: isModule },
      output: { path: out, ...(isModule && { module: true, chunkFormat: "module" }) },
      optimization: { minimize: minify, moduleIds: minify ? "deterministic" : "named", runtimeChunk: isModule },
    };
    const stats = await new Promise((resolve, reject) =>
      webpack(config, (error, result) => (error || result.hasErrors() ? reject(error ?? result.toString()) : resolve(result))),
    );
    const { modules } = stats.toJson({ modules: true, orphanModules: true });
    return modules.flatMap((module) => module.modules ?? module).flatMap((module) => module.nameForCondition ?? []);
  },

  async vite({ build }) {
    const commonjsOptions = { include: [/node_modules/, /\.cjs$/] };
    const options = { minify, sourcemap: map, outDir: out, commonjsOptions, rollupOptions: { input: entry } };
    const { output } = await build({ root: project, logLevel: "error", build: options });
    return output.flatMap((chunk) => chunk.moduleIds ?? []).filter((id) => !id.startsWith("\0"));
  },
};

const files = await bundlers[bundler](await import(bundler));
console.log(JSON.stringify(files.map((file) => path.relative(project, path.resolve(project, file)))));
