// Books restaurant tables. Rules stand in for a model. It knows nothing of evalkit:
// it has its own JSON shapes, wants a key, and remembers each conversation itself.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const bookings = new Map();

function answer(conversationId, text) {
  const booking = bookings.get(conversationId) ?? {};
  bookings.set(conversationId, booking);
  booking.day = text.match(/\w+day/)?.[0] ?? booking.day;
  booking.people = text.match(/(\d+) (?:people|of us)/)?.[1] ?? booking.people;
  booking.name = text.match(/name is (\w+)/)?.[1] ?? booking.name;

  const questions = { day: "Which day?", people: "For how many?", name: "In what name?" };
  const missing = Object.keys(questions).find((field) => !booking[field]);
  if (missing) return { text: questions[missing], actions: [] };
  return {
    text: `Booked: ${booking.day}, a table for ${booking.people}, in the name of ${booking.name}.`,
    actions: [{ name: "book_table", arguments: booking }],
  };
}

createServer(async (request, response) => {
  const send = (status, body) =>
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  if (request.url === "/health") return send(200, { ok: true });
  if (request.headers["x-api-key"] !== (process.env.CHAT_KEY ?? "development")) return send(401, { problem: "key" });
  const body = await json(request).catch(() => null);
  if (!body?.conversationId || !body.query?.text) return send(400, { problem: "conversationId and query.text" });
  send(200, { data: answer(body.conversationId, body.query.text) });
}).listen(process.env.PORT ?? 3000, "127.0.0.1");
