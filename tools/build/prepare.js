// npm runs this in its clone when Podwright is installed from a git URL. It may not import any dependency.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// Under `npm install -g` these would send the build's tools to the global folder, and not to the clone.
const GLOBAL = /^npm_config_(global|prefix|global_prefix|location)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !GLOBAL.test(name)));

// Standard output is npm's, for `npm pack --json`.
const options = { env, stdio: [0, 2, 2] };
if (!existsSync('node_modules/tsup')) execSync('npm ci --ignore-scripts --include=dev --no-audit --no-fund', options);
execSync('npm run --silent build', options);
