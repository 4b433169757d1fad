// Sends the pages' forms to the JSON routes. Text reaches the page through textContent only.
// It is a module, so its names cannot clash with those of an application's own scripts.

const texts = document.querySelector("script[data-code-sent]").dataset;
const language = texts.language;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

async function call(method, url, body) {
  try {
    const response = await fetch(url, {
      method,
      headers: { "Content-Type": "application/json", "Accept-Language": language },
      body: JSON.stringify(body),
    });
    const answer = await response.json();
    if (response.status === 401) location.reload(); // leads to the login page, which says why
    return { ...answer, field: response.headers.get("X-Error-Field") };
  } catch {
    return { success: false, errorMsg: texts.offline };
  }
}

const toastBox = Object.assign(document.createElement("p"), { id: "toast" });
toastBox.setAttribute("role", "status");
document.body.append(toastBox);
let toastTimer;
function toast(text) {
  toastBox.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toastBox.textContent = ""), 4000);
}

function clearErrors(form) {
  for (const box of all(".error", form)) box.textContent = "";
  for (const input of all("[aria-invalid]", form)) input.removeAttribute("aria-invalid");
}

function showError(form, message, fieldNames) {
  const input = fieldNames.map((name) => name && form.elements[name]).find((i) => i && !i.matches(":disabled"));
  const box = input && document.getElementById(`${input.id}-error`);
  (box ?? form.querySelector("[data-form-error]")).textContent = message;
  input?.setAttribute("aria-invalid", "true");
  input?.focus();
}

function fieldsBlamedBy(answer) {
  if (answer.errorCode === "wrong_password") return ["oldPassword", "password"];
  if (answer.field === "code") return ["code", "password"];
  return [answer.field];
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  const { hmdpMethod: method, next, done, confirm: question } = form.dataset;
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  clearErrors(form);
  form.ariaBusy = "true";
  const answer = await call(method, form.action, Object.fromEntries(new FormData(form)));
  const output = form.querySelector("output");
  if (!answer.success || output) form.ariaBusy = "false";
  if (!answer.success) {
    showError(form, answer.errorMsg, fieldsBlamedBy(answer));
  } else if (output) {
    output.textContent = answer.data;
    output.parentElement.hidden = false;
    output.parentElement.focus();
  } else if (next) {
    location.replace(next);
  } else {
    sessionStorage.setItem("hmdp.done", done);
    location.reload();
  }
}

// Asks for a code, and does the proof of work if the server wants one.
async function askForCode(url, body, say) {
  const answer = await call("POST", url, body);
  if (answer.errorCode !== "challenge_required") return answer;
  say(texts.checking);
  const work = await call("GET", url.replace(/(me\/)?code$/, "challenge"));
  if (!work.success) return work;
  let challenge;
  try {
    challenge = await (await import("./challenge.js")).solve(work.data);
  } catch {
    return { success: false, errorMsg: window.isSecureContext ? texts.offline : texts.cannotCheck };
  }
  say(texts.codeSending);
  return call("POST", url, { ...body, challenge });
}

// Reports each new state of a delivery, until it is final or nobody is waiting for it any more.
async function follow({ id, state }, signal, report) {
  report(state);
  for (const until = Date.now() + 120000; Date.now() < until; ) {
    if (state === "delivered" || state === "failed" || (state === "sent" && !texts.takesReceipts)) return;
    await new Promise((resolve) => setTimeout(resolve, state === "sending" ? 1000 : 3000));
    const answer = signal.aborted || (await call("GET", texts.deliveryUrl + id));
    if (signal.aborted) return;
    if (answer.success && answer.data.state !== state) report((state = answer.data.state));
  }
  if (state === "sending") report("unknown");
}

// WebOTP: the phone offers the code from a message whose last line names this site.
function fillFromMessage(input, signal) {
  if (!("OTPCredential" in window)) return;
  navigator.credentials.get({ otp: { transport: ["sms"] }, signal }).then((otp) => otp && (input.value = otp.code), () => {});
}

