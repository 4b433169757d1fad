// The buttons that send a code: the countdown, where the code went, and what became of it.

import { call, client } from "./api.js";
import { clearErrors, drawWaits, showError } from "./errors.js";
import { drawDialCodes } from "./fields.js";
import { middleware } from "./forms.js";
import { memory } from "./memory.js";
import { all, duration, on, secondsUntil, setText, site, text } from "./page.js";
import { fill, heed } from "./session.js";

const WAITS_FOR_SMS = 600; // seconds
const LONGEST_LOCK = 120; // only the server knows whether a longer wait still holds, as support can lift it
let isUnloading = false;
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

const secondsLocked = (button) => secondsUntil(memory.get(cooldownOf(button)) || 0);
const lock = (cooldown, seconds) => memory.set(cooldown, Date.now() + seconds * 1000, seconds > LONGEST_LOCK ? 0 : seconds);

function movePicker(phone) {
  const options = phone.form.elements.region ? all("option", phone.form.elements.region) : [];
  const fitting = options.filter((option) => dialled(phone).startsWith(`+${option.dataset.dialCode}`));
  if (fitting.length && !fitting.some((option) => option.selected)) fitting[0].selected = true;
}

// A countdown is kept as a time, so a reload or a sleep does not reset it.
function draw() {
  drawWaits();
  drawDialCodes();
  for (const button of all("[data-send-code]")) {
    const [isSending, left] = ["sending" in button.dataset, secondsLocked(button)];
    button.disabled = isSending || left > 0;
    setText(button, left > 0 && !isSending ? text("page.resend_in").replace("%s", left) : text("page.send_code"));
    const { sent } = presses.get(button) || {};
    if (sent && sent.expiresAt <= Date.now()) {
      presses.delete(button);
      say(button, text("page.code_expired"));
    }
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

  const { sent: earlier } = presses.get(button) || {};
  clearErrors(form);
  drop(button);
  presses.set(button, { otp: fillFromMessage(codeOf(button)) });
  button.dataset.sending = "";
  draw();
  // The message may leave although a reload loses the answer, so remember the send beforehand.
  let sent;
  const onState = (state) => {
    sent = state === "sending" ? { cooldown, expiresAt: Date.now() + site.codeTtl * 1000 } : null;
    lock(cooldown, sent ? site.cooldown : 0);
    keep(button, sent);
    say(button, text(sent ? "page.code_sending" : "page.checking"));
  };
  onState("sending");
  const answer = await call("POST", button.dataset.sendCode, { ...ownFields, ...fields }, { onState });
  if (isUnloading && answer.isInDoubt) await new Promise((resolve) => setTimeout(resolve, 5000)); // a reload cuts requests off
  delete button.dataset.sending;
  lock(cooldown, answer.retryAfter || 0);
  draw();

  if (answer.success) {
    keep(button, (sent = { ...sent, delivery: answer.delivery, recipient: answer.recipient }));
    codeOf(button).focus();
    return follow(button, sent);
  }
  keep(button, earlier);
  drop(button);
  if (earlier) follow(button, earlier); // that code still works
  const blamed = { invalid_phone: button.dataset.sendTo, consent_required: "agree" }[answer.errorCode];
  if (!heed(answer)) showError(form, answer, [blamed, codeOf(button).name]);
}

// Reports each new state of a delivery, until it is final or nobody is waiting for it any more.
function follow(button, sent) {
  const { delivery = { state: "unknown" }, recipient, cooldown } = sent;
  const press = { ...presses.get(button), sent };
  presses.set(button, press);
  client().followDelivery(delivery, (state) => {
    if (presses.get(button) !== press) return false;
    if (state === "failed") {
      memory.take(cooldown);
      keep(button, null);
      drop(button);
      say(button, "", recipient);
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

// Remembers what is typed and ticked, and the latest send. A phone may drop the page while its user reads the SMS.
function keep(button, sent) {
  const { form } = button;
  if (!phoneOf(button)) return;
  const ticked = all("[type=checkbox]:checked", form).map(({ name }) => name);
  const typed = { phone: phoneOf(button).value, region: form.elements.region && form.elements.region.value, ticked };
  memory.set(`code.${form.id}`, { ...typed, user: site.user, sent }, WAITS_FOR_SMS);
}
const lastSend = (button) => (memory.get(`code.${button.form.id}`) || {}).sent;

function resume(button) {
  const { form } = button;
  const kept = memory.get(`code.${form.id}`);
  if (!kept || kept.user !== site.user || !phoneOf(button) || !(kept.sent || !site.user)) return;
  if (document.activeElement === phoneOf(button) && phoneOf(button).value) return; // typed before this script arrived
  fill(phoneOf(button), kept.phone);
  fill(form.elements.region, kept.region);
  for (const box of all("[type=checkbox]", form)) box.checked = kept.ticked.includes(box.name);
  if (kept.sent) follow(button, kept.sent);
}

// A code with no tries left is spent. While the button is locked, say when a new one can be had.
middleware.push(async (form, fields, send) => {
  const answer = await send(fields);
  const button = answer.attemptsLeft === 0 && all("[data-send-code]", form).find((each) => codeOf(each).name === answer.field);
  if (!button) return answer;
  keep(button, null);
  drop(button);
  const left = secondsLocked(button);
  return left > 1 ? { ...answer, errorMsg: text("page.code_spent", { wait: duration(left) }), retryAfter: left, afterwards: answer.errorMsg } : answer;
});

const buttonsFor = (field) => all("[data-send-code]", field.form).filter(phoneOf);
function numberEdited(field) {
  for (const button of buttonsFor(field)) {
    if (field === phoneOf(button)) movePicker(field);
    if ("sending" in button.dataset) continue;
    drop(button);
    keep(button, null);
  }
  draw();
}

on("click", "[data-send-code]", send);
on("input", "form[data-hmdp-method] [type=tel]", numberEdited);
on("change", "form[data-hmdp-method] [name=region]", numberEdited);
on("change", "form[data-hmdp-method] [type=checkbox]", (box) => buttonsFor(box).forEach((button) => keep(button, lastSend(button))));
window.addEventListener("beforeunload", () => (isUnloading = true));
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
