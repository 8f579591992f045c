// The reference server listens on every interface, on a fixed port. Preloading this
// binds it to a free loopback port instead, and prints that port.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(`port ${this.address().port}`));
};
