#!/usr/bin/env node
import { runProbeCommand } from './run';

void runProbeCommand(process.argv.slice(2), { name: 'podwright-probe' }).then((status) => (process.exitCode = status));
