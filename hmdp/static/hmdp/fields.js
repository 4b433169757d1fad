// What the script adds to single fields: showing a password, the country's code, and copying.

import { all, on, setText, text, toast } from "./page.js";

function reveal(button, isShown) {
  button.previousElementSibling.type = isShown ? "text" : "password";
  button.textContent = text(isShown ? "page.hide" : "page.show");
}

export function drawDialCodes() {
  for (const shown of all("[data-shows-dial-code]")) {
    setText(shown, `+${shown.parentElement.querySelector("select").selectedOptions[0].dataset.dialCode}`);
  }
}

// If the browser refuses, `source` is left selected.
export async function copy(content, source) {
  try {
    await navigator.clipboard.writeText(content);
  } catch (refusal) {
    getSelection().selectAllChildren(source); // without https, or in an in-app browser
    if (!document.execCommand("copy")) return toast(text("factors.not_copied"));
  }
  toast(text("factors.copied"));
}

on("click", "[data-reveals]", (button) => reveal(button, button.previousElementSibling.type === "password"));
// A password manager offers to save only what is in a password field.
on("submit", "form[data-hmdp-method]", (form) => all("[data-reveals]", form).forEach((button) => reveal(button, false)));
on("click", "[data-copies]", ({ previousElementSibling: source }) => copy(source.textContent, source));
on("submit", "form[role=search]", (form) => all("[data-utc-offset]", form).forEach((field) => (field.value = -new Date().getTimezoneOffset())));
document.documentElement.dataset.hasScript = "";
