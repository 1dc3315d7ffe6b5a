import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { apiReport } from './report';

const report = await apiReport();
rmSync('api', { recursive: true, force: true });
mkdirSync('api');
for (const [name, text] of Object.entries(report)) writeFileSync(`api/${name}`, text);
