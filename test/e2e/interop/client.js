// Sends an event in each mode with the JavaScript SDK, and prints what that SDK makes of each reply.
import { CloudEvent, HTTP } from "cloudevents";

const [url] = process.argv.slice(2);
const replies = {};

for (const mode of ["binary", "structured"]) {
  const event = new CloudEvent({
    type: "dev.remesh.mesh-upgraded",
    source: "/interop",
    id: mode,
    data: { namespaces: ["shop"], dryRun: mode === "binary" },
  });
  const { headers, body } = HTTP[mode](event);
  const response = await fetch(url, { method: "POST", headers, body });
  const text = await response.text();
  if (response.status !== 200) {
    throw new Error(`${mode} mode: ${response.status} ${text}`);
  }
  const reply = HTTP.toEvent({ headers: Object.fromEntries(response.headers), body: text });
  reply.validate();
  replies[mode] = reply;
}

console.log(JSON.stringify(replies));
