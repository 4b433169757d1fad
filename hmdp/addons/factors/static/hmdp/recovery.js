// Shows the recovery codes that an answer brings. The server cannot show them again.

import { call } from "./api.js";
import { copy } from "./fields.js";
import { middleware } from "./forms.js";
import { refresh } from "./live.js";
import { element } from "./page.js";
import { heed } from "./session.js";

const box = document.getElementById("recovery-codes");
const [list, link, copyButton, done, error] = ["ul", "a[download]", "[data-copies-codes]", "[data-saved]", ".error"].map((selector) => box.querySelector(selector));
let shown = [];
let goOn = null; // for a form that leads to another page

const asText = () => [...link.dataset.heading.split("\n"), "", ...shown, ""].join("\r\n");

function show(codes) {
  shown = codes;
  list.textContent = error.textContent = "";
  list.append(...codes.map((code) => element("li", {}, code)));
  link.href = `data:text/plain;charset=utf-8,${encodeURIComponent(asText())}`;
  box.hidden = !codes.length;
}

copyButton.onclick = () => copy(asText(), list);

done.onclick = async () => {
  const answer = await call("POST", done.dataset.saved, { recoveryCode: shown[0] });
  if (!answer.success) return heed(answer) || (error.textContent = answer.errorMsg);
  if (goOn) goOn();
  else await refresh();
  show([]);
};

// First, so that it sees the last answer of a form that makes several requests.
middleware.unshift(async (form, fields, send) => {
  const answer = await send(fields);
  if (!answer.data || !answer.data.recoveryCodes) return answer;
  show(answer.data.recoveryCodes);
  if (form.dataset.next) form.closest(".card").hidden = true;
  box.focus();
  if (form.dataset.next) await new Promise((resolve) => (goOn = resolve)); // or the page would be left at once
  return answer;
});
