// /learn: each button makes a real request, and shows its answer and its Redis commands.

import { call, client, request } from "./api.js";
import { all, element, on, setText, site, text } from "./page.js";

const redis = document.getElementById("redis");
const valueOf = (id) => document.getElementById(id).value;
const sessions = () => all("[data-key]:not([data-code])");
let latest = 0;
site.user = null; // this page follows whoever logs in on it

// Send no cookie, or the first hook would renew the TTL that is being watched.
async function look() {
  const turn = ++latest;
  const reply = await request(redis.dataset.url, { credentials: "omit" }, 5);
  const isThere = reply && reply.response.ok;
  setText(redis.querySelector(".error"), isThere ? "" : text("page.offline"));
  if (!isThere || turn !== latest) return;
  for (const fresh of all("[id]", new DOMParser().parseFromString(reply.body, "text/html"))) document.getElementById(fresh.id).replaceWith(fresh);
}

function listOf(commands) {
  const lines = [];
  commands.forEach(({ command, script }, place) => {
    if (script && (!place || commands[place - 1].script !== script)) lines.push(element("span", { class: "quiet" }, `-- ${script}.lua\n`));
    lines.push(element("span", {}, `${command}\n`));
  });
  return element("pre", {}, ...lines);
}

function commandLists(commands) {
  const main = commands.filter((each) => each.isMain).filter((each, place, list) => !place || each.command !== list[place - 1].command);
  if (!commands.length) return [element("p", { class: "small" }, text("learn.no_commands"))];
  const summary = element("summary", {}, text("learn.more_commands", { count: commands.length }));
  return [...(main.length ? [listOf(main)] : []), ...(main.length < commands.length ? [element("details", {}, summary, listOf(commands))] : [])];
}

function renewal(ttlsBefore) {
  const renewed = sessions().find(({ dataset }) => Number(dataset.ttl) > ttlsBefore.get(dataset.key));
  const gaps = renewed && { before: ttlsBefore.get(renewed.dataset.key), after: renewed.dataset.ttl };
  return renewed ? text("learn.renewed", gaps) : sessions().length ? "" : text("learn.no_session");
}

function verdict(status, isWithToken) {
  return status === 200 ? text("learn.passed") : status === 401 && text(isWithToken ? "learn.refused_no_session" : "learn.refused");
}

// Like any client, this repeats a send with a proof of work if the server asks for one.
async function send(url, options, fields) {
  const headers = { "Content-Type": "application/json", "X-Hmdp-Learn": "1" };
  const reply = await request(url, { ...options, headers, body: JSON.stringify(fields) }, 12);
  if (!reply || !reply.body.includes('"challenge_required"') || fields.challenge) return reply;
  const { data: challenge } = await call("GET", `${site.baseUrl}/user/challenge`);
  const solution = challenge && (await client()._solve(challenge).catch(() => null));
  return solution ? send(url, options, { ...fields, challenge: { challenge, solution } }) : reply;
}

async function run(button, event) {
  event.preventDefault();
  const { form } = button;
  const { method, url } = button.dataset;
  if (form.getAttribute("aria-busy") === "true") return;
  form.setAttribute("aria-busy", "true");
  await look();
  const ttlsBefore = new Map(sessions().map(({ dataset }) => [dataset.key, Number(dataset.ttl)]));
  const agree = all("#agree:checked").length > 0;
  const fields = { send: { phone: valueOf("phone"), agree }, login: { phone: valueOf("phone"), code: valueOf("code"), agree, cookie: true } };
  const { step } = form.dataset;
  const reply = await send(url, { method, credentials: "anonymous" in button.dataset ? "omit" : "same-origin" }, fields[step]);
  await look();
  form.removeAttribute("aria-busy");

  const result = form.querySelector(".result");
  result.textContent = "";
  if (!reply) return result.append(element("p", { class: "error" }, text("page.offline")));
  const answer = reply.body.replace(/([0-9a-f]{6})[0-9a-f]{26}/g, "$1…");
  const { commands = [], cookie, setCookie } = JSON.parse(reply.response.headers.get("X-Hmdp-Step") || "{}");
  const asked = [element("strong", {}, `${method} ${url}\n`), cookie ? `Cookie: ${cookie}\n` : ""];
  const answered = [element("strong", {}, `→ ${reply.response.status}\n`), setCookie ? `Set-Cookie: ${setCookie}\n` : "", answer];
  result.append(element("pre", {}, ...asked, ...answered), ...commandLists(commands));
  const note = step === "refresh" ? renewal(ttlsBefore) : step === "enforce" && verdict(reply.response.status, !("anonymous" in button.dataset));
  if (note) result.append(element("p", { class: "notice" }, note));
  const saved = step === "send" && /^SET login:code:\S+ (\d{6}) /m.exec(result.textContent);
  if (saved) document.getElementById("code").value = saved[1];
}

on("click", "[data-step] [data-url]", run);
setInterval(() => document.hidden || document.querySelector("[aria-busy=true]") || look(), 1000);
