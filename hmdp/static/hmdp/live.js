// Brings the parts of a page that have `data-hmdp-live` up to date, keeping typed text and the focus.

import { request } from "./api.js";
import { all, on, site } from "./page.js";

const asServed = new Map(all("[data-hmdp-live]").map((part) => [part.id, part.outerHTML]));
let latest = 0;
let followTimer;

export function isChanged(field) {
  if ("inDoubt" in field.dataset) return true;
  if (field.type === "checkbox" || field.type === "radio") return field.checked !== field.defaultChecked;
  if (field.tagName === "SELECT") return field.selectedIndex !== Math.max(0, all("option", field).findIndex((o) => o.defaultSelected));
  return field.value !== field.defaultValue || field.validity.badInput;
}
export const changedIn = (part) => all("input, textarea, select", part).filter(isChanged);

// Returns whether the page is up to date now.
export async function refresh(url = location.href) {
  const turn = ++latest;
  const reply = await request(url, {}, 4);
  if (turn !== latest) return true; // a later refresh has begun, and will update the page
  const isThePage = Boolean(reply && reply.response.ok && !reply.response.redirected);
  const served = new DOMParser().parseFromString(isThePage ? reply.body : "", "text/html");
  for (const fresh of all("[data-hmdp-live]", served)) {
    const old = document.getElementById(fresh.id);
    if (old && asServed.get(fresh.id) !== fresh.outerHTML) replace(old, fresh);
  }
  followWorkInProgress();
  return isThePage;
}

// Until the next refresh.
export function blank(part) {
  latest++;
  asServed.delete(part.id);
  part.textContent = "";
  part.hidden = true;
}

function replace(old, fresh) {
  asServed.set(fresh.id, fresh.outerHTML);
  const focused = old.contains(document.activeElement) && document.activeElement;
  const focusedId = focused && (focused.id || (focused.form && focused.form.id));
  const typed = changedIn(old);
  const unfolded = all("details[open]", old);
  old.replaceWith(fresh);
  const twin = (id) => all("[id]", fresh).find((each) => each.id === id);
  for (const field of typed) if (twin(field.id)) twin(field.id).replaceWith(field);
  for (const details of unfolded) if (twin(details.id)) twin(details.id).open = true;
  localise(fresh);
  if (focused) {
    const same = twin(focusedId);
    const next = (same && same.tagName === "FORM" ? same.querySelector("button:not([type=button])") : same) || fresh;
    if (next === fresh) fresh.tabIndex = -1;
    next.focus({ preventScroll: true });
  }
}

function followWorkInProgress() {
  clearTimeout(followTimer);
  if (document.querySelector("[data-hmdp-live] [data-in-progress]")) followTimer = setTimeout(refresh, 1000);
}

function localise(part) {
  for (const time of all("time[data-local]", part)) {
    const timeStyle = time.dataset.local === "day" ? undefined : "short";
    time.textContent = new Date(time.dateTime).toLocaleString(site.language, { dateStyle: "medium", timeStyle });
  }
}

on("click", "[data-hmdp-live] a[data-turns-page]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { id } = link.closest("[data-hmdp-live]");
  if (!(await refresh(link.href))) return location.assign(link.href);
  history.replaceState(null, "", link.href);
  document.getElementById(id).scrollIntoView();
});
localise(document);
followWorkInProgress();
