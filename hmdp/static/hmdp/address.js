// The page's address: the section that its fragment shows, and keeping it through a login.

import { all, on, site } from "./page.js";

const asLoaded = location.search;
const next = new URLSearchParams(asLoaded).get("next");

// A browser brings the fragment of the page that was asked for to the login page. Take it further.
const isOwn = () => location.hash === "#main" || (document.querySelector("[data-hmdp-section]") && document.getElementById(location.hash.slice(1)));
export const withFragment = (url) => (next && !url.includes("#") && !isOwn() ? url + location.hash : url);

// Shows the section that holds an element, and unfolds whatever hides it.
export function reveal(target) {
  const sections = all("[data-hmdp-section]");
  const chosen = (target && target.closest("[data-hmdp-section]")) || sections.find((each) => !each.hidden);
  for (const section of sections) section.hidden = section !== chosen;
  for (const link of chosen ? all("[data-hmdp-sections] a") : []) {
    link.hash === `#${chosen.id}` ? link.setAttribute("aria-current", "page") : link.removeAttribute("aria-current");
  }
  if (target && target.closest("details")) target.closest("details").open = true;
}

function follow() {
  const target = location.hash ? document.getElementById(location.hash.slice(1)) : document.querySelector("[data-hmdp-section]");
  reveal(target);
  if (target && target.matches("[data-hmdp-section] *")) target.scrollIntoView({ block: "center" });
}

on("click", "main a[href]", (link) => {
  if (link.getAttribute("href") === next || new URLSearchParams(link.search).has("next")) link.href = withFragment(link.href);
});
// The server made the language switch before the address changed, and never sees the fragment.
on("click", "a[hreflang]", (link) => {
  const url = new URL(link.href);
  if (!url.pathname.startsWith(`${site.loginUrl}/`)) return;
  if (location.search !== asLoaded) url.searchParams.set("next", location.pathname + location.search);
  url.hash = location.hash;
  link.href = url.href;
});
if (document.querySelector("[data-hmdp-section]")) {
  on("click", "main a[href^='#']", (link) => link.hash === location.hash && follow());
  window.addEventListener("hashchange", follow);
  follow();
}
