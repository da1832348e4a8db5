// The job in k6: a virtual user is a table, with a socket for each seat.
import http from "k6/http";
import { WebSocket } from "k6/experimental/websockets";
import { Counter, Trend } from "k6/metrics";

const END = "\x1e";
const HUB = "/api/rooms/hub";
const TERMS = "1";
const ROOM = { gameId: "tien-len", isPublic: false, botsFill: false, botsTakeOver: false, turnSeconds: 0 };
const [THINK_LOW, THINK_HIGH] = [Number(__ENV.THINK_LOW), Number(__ENV.THINK_HIGH)];

// Tags cost CPU on every sample, and nothing here reads them.
export const options = { systemTags: [] };

const act = new Trend("act", true);
const refused = new Counter("refused");

function post(path, headers, body) {
  const params = { headers: { ...headers, "Content-Type": "application/json" } };
  return http.post(__ENV.TARGET + path, body ? JSON.stringify(body) : null, params);
}

function signUp() {
  const id = crypto.randomUUID();
  post("/api/devices/profiles", {}, { id, name: "Bot 1", avatar: "🦊", termsVersion: TERMS });
  return { "X-Tohe-Device-Profile": id, "X-Tohe-Terms": TERMS };
}

// The lowest single that is high enough, or a pass.
function simplestPlay(view) {
  const card = view.hand.find((it) => !view.table || it > view.table.top);
  return card === undefined ? { type: "pass" } : { type: "play", cards: [card] };
}

function sit(headers, roomId, onEntered) {
  const token = post(`${HUB}/negotiate?negotiateVersion=1`, headers).json("connectionToken");
  const url = `${__ENV.TARGET.replace("http", "ws")}${HUB}?id=${token}`;
  const socket = new WebSocket(url, null, { headers, jar: http.cookieJar() });
  const sent = new Map();
  let calls = 0;
  let readyAfter = 0;

  function call(target, ...args) {
    const invocationId = String(++calls);
    sent.set(invocationId, { target, at: Date.now() });
    socket.send(JSON.stringify({ type: 1, invocationId, target, arguments: args }) + END);
  }

  function receive(record) {
    if (record.target === "View") {
      const view = record.arguments[1];
      if (view.turn === view.seat && !view.over) {
        const think = THINK_LOW + Math.random() * (THINK_HIGH - THINK_LOW);
        setTimeout(() => call("Act", roomId, simplestPlay(view)), think);
      }
    } else if (record.type === 3) {
      const { target, at } = sent.get(record.invocationId);
      sent.delete(record.invocationId);
      if (target === "Enter") onEntered();
      else if (record.error || record.result) refused.add(1);
      else if (target === "Act") act.add(Date.now() - at);
    } else if (record.target === "Room") {
      const room = record.arguments[0];
      if (room.status === "between" && room.hand > readyAfter) {
        readyAfter = room.hand;
        call("Next", roomId);
      }
    } else if (record.type === undefined) {
      call("Enter", roomId); // that was the handshake's reply
    }
  }

  socket.onopen = () => socket.send(JSON.stringify({ protocol: "json", version: 1 }) + END);
  socket.onmessage = (message) => {
    for (const text of message.data.split(END)) {
      if (text) receive(JSON.parse(text));
    }
  };
}

// One iteration lasts as long as its sockets do.
export default function () {
  post("/api/devices");
  const players = [signUp(), signUp(), signUp(), signUp()];
  const roomId = post("/api/rooms", players[0], ROOM).json("id");
  let entered = 0;
  for (const headers of players) {
    post(`/api/rooms/${roomId}/join`, headers);
    sit(headers, roomId, () => {
      if (++entered === players.length) post(`/api/rooms/${roomId}/start`, players[0]);
    });
  }
}
