// Compiles js/ into the Python package. With --tests, compiles the unit tests into build/ instead.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const output = "dsh_aside_jupyter/static";
const shared = { bundle: true, format: "esm", logLevel: "warning" };

/** Imports a stylesheet as text, with its own imports and its fonts inside it. */
const stylesheets = {
  name: "stylesheets",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { outputFiles } = await build({
        entryPoints: [path],
        bundle: true,
        minify: true,
        write: false,
        target: ["chrome105", "firefox115", "safari16"],
        loader: { ".woff2": "dataurl" },
        plugins: [onlyWoff2],
      });
      return { contents: outputFiles[0].text, loader: "text" };
    });
  },
};

/** KaTeX lists each font in three formats, and every browser that we support reads the first. */
const onlyWoff2 = {
  name: "only-woff2",
  setup(bundler) {
    bundler.onLoad({ filter: /katex.*\.css$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/,\s*url\([^)]+\.(woff|ttf)\)[^,;}]*/g, ""),
      loader: "css",
    }));
  },
};

const browser = {
  ...shared,
  target: "es2022",
  minify: true,
  metafile: true,
  plugins: [stylesheets],
};

/** The licence of each package whose code is in a bundle. */
function licences({ metafile }) {
  const inputs = Object.keys(metafile.inputs);
  const packages = new Set(
    inputs.flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const texts = [...packages].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^licen[cs]e/i.test(name))
      .map(
        (name) =>
          `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`,
      ),
  );
  return texts.join("\n\n");
}

if (process.argv.includes("--tests")) {
  rmSync("build/tests", { recursive: true, force: true });
  const entryPoints = readdirSync("js/tests").map((name) => `js/tests/${name}`);
  const outExtension = { ".js": ".mjs" };
  await build({ ...shared, entryPoints, platform: "node", outdir: "build/tests", outExtension });
} else {
  rmSync("build/lab", { recursive: true, force: true });
  const [, ui] = await Promise.all([
    build({
      ...shared,
      entryPoints: ["js/host/index.ts"],
      platform: "node",
      target: "node22",
      outfile: `${output}/host.mjs`,
    }),
    build({ ...browser, entryPoints: ["js/widget/index.ts"], outfile: `${output}/ui.js` }),
    build({ ...browser, entryPoints: ["js/widget/loader.ts"], outfile: `${output}/widget.js` }),
    build({
      ...browser,
      entryPoints: ["js/lab/index.ts"],
      external: ["@jupyterlab/*", "@lumino/*"],
      // The interface loads when it is first shown, so that it does not slow JupyterLab's start.
      splitting: true,
      outdir: "build/lab",
    }),
  ]);
  writeFileSync(`${output}/third-party-licences.txt`, licences(ui));
  execFileSync(
    process.execPath,
    [
      "node_modules/@jupyter/builder/lib/build-labextension.js",
      "--core-package-file",
      "node_modules/@jupyterlab/core-meta/core.package.json",
      ".",
    ],
    { stdio: ["ignore", "ignore", "inherit"] },
  );
}
