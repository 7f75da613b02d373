// Writes two facts, and then asks, reranks and watches.
//
//   npm install --prefix examples/node
//   node examples/node/client.js

import path from "node:path";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const namespace = "example-node";
const facts = [
  { subject: "billing-api", relation: "owned_by", object: "Team Ledger" },
  { subject: "Team Ledger", relation: "led_by", object: "Ines Okafor" },
];
const passages = ["Team Harbour is paged at extension 4100.", "Team Ledger is paged at extension 4200."];

const protos = loadSync(["factmem/v1/memory.proto", "factmem/v1/query.proto"], {
  includeDirs: [path.join(import.meta.dirname, "../../proto")],
  longs: Number,
  defaults: true,
});
const { MemoryService, QueryService } = grpc.loadPackageDefinition(protos).factmem.v1;

const { FACTMEM_SERVER: address = "127.0.0.1:50051", FACTMEM_API_KEY: key } = process.env;
const memory = new MemoryService(address, grpc.credentials.createInsecure());
const query = new QueryService(address, grpc.credentials.createInsecure());
const metadata = new grpc.Metadata();
if (key) metadata.set("authorization", `Bearer ${key}`);

const call = (service, method, request) => promisify(service[method]).call(service, request, metadata);

const operations = facts.map((fact) => ({ put: { fact } }));
const { revision } = await call(memory, "Write", { namespace, operations });
console.log(`wrote revision ${revision}`);

const { answers } = await call(query, "Ask", { namespace, question: "Who leads the team that owns billing-api?" });
for (const answer of answers) console.log(`answer: ${answer.entity.name}`);

// Neither passage names billing-api: it is the stored fact that tells them apart.
const { results } = await call(query, "Rerank", { namespace, query: "who do I page about billing-api", passages });
console.log(`best passage: ${passages[results[0].index]}`);

// A watch never ends by itself. This one starts just before the write, and stops once it has seen it.
const watch = memory.Watch({ namespace, afterRevision: revision - 1 }, metadata);
for await (const { added } of watch) {
  for (const { fact } of added) if (fact) console.log(`added: ${fact.subject} ${fact.relation} ${fact.object}`);
  break;
}
watch.cancel();
