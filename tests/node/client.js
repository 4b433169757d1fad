// Run by test_js_client.py: node client.js SCENARIO BASE_URL OTHER_URL. The site's /test/ routes stand in for its people.

import assert from "node:assert/strict";
import http from "node:http";
import * as read from "node:stream/consumers";
import { Hmdp, HmdpError } from "hmdp";

const [scenario, baseUrl, other] = process.argv.slice(2);
const phone = "13800138000";
const realFetch = fetch;
const { origin } = new URL(baseUrl);
const ask = (what) => new Promise((resolve) => http.get(`${origin}/test/${what}`, (response) => resolve(read.json(response))));
const refusal = (promise) => promise.then(() => assert.fail("it was not refused"), (error) => (assert(error instanceof HmdpError, error), error));
const nextEnd = (hmdp) => new Promise((resolve) => hmdp.onSessionEnded(resolve));
setTimeout(() => assert.fail("too slow"), 50_000); // also keeps Node running while a client waits

async function logIn(hmdp) {
  await hmdp.sendCode(phone);
  return hmdp.logIn({ phone, code: await ask("code") });
}

// Like the real one, it parses JSON unless told not to, keeps the case of headers, and gives "" for a missing key.
function miniProgram() {
  const kept = new Map();
  return {
    kept,
    getStorageSync: (key) => kept.get(key) ?? "",
    setStorageSync: (key, value) => kept.set(key, value),
    removeStorageSync: (key) => kept.delete(key),
    request({ url, method, header, data, dataType = "json", success, fail }) {
      const answered = async (response) => {
        const headers = Object.entries(response.headers).map(([name, value]) => [name.replace(/\b\w/g, (letter) => letter.toUpperCase()), value]);
        success({ statusCode: response.statusCode, header: Object.fromEntries(headers), data: await read[dataType === "json" ? "json" : "text"](response) });
      };
      http.request(url, { method, headers: header }, answered).on("error", () => fail({ errMsg: "request:fail" })).end(data);
    },
  };
}

