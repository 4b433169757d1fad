// Asks a question before a form is sent.

import { element, text } from "./page.js";

// Resolves to whether the user agreed. The button that agrees is named as the one that was pressed.
export function ask(question, pressed) {
  const dialog = element("dialog", { id: "hmdp-question", "aria-labelledby": "hmdp-question-text" });
  if (!dialog.showModal) return Promise.resolve(confirm(question)); // before Safari 15.4 and Firefox 98
  const no = element("button", {}, text("page.cancel"));
  const yes = element("button", { class: `primary ${pressed.className}` }, pressed.textContent);
  dialog.append(element("p", { id: "hmdp-question-text" }, question), element("div", { class: "actions" }, no, yes));
  document.body.append(dialog);
  dialog.showModal();
  no.onclick = () => dialog.close();
  yes.onclick = (event) => event.detail > 1 || dialog.close("yes"); // not by a double click's second half
  return new Promise((resolve) => (dialog.onclose = () => (dialog.remove(), resolve(dialog.returnValue === "yes"))));
}
