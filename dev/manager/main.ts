import { startSimulator } from "./simulator.ts";

const { HOST, PORT, MANAGER_VERSION } = process.env;
const simulator = await startSimulator({
  host: HOST || undefined,
  port: Number(PORT || 0),
  version: MANAGER_VERSION || undefined,
});
for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => void simulator.close());
console.log(JSON.stringify({ url: simulator.url }));
