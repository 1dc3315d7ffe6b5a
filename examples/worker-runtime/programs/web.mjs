// Serves on $PORT, and is healthy until someone asks for /break.
import { createServer } from 'node:http';
import { parentPort } from 'node:worker_threads';

let healthy = true;
createServer((request, response) => {
  if (request.url === '/break') healthy = false;
  response.writeHead(healthy ? 200 : 500).end();
}).listen(Number(process.env.PORT), () => console.log(`Serving on port ${process.env.PORT}`));

parentPort?.on('message', () => process.exit(0));
