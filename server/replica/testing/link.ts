import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { LOOPBACK } from "../../dev/ports.ts";

/** A TCP link to a loopback port. While it is cut, nothing passes and nothing is refused, as in a partition. */
export async function startLink(port: number) {
  const sockets = new Set<Socket>();
  let isCut = false;
  const relay = (from: Socket, to: Socket) => {
    sockets.add(from);
    from.on("data", (chunk) => isCut || to.write(chunk));
    from.on("error", () => {});
    from.on("close", () => {
      sockets.delete(from);
      to.destroySoon();
    });
  };
  const server = createServer({ noDelay: true }, (caller) => {
    const target = connect({ host: LOOPBACK, port, noDelay: true });
    relay(caller, target);
    relay(target, caller);
  });
  await once(server.listen(0, LOOPBACK), "listening");
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  return {
    port: (server.address() as AddressInfo).port,
    cut: () => void (isCut = true),
    mend() {
      isCut = false;
      dropAll();
    },
    async stop() {
      dropAll();
      await once(server.close(), "close");
    },
  };
}
