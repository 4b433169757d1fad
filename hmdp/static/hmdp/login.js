// The login form comes with both a code and a password. Here they become two tabs.

import { clearErrors } from "./errors.js";
import { memory } from "./memory.js";
import { all, on } from "./page.js";

const tabs = all("[data-tabs] [role=tab]");
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));

function choose(chosen) {
  for (const tab of tabs) {
    const panel = panelOf(tab);
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    panel.setAttribute("role", "tabpanel");
    panel.setAttribute("aria-labelledby", tab.id);
    panel.hidden = (panel.querySelector("fieldset") || panel).disabled = tab !== chosen;
    clearErrors(panel.closest("form"));
  }
}

on("click", "[data-tabs] [role=tab]", choose);
on("keydown", "[data-tabs] [role=tab]", (tab, { key }) => {
  const step = { ArrowRight: 1, ArrowLeft: tabs.length - 1 }[key];
  if (!step) return;
  const next = tabs[(tabs.indexOf(tab) + step) % tabs.length];
  choose(next);
  next.focus();
});
// Switch tabs in place instead of following the link, so that the number stays in its field.
on("click", "a[data-forgot]", (link, event) => {
  const form = link.closest("form");
  event.preventDefault();
  history.replaceState(null, "", link.href);
  form.dataset.next = link.dataset.forgot;
  document.getElementById("forgot-hint").hidden = false;
  choose(tabs[0]);
  (form.elements.phone.value ? form.querySelector("[data-send-code]") : form.elements.phone).focus();
});

if (tabs.length) {
  // Somebody may have begun to type a password before this script arrived.
  choose(tabs.find((tab) => panelOf(tab).contains(document.activeElement)) || tabs[memory.take("tab") || 0]);
  on("click", "a[hreflang]", () => memory.set("tab", tabs.findIndex((tab) => !tab.tabIndex), 15));
  tabs[0].parentElement.hidden = false;
}
all("form[data-hmdp-method] [data-without-script]").forEach((part) => part.remove());