// The server's cooldown, by recipient. It is kept as a time, so a reload or a sleep does not reset it.
function setUpCodeButton(button) {
  const form = button.form;
  const label = button.textContent;
  const codeInput = button.previousElementSibling;
  const { sendCode, sendTo } = button.dataset;
  const recipient = () => (sendTo ? { phone: form.elements[sendTo].value, region: form.elements.region?.value } : {});
  const cooldownKey = () => `hmdp.cooldown.${sendTo ? "" : texts.user}.${JSON.stringify(recipient())}`;
  const progress = Object.assign(document.createElement("p"), { className: "progress" });
  const say = (text) => (progress.textContent = text);
  progress.setAttribute("aria-live", "polite");
  button.parentElement.after(progress);
  let sending = false;
  let latest; // aborts what the last press is still waiting for

  function draw() {
    const left = Math.ceil((sessionStorage.getItem(cooldownKey()) - Date.now()) / 1000);
    button.disabled = sending || left > 0;
    button.textContent = left > 0 ? texts.resendIn.replace("%s", left) : label;
  }

  function coolDown(key, seconds) {
    sessionStorage.setItem(key, Date.now() + seconds * 1000);
    draw();
  }

  button.addEventListener("click", async () => {
    const key = cooldownKey();
    latest?.abort();
    const { signal } = (latest = new AbortController());
    const ownFields = all("[data-send-with-code]").map(({ name, value }) => [name, value]);
    const body = { ...Object.fromEntries(ownFields), ...recipient(), agree: form.elements.agree?.checked };
    clearErrors(form);
    sending = true;
    draw();
    say(texts.codeSending);
    fillFromMessage(codeInput, signal);
    const answer = await askForCode(sendCode, body, say);
    sending = false;
    coolDown(key, answer.retryAfter ?? 0);
    if (!answer.success) {
      say("");
      const blamed = { invalid_phone: sendTo, consent_required: "agree" }[answer.errorCode];
      return showError(form, answer.errorMsg, [blamed, codeInput.name]);
    }
    codeInput.focus();
    // A node of an earlier release names no delivery.
    if (!answer.delivery) return say(texts.codeUnknown);
    follow(answer.delivery, signal, (state) => {
      if (state === "failed") coolDown(key, 0);
      if (key !== cooldownKey()) return say(""); // the field holds another number by now
      say({ sending: texts.codeSending, sent: texts.codeSent, delivered: texts.codeDelivered, unknown: texts.codeUnknown }[state] ?? "");
      if (state === "failed") showError(form, texts.codeFailed, [codeInput.name]);
    });
  });
  form.elements[sendTo]?.addEventListener("input", () => sending || say(""));
  // Enter in the phone field asks for the code, while there is none to log in with.
  form.elements[sendTo]?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || codeInput.value || codeInput.matches(":disabled")) return;
    event.preventDefault();
    button.disabled ? codeInput.focus() : button.click();
  });
  form.addEventListener("input", draw);
  setInterval(draw, 250);
  draw();
}

function setUpTabs(tabs) {
  function choose(chosen) {
    for (const tab of tabs) {
      const panel = document.getElementById(tab.getAttribute("aria-controls"));
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      panel.hidden = panel.disabled = tab !== chosen;
      clearErrors(panel.form);
    }
    chosen.focus();
  }
  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => choose(tab));
    tab.addEventListener("keydown", ({ key }) => {
      const step = { ArrowRight: 1, ArrowLeft: tabs.length - 1 }[key];
      if (step) choose(tabs[(index + step) % tabs.length]);
    });
  });
}

for (const form of all("form[data-hmdp-method]")) form.addEventListener("submit", submit);
document.querySelector("form[data-hmdp-method] #agree")?.addEventListener("change", (event) => clearErrors(event.target.form));
all("[data-send-code]").forEach(setUpCodeButton);
setUpTabs(all("[data-tabs] [role=tab]"));
for (const time of all("time[data-local]")) {
  time.textContent = new Date(time.dateTime).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
}
for (const option of all("[data-dial-code]")) {
  const name = new Intl.DisplayNames(language, { type: "region" }).of(option.value);
  option.textContent = `${name} +${option.dataset.dialCode}`;
}
toast(sessionStorage.getItem("hmdp.done") ?? "");
sessionStorage.removeItem("hmdp.done");
