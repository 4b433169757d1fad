// The buttons that send a code: the countdown, where the code went, and what became of it.

import { call, client } from "./api.js";
import { clearErrors, drawWaits, showError } from "./errors.js";
import { memory } from "./memory.js";
import { all, duration, on, secondsUntil, setText, site, text } from "./page.js";
import { fill, heed } from "./session.js";

const WAITS_FOR_SMS = 600; // seconds
const presses = new WeakMap(); // each button's latest press. Removing it cancels that press
const phoneOf = (button) => button.form.elements[button.dataset.sendTo];
const codeOf = (button) => button.previousElementSibling;

// Normalises a number, with its country code, to compare two. The server parses it by itself.
function dialled(phone) {
  const picker = phone.form.elements.region;
  const dialCode = picker ? picker.selectedOptions[0].dataset.dialCode : site.dialCode;
  const typed = phone.value.normalize("NFKC").replace(/[^\d+]/g, "").replace(/^00/, "+");
  if (typed.startsWith("+")) return typed;
  return typed.startsWith(dialCode) && typed.length > 10 ? `+${typed}` : `+${dialCode}${typed.replace(/^0/, "")}`;
}

const cooldownOf = (button) => `cooldown.${phoneOf(button) ? dialled(phoneOf(button)) : site.user}`;

function movePicker(phone) {
  const options = phone.form.elements.region ? all("option", phone.form.elements.region) : [];
  const fitting = options.filter((option) => dialled(phone).startsWith(`+${option.dataset.dialCode}`));
  if (fitting.length && !fitting.some((option) => option.selected)) fitting[0].selected = true;
}

// A countdown is kept as a time, so a reload or a sleep does not reset it.
function draw() {
  drawWaits();
  for (const button of all("[data-send-code]")) {
    const left = secondsUntil(memory.get(cooldownOf(button)) || 0);
    const waiting = left < 120 ? text("page.resend_in").replace("%s", left) : text("page.resend_after", { wait: duration(left) });
    button.disabled = "sending" in button.dataset || left > 0;
    setText(button, left > 0 ? waiting : text("page.send_code"));
  }
}

function say(button, message, recipient) {
  const field = button.closest(".field");
  setText(field.querySelector(".progress"), message);
  setText(field.querySelector(".recipient"), recipient ? text("page.recipient", { phone: recipient }) : "");
}

function drop(button) {
  const { otp } = presses.get(button) || {};
  if (otp) otp.abort();
  presses.delete(button);
  say(button, "");
}

async function send(button, event) {
  event.preventDefault();
  const { form } = button;
  const { region, agree } = form.elements;
  const phone = phoneOf(button);
  const cooldown = cooldownOf(button);
  const fields = { phone: phone && phone.value, region: phone && region && region.value, agree: agree && agree.checked };
  const ownFields = {};
  for (const { name, value } of all("[data-send-with-code]")) ownFields[name] = value;

  clearErrors(form);
  drop(button);
  presses.set(button, { otp: fillFromMessage(codeOf(button)) });
  button.dataset.sending = "";
  draw();
  const ticked = all("[type=checkbox]:checked", form).map(({ name }) => name);
  const keep = (outcome) => phone && memory.set(`sent.${form.id}`, { ...fields, ticked, user: site.user, ...outcome }, WAITS_FOR_SMS);
  keep({}); // the message may leave although no answer comes
  const onState = (state) => say(button, text(state === "checking" ? "page.checking" : "page.code_sending"));
  onState("sending");
  const answer = await call("POST", button.dataset.sendCode, { ...ownFields, ...fields }, { onState });
  delete button.dataset.sending;
  const seconds = answer.retryAfter || 0;
  memory.set(cooldown, Date.now() + seconds * 1000, seconds);
  draw();

  if (answer.success) {
    const sent = { delivery: answer.delivery, recipient: answer.recipient, cooldown };
    keep(sent);
    codeOf(button).focus();
    return follow(button, sent);
  }
  drop(button);
  const blamed = { invalid_phone: button.dataset.sendTo, consent_required: "agree" }[answer.errorCode];
  if (!heed(answer)) showError(form, answer, [blamed, codeOf(button).name]);
}

// Reports each new state of a delivery, until it is final or nobody is waiting for it any more.
function follow(button, { delivery = { state: "unknown" }, recipient, cooldown }) {
  const press = presses.get(button);
  client().followDelivery(delivery, (state) => {
    if (presses.get(button) !== press) return false;
    if (state === "failed") {
      memory.take(cooldown);
      drop(button);
      return showError(button.form, { errorMsg: text("page.code_failed") }, [codeOf(button).name]);
    }
    say(button, text(`page.code_${state}`), recipient);
    return state !== "sent" || site.takesReceipts;
  });
}

// WebOTP: the phone offers the code from a message whose last line names this site.
function fillFromMessage(input) {
  if (!("OTPCredential" in window)) return null;
  const otp = new AbortController();
  navigator.credentials.get({ otp: { transport: ["sms"] }, signal: otp.signal }).then((got) => got && (input.value = got.code), () => {});
  return otp;
}

// After a reload, as when the phone has dropped the page while its user read the SMS.
function resume(button) {
  const { form } = button;
  const sent = memory.get(`sent.${form.id}`);
  if (!sent || sent.user !== site.user || !phoneOf(button)) return;
  fill(phoneOf(button), sent.phone);
  fill(form.elements.region, sent.region);
  for (const box of all("[type=checkbox]", form)) box.checked = sent.ticked.includes(box.name);
  presses.set(button, {});
  if (sent.recipient) follow(button, sent);
}

const buttonsFor = (field) => all("[data-send-code]", field.form).filter(phoneOf);
function numberEdited(field) {
  for (const button of buttonsFor(field)) {
    if (field === phoneOf(button)) movePicker(field);
    if ("sending" in button.dataset) continue;
    drop(button);
    memory.take(`sent.${field.form.id}`);
  }
  draw();
}

on("click", "[data-send-code]", send);
on("input", "form[data-hmdp-method] [type=tel]", numberEdited);
on("change", "form[data-hmdp-method] [name=region]", numberEdited);
on("reset", "form[data-hmdp-method]", (form) => all("[data-send-code]", form).forEach(drop));
// Enter in the phone field asks for the code, while there is none to log in with.
on("keydown", "form[data-hmdp-method] [type=tel]", (phone, event) => {
  const [button] = buttonsFor(phone);
  if (event.key !== "Enter" || !button || codeOf(button).value || codeOf(button).matches(":disabled")) return;
  event.preventDefault();
  button.disabled ? codeOf(button).focus() : button.click();
});
for (const button of all("[data-send-code]")) {
  button.type = "button";
  resume(button);
}
if (document.querySelector("form[data-hmdp-method] input:not([type=hidden])")) setInterval(draw, 250);
draw();