const scenarios = {
  async miniProgram() {
    const solveElsewhere = new Hmdp({ baseUrl })._solve;
    const { crypto } = globalThis;
    for (const name of ["fetch", "crypto", "AbortController", "Headers", "btoa", "URL"]) delete globalThis[name];
    const wx = miniProgram();
    const options = { baseUrl, request: wx.request, storage: wx, checkEvery: 0.05 };

    const unsolved = await refusal(new Hmdp(options).sendCode(phone, { agree: true }));
    assert.equal(unsolved.errorCode, "cannot_solve");
    assert.match(unsolved.message, /WebCrypto/);

    const solve = (challenge) => ((globalThis.crypto = crypto), solveElsewhere(challenge).finally(() => delete globalThis.crypto));
    const hmdp = new Hmdp({ ...options, solve });
    assert.equal((await refusal(hmdp.sendCode(phone))).errorCode, "consent_required");
    const states = [];
    await hmdp.sendCode("138 0013 8000", { agree: true, onState: (state) => states.push(state) });
    assert.deepEqual(states.slice(0, 2), ["checking", "sending"]);
    const code = await ask("code");
    const wrong = await refusal(hmdp.logIn({ phone, code: code === "000000" ? "000001" : "000000" }));
    assert.deepEqual([wrong.errorCode, wrong.attemptsLeft, wrong.field], ["wrong_code", 4, "code"]);
    await hmdp.logIn({ phone, code, client: "app" });

    const reopened = new Hmdp(options); // with no solver, so only a known device gets a code
    assert.equal((await reopened.me()).id, 1);
    assert.equal((await (await reopened.fetch("/user/sessions")).json()).data[0].client, "app");
    await reopened.logOut();
    await reopened.sendCode(phone, { agree: true });
    assert.equal((await refusal(reopened.me())).status, 401);

    await reopened.logIn(await ask("wechat"), "wechat");
    const ended = nextEnd(reopened);
    await ask("kick");
    assert.equal((await ended).errorCode, "kicked");
    assert.deepEqual([...wx.kept.keys()], [`hmdp.device:${baseUrl}`]);
  },

  async secondStep() {
    const hmdp = new Hmdp({ baseUrl, headers: { "Accept-Language": "en" } });
    const { errorCode, ticket, methods } = await refusal(logIn(hmdp));
    assert.deepEqual([errorCode, methods], ["second_factor_required", ["totp", "recoveryCode"]]);
    assert.match((await refusal(hmdp.me())).message, /log in/i);
    assert.equal((await refusal(hmdp.secondStep(ticket, { recoveryCode: "wrong" }))).errorCode, "wrong_code");
    assert.deepEqual(await hmdp.secondStep(ticket, { recoveryCode: await ask("recovery") }), { recoveryCodesLeft: 9 });
    assert.equal((await hmdp.me()).id, 1);
  },

  async origins() {
    const sent = [];
    const storage = miniProgram();
    await logIn(new Hmdp({ baseUrl, storage }));
    globalThis.fetch = async (url, { headers }) => (sent.push(new Headers(headers).has("authorization")), new Response());
    const hmdp = new Hmdp({ baseUrl, storage, origins: ["https://API.example.test:443/"] });
    const trusted = ["/orders", "orders", "@evil.test", "/\\evil.test", new URL(`${baseUrl}/a`), "https://api.example.test/a?b", "https://api.example.test"];
    const others = ["//evil.test/", "http://api.example.test/", "https://api.example.test.evil.test/", "https://api.example.test:8443/"];
    others.push("https://api.example.test@evil.test/", "https://api.example.test\\@evil.test/", "https://evil.test/https://api.example.test", "data:,");
    for (const url of [...trusted, ...others]) await hmdp.fetch(url, { headers: new Headers({ Accept: "text/plain" }) });
    assert.deepEqual(sent, [...trusted.map(() => true), ...others.map(() => false)]);
    await new Hmdp({ baseUrl: other, storage }).fetch("/orders");
    assert.equal(sent.at(-1), false);
    for (const bad of ["login.example.test", "", "ftp://example.test"]) assert.throws(() => new Hmdp({ baseUrl: bad }), /baseUrl/);
  },

  async endings() {
    const [storage, heard] = [miniProgram(), []];
    const hmdp = new Hmdp({ baseUrl, storage, origins: [other], checkEvery: 0 });
    hmdp.onSessionEnded((why) => heard.push(why.errorCode));
    await refusal(hmdp.me());
    await logIn(hmdp);
    assert.equal((await hmdp.fetch(`${other}/always-401`)).status, 401);
    await hmdp.logOut();
    await hmdp.logOut();
    assert.deepEqual(heard, []);

    await logIn(hmdp);
    await ask("kick");
    await Promise.all([refusal(hmdp.me()), refusal(hmdp.me()), hmdp.fetch(`${other}/always-401`)]);
    assert.deepEqual(heard, ["kicked"]);

    // A 401 for the old token must not end the login that has overtaken it.
    await logIn(hmdp);
    await ask("kick");
    globalThis.fetch = async (...asked) => {
      globalThis.fetch = realFetch;
      const late = await realFetch(...asked);
      await logIn(hmdp);
      return late;
    };
    await refusal(hmdp.me());
    assert.equal((await hmdp.me()).id, 1);

    globalThis.fetch = () => Promise.reject(new TypeError("fetch failed"));
    assert.equal((await refusal(hmdp.logOut())).errorCode, "network_error");
    globalThis.fetch = () => new Promise(() => {});
    assert.equal((await refusal(hmdp.call("GET", "/user/me", undefined, { timeout: 0.05 }))).errorCode, "timeout");
    globalThis.fetch = async () => new Response("<h1>Who are you?", { status: 401 }); // a proxy's page
    assert.equal((await refusal(hmdp.logOut())).errorCode, "bad_answer");
    globalThis.fetch = realFetch;
    assert.equal((await hmdp.me()).id, 1);
    assert.deepEqual(heard, ["kicked"]);
  },

  async tabs() {
    const [storage, heard] = [miniProgram(), []];
    const [first, copy, second] = [1, 2, 3].map(() => new Hmdp({ baseUrl, storage, checkEvery: 0 }));
    for (const tab of [first, copy, second]) tab.onSessionEnded((why) => heard.push(why.errorCode));
    await logIn(first);
    await copy.me();
    await second.logIn({ phone: "13900139000", code: await ask("otherCode") });
    assert.deepEqual([(await first.me()).id, (await second.me()).id], [1, 2]);
    assert.deepEqual((await second.call("GET", "/user/activity", { page: 2, unset: undefined })).data, []);
    await ask("kick");
    for (const tab of [first, copy]) await refusal(tab.me());
    assert.deepEqual(heard, ["kicked", "kicked"]);
    assert.equal((await new Hmdp({ baseUrl, storage }).me()).id, 2);
  },

  async delivery() {
    const states = [];
    await new Promise((resolve) => {
      const onState = (state) => (states.push(state), state === "sending" ? ask("fail") : resolve());
      new Hmdp({ baseUrl }).sendCode(phone, { onState });
    });
    assert.deepEqual([states[0], states.at(-1)], ["sending", "failed"]);
  },
};

await scenarios[scenario]();
process.exit(0);
