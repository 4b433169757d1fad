// Passkeys on the pages: as a form's proof, as a new one, and through the login form's autofill.

import { call } from "./api.js";
import { middleware } from "./forms.js";
import { all, on } from "./page.js";

const told = document.querySelector("script[data-passkey-origin]").dataset;
const USABLE_FOR = 240 * 1000; // a challenge lasts five minutes
const sources = new WeakMap(); // where each form that is about to be sent gets a passkey's answer
const unused = new WeakMap(); // options whose prompt was cancelled, kept so that no new proof is needed
let autofill = { abort() {} };

const toBytes = (text) => Uint8Array.from(atob(text.replace(/-/g, "+").replace(/_/g, "/")), (letter) => letter.charCodeAt(0));
const toText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");

// Transports are only a hint. Old browsers lack the method, and a password manager's version may throw.
function transportsOf(response) {
  try {
    return Array.from(response.getTransports());
  } catch (error) {
    return undefined;
  }
}

// `verb` is "get" or "create". Browsers' own conversions from and to JSON are too new to count on.
async function ask(verb, options, more = {}) {
  const withBytes = (named) => ({ ...named, id: toBytes(named.id) });
  const publicKey = { ...options, challenge: toBytes(options.challenge) };
  if (options.user) publicKey.user = withBytes(options.user);
  for (const list of ["allowCredentials", "excludeCredentials"]) if (options[list]) publicKey[list] = options[list].map(withBytes);
  const { id, type, response } = await navigator.credentials[verb]({ publicKey, ...more });
  const passkey = { id, rawId: id, type, response: { transports: transportsOf(response) } };
  for (const name of ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"]) {
    if (response[name]) passkey.response[name] = toText(response[name]);
  }
  return passkey;
}

// Gives `{ passkey }`, or what looks like one of the server's refusals.
const prompt = (verb, options) =>
  ask(verb, options).then(
    (passkey) => ({ passkey }),
    (error) => ({ success: false, errorMsg: error.name === "InvalidStateError" ? told.exists : told.cancelled })
  );

function sendWith(form, source) {
  if (form.getAttribute("aria-busy") === "true") return;
  sources.set(form, source);
  form.dispatchEvent(new Event("submit", { bubbles: true, cancelable: true }));
  sources.delete(form);
}

function onRequest(button) {
  sendWith(button.form, async ({ ticket }) => {
    autofill.abort(); // a browser runs one request at a time
    const options = await call("POST", button.dataset.passkey, { ticket });
    return options.success ? prompt("get", options.data) : options;
  });
}

async function withPasskey(form, fields, send) {
  const source = sources.get(form);
  if (!source) return send(fields);
  const { passkey, ...refusal } = await source(fields);
  const isLogin = form.id === "passkey-login";
  const options = isLogin ? { cookie: true, remember: Boolean(document.querySelector("[name=remember]:checked")) } : {};
  // What is left in the fields of the other proofs must not get in its way.
  const others = { code: "", totp: "", recoveryCode: "" };
  const answer = passkey ? await send({ ...fields, ...others, ...options, passkey }) : refusal;
  // Do not restart at once, or an authenticator that answers by itself would be refused in a loop.
  if (isLogin && !answer.success) document.getElementById("login-form").addEventListener("focusin", offerInAutofill, { once: true });
  return answer;
}

async function adding(form, fields, send) {
  const button = form.querySelector("[data-adds-passkey]");
  if (!button) return send(fields);
  if (!unused.has(form) || unused.get(form).until < Date.now()) {
    const options = await send(fields);
    if (!options.success) return options;
    unused.set(form, { options: options.data, until: Date.now() + USABLE_FOR });
  }
  const { passkey, ...refusal } = await prompt("create", unused.get(form).options);
  if (!passkey) return refusal;
  unused.delete(form);
  return call("POST", button.dataset.addsPasskey, { name: fields.name.trim(), passkey });
}

// The server knows whether this user has had the offer.
async function offering(form, fields, send) {
  const answer = await send(fields);
  const offer = document.querySelector("[data-passkey-offer]");
  if (!offer || !answer.success || answer.nextPage || !(fields.code || fields.ticket)) return answer;
  const canHoldOne = await PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable().catch(() => false);
  return canHoldOne ? { ...answer, nextPage: offer.dataset.passkeyOffer } : answer;
}

async function offerInAutofill() {
  const form = document.getElementById("passkey-login");
  const { isConditionalMediationAvailable: isAvailable } = PublicKeyCredential;
  if (!form || !isAvailable || !(await isAvailable.call(PublicKeyCredential))) return;
  autofill.abort();
  const aborter = new AbortController();
  const renewal = setTimeout(offerInAutofill, USABLE_FOR);
  autofill = { abort: () => (clearTimeout(renewal), aborter.abort()) };
  const options = await call("POST", form.querySelector("[data-passkey]").dataset.passkey, {});
  if (!options.success) return;
  const passkey = await ask("get", options.data, { mediation: "conditional", signal: aborter.signal }).catch(() => null);
  if (passkey) sendWith(form, () => ({ passkey }));
}

if (window.PublicKeyCredential && location.origin === told.passkeyOrigin) {
  document.documentElement.dataset.hasPasskeys = "";
  middleware.push(offering, adding, withPasskey);
  on("click", "button[data-passkey]", onRequest);
  for (const field of all("#login-form #phone, #login-form #password")) field.setAttribute("autocomplete", `${field.autocomplete} webauthn`);
  offerInAutofill();
} else {
  all("[data-needs-passkeys]").forEach((part) => (part.hidden = true)); // for a site without our stylesheet
}
