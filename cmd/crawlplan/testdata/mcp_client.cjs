// Connects the official client to the server that its argument describes. For each line of its input, it calls
// that tool, or lists the tools if the line names none, and prints the result.
const { createInterface } = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport(JSON.parse(process.argv[2]).mcpServers.docs));
  for await (const line of createInterface({ input: process.stdin })) {
    const call = JSON.parse(line);
    console.log(JSON.stringify(await (call.name ? client.callTool(call) : client.listTools())));
  }
  await client.close();
}

main();
