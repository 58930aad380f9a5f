// Usage: node bundle.js OUT.html
// Makes the page without its data: one file that holds its script, its style and their licences.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const { outputFiles, metafile } = await build({
  absWorkingDir: here,
  entryPoints: { script: "src/main.tsx", style: "src/style/page.css" },
  outdir: "out",
  bundle: true,
  minify: true,
  target: "es2022",
  legalComments: "none",
  metafile: true,
  write: false,
});

const output = (suffix) => outputFiles.find((file) => file.path.endsWith(suffix)).text;
const script = output(".js");
const style = output(".css");
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const packages = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/node_modules\/([^/]+)/)?.[1] ?? [],
);
const licences = [...new Set(packages)]
  .map((name) => `${name}\n\n${readFileSync(`${here}node_modules/${name}/LICENSE`, "utf8")}`)
  .join("\n");

// The policy lets the browser run this script and nothing else, and forbids every request.
writeFileSync(
  process.argv[2],
  `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; script-src ${hash(script)}; style-src ${hash(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cairn</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(readFileSync(`${here}icon.svg`, "utf8"))}">
<!-- This page includes the following software.

${licences}-->
<style>${style}</style>
<body>
<noscript>This heap profile needs JavaScript. It makes no network request.</noscript>
<script id="data" type="application/octet-stream">@DATA@</script>
<script>${script}</script>
</html>
`,
);
