import dns2 from "dns2";
import { LOOPBACK } from "../../server/dev/ports.ts";
import { pause } from "../../server/support/time.ts";

const { Packet } = dns2;
const [SERVFAIL, NXDOMAIN] = [2, 3];

export interface DnsServer {
  /** For `domains.resolvers`. */
  address: string;
  /** TXT records by name. A record that is a list is sent in those pieces. */
  records: Map<string, (string | string[])[]>;
  /** How to treat a question: answer after so many milliseconds, fail it, or ignore it. */
  behaviour: (name: string) => number | "fail" | "ignore";
  /** Every name that was asked for, in order. */
  questions: string[];
  close(): void;
}

/** A DNS server on loopback that knows only the TXT records that it is given. */
export async function startDnsServer(): Promise<DnsServer> {
  const socket = dns2.createUDPServer();
  await socket.listen(0, LOOPBACK);
  const closing = new AbortController();
  const server: DnsServer = {
    address: `${LOOPBACK}:${socket.address().port}`,
    records: new Map(),
    behaviour: () => 0,
    questions: [],
    close() {
      closing.abort();
      socket.close();
    },
  };

  async function answer(request: dns2.Packet, send: (response: dns2.Packet) => Promise<unknown>) {
    const [question] = request.questions;
    if (!question) return;
    const name = question.name.toLowerCase();
    server.questions.push(name);
    const behaviour = server.behaviour(name);
    if (behaviour === "ignore") return;
    if (behaviour !== "fail") await pause(behaviour);

    const response = Packet.createResponseFromRequest(request);
    const records = server.records.get(name);
    if (behaviour === "fail") response.header.rcode = SERVFAIL;
    else if (!records) response.header.rcode = NXDOMAIN;
    else response.answers = records.map((data) => Packet.createResourceFromQuestion(question, { data, ttl: 0 }));
    if (!closing.signal.aborted) await send(response);
  }
  socket.on("request", (request, send) => void answer(request, send));
  return server;
}
