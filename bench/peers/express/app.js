// express-session with connect-redis. `rolling` slides the cookie; the store's touch slides the key.
import { RedisStore } from "connect-redis";
import express from "express";
import session from "express-session";
import { createClient } from "redis";

const client = await createClient({ url: process.env.REDIS_URL }).connect();
const app = express();
app.use(
  session({
    store: new RedisStore({ client }),
    secret: "for the benchmark only",
    resave: false,
    saveUninitialized: false,
    rolling: true,
    cookie: { maxAge: 1800 * 1000 },
  }),
);

app.post("/login", (request, response) => {
  request.session.user = { id: 1, nickName: "user_0123456789", icon: "" };
  response.json({ success: true });
});

app.get("/user/me", (request, response) => {
  if (!request.session.user) return response.sendStatus(401);
  response.json({ success: true, data: request.session.user });
});

app.listen(process.env.PORT, "127.0.0.1");
