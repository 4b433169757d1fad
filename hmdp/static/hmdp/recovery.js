// Shows the recovery codes that an answer brings. The server cannot show them again.

import { middleware } from "./forms.js";
import { element } from "./page.js";

const box = document.getElementById("recovery-codes");
const [list, link, done] = ["ul", "a[download]", "button"].map((selector) => box.querySelector(selector));

function show(codes) {
  list.textContent = "";
  list.append(...codes.map((code) => element("li", {}, code)));
  link.href = `data:text/plain;charset=utf-8,${encodeURIComponent([link.dataset.heading, ...codes, ""].join("\r\n"))}`;
  box.hidden = !codes.length;
}

// First, so that it sees the last answer of a form that makes several requests.
middleware.unshift(async (form, fields, send) => {
  const answer = await send(fields);
  if (!answer.data || !answer.data.recoveryCodes) return answer;
  show(answer.data.recoveryCodes);
  if (form.dataset.next) form.closest(".card").hidden = true;
  box.focus();
  const saved = new Promise((resolve) => (done.onclick = () => resolve(show([]))));
  if (form.dataset.next) await saved; // or the page would be left at once
  return answer;
});
