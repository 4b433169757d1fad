// A form's error stands beside the field at fault, until the user changes something.

import { reveal } from "./address.js";
import { all, duration, element, on, secondsUntil, setText } from "./page.js";

export function clearErrors(form) {
  for (const box of all(".error", form)) box.textContent = "";
  for (const name of ["aria-invalid", "data-invalid"]) all(`[${name}]`, form).forEach((each) => each.removeAttribute(name));
}

// Shows the error at the first of `fieldNames` that the form is using.
// When its wait is over, it says `afterwards`, or nothing.
export function showError(form, { errorMsg, retryAfter, afterwards = "" }, fieldNames) {
  const input = fieldNames.map((name) => name && form.elements[name]).find((each) => each && !each.matches(":disabled"));
  const box = (input && document.getElementById(`${input.id}-error`)) || form.querySelector("[data-form-error]");
  const [before, after] = retryAfter > 1 ? errorMsg.split(duration(retryAfter)) : [errorMsg];
  box.textContent = before;
  if (after !== undefined) {
    // A screen reader announces the message once, and not each second of its countdown.
    box.append(element("span", { "data-wait-until": Date.now() + retryAfter * 1000, "data-afterwards": afterwards, "aria-live": "off" }, duration(retryAfter)), after);
  }
  if (input) {
    input.setAttribute("aria-invalid", "true");
    input.parentElement.dataset.invalid = "";
    reveal(input);
    input.focus();
  }
}

export function drawWaits() {
  for (const wait of all("[data-wait-until]")) {
    const left = secondsUntil(wait.dataset.waitUntil);
    if (left > 0) setText(wait, duration(left));
    else if (wait.dataset.afterwards) setText(wait.parentElement, wait.dataset.afterwards);
    else clearErrors(wait.closest("form"));
  }
}

on("input", "form[data-hmdp-method]", clearErrors);
on("change", "form[data-hmdp-method] select, form[data-hmdp-method] [type=checkbox]", (field) => clearErrors(field.form));
