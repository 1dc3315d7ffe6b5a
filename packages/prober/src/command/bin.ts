#!/usr/bin/env node
import { runProbeCommand } from './run';

process.exitCode = await runProbeCommand(process.argv.slice(2), { name: 'podwright-probe' });
