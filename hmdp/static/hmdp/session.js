// Notices when the page's session has ended, or the browser has gone over to another account.

import { reveal } from "./address.js";
import { call } from "./api.js";
import { blank, changedIn, refresh } from "./live.js";
import { memory } from "./memory.js";
import { all, banner, element, on, site, text } from "./page.js";

const ASK_EVERY = 2500;
const DRAFT_SECONDS = 3600;
let hasEnded = false;
let isLeaving = false;

const otherTabs = window.BroadcastChannel ? new BroadcastChannel("hmdp") : { postMessage() {} };

const unsaved = (part = document) => changedIn(part).filter((field) => !field.matches("[type=password], [autocomplete*=password], [autocomplete=one-time-code], [role=search] *"));
const loginUrl = () => `${site.loginUrl}?next=${encodeURIComponent(location.pathname + location.search)}${location.hash}`;

// Goes to `url`, or reloads. Nothing of this user stays in the tab.
function leave(url, notice) {
  isLeaving = true;
  memory.clear();
  if (notice) memory.set("notice", notice, 60);
  url ? location.replace(url) : location.reload();
}

export function logOutOfEveryTab(url, notice) {
  otherTabs.postMessage({ user: site.user, notice });
  leave(url, notice);
}

function loggedOutElsewhere({ data: { user, notice } }) {
  if ((memory.get("draft") || {}).user === user) memory.clear();
  if (site.isAccountPage && site.user === user) leave(loginUrl(), notice || text("page.logged_out"));
}

// Returns whether the answer was about the session, and so has been dealt with.
export function heed(answer) {
  if (!site.user || isLeaving) return isLeaving;
  if (answer.errorCode === "account_changed") accountChanged();
  else if (answer.status === 401) ended(answer);
  else return false;
  return true;
}

// An application's own page may hold work that we know nothing of, so we never take the user off it.
function accountChanged() {
  if (site.isAccountPage) return leave(null, text("page.account_changed"));
  all("[data-hmdp-live]").forEach(blank);
  banner(text("error.account_changed"), element("br", {}), element("a", { href: location.pathname + location.search }, text("page.reload")));
}

function ended({ errorCode, errorMsg, reason }) {
  if (hasEnded) return;
  hasEnded = true;
  const why = errorCode === "not_logged_in" && !reason ? text("page.logged_out") : errorMsg;
  const login = loginUrl();
  const canComeBack = errorCode !== "banned" && reason !== "deleted";
  if (site.isAccountPage && !(canComeBack && unsaved().length)) return leave(login, why);
  memory.clear();
  all("[data-hmdp-live]").filter((part) => !unsaved(part).length).forEach(blank);
  // Where the text cannot wait in the tab's memory, the login opens beside this page.
  const staysOpen = unsaved().length && !keepDraft();
  const link = element("a", staysOpen ? { href: login, target: "_blank" } : { href: login }, text("page.log_in"));
  banner(why, element("br", {}), unsaved().length ? `${text("page.text_kept")} ` : "", link);
}

// Returns whether it holds all that was typed. A half-typed date has no value that could be kept.
function keepDraft() {
  const ours = unsaved().filter((field) => field.id && field.closest("form[data-hmdp-method]"));
  const values = ours.filter((field) => !field.validity.badInput).map(({ id, value }) => [id, value]);
  const draft = { user: site.user, path: location.pathname, values };
  return memory.set("draft", draft, values.length && DRAFT_SECONDS) && ours.length === unsaved().length;
}

function restoreDraft() {
  const draft = memory.get("draft");
  if (!draft || (draft.user === site.user && draft.path !== location.pathname)) return;
  memory.take("draft");
  for (const [id, value] of draft.user === site.user ? draft.values : []) fill(document.getElementById(id), value);
}

export function fill(field, value) {
  if (!field) return;
  field.value = value;
  if (!location.hash) reveal(field); // or else the address has chosen the section
  else if (field.closest("details")) field.closest("details").open = true;
}

async function ask() {
  // A form that logs out or deletes the account ends the session itself, and says what follows.
  const isBusy = () => document.querySelector("form[aria-busy=true][data-forgets]");
  if (document.hidden || isBusy()) return;
  const answer = await call("GET", site.statusUrl, undefined, { timeout: 5 });
  if (isBusy() || heed(answer) || !answer.success || !hasEnded) return;
  hasEnded = false; // the same user has logged in again, in another tab
  memory.take("draft");
  banner();
  if (document.querySelector("[data-hmdp-live]")) refresh();
}

otherTabs.onmessage = loggedOutElsewhere;
const notice = memory.take("notice");
if (notice && !document.querySelector("[data-says-why]")) {
  banner(site.texts[notice] || notice);
  // The next page says it again, in its own language if the text is one that it has.
  on("click", "a[hreflang]", () => memory.set("notice", Object.keys(site.texts).find((name) => site.texts[name] === notice) || notice, 60));
}
if (site.user) {
  restoreDraft();
  on("input", "form[data-hmdp-method]", () => hasEnded && keepDraft());
  on("click", "a[hreflang]", keepDraft); // the language switch loads the page again
}
if (site.user && site.statusUrl) {
  setInterval(ask, ASK_EVERY);
  document.addEventListener("visibilitychange", ask);
  window.addEventListener("pageshow", (event) => event.persisted && ask());
}
