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

// The server's cooldown, by recipient. It is kept as a time, so a reload or a sleep does not reset it.
function setUpCodeButton(button) {
  const form = button.form;
  const label = button.textContent;
  const codeInput = button.previousElementSibling;
  const { sendCode, sendTo } = button.dataset;
  const recipient = () => (sendTo ? { phone: form.elements[sendTo].value, region: form.elements.region?.value } : {});
  const cooldownKey = () => `hmdp.cooldown.${sendTo ? "" : texts.user}.${JSON.stringify(recipient())}`;
  let sending = false;

  function draw() {
    const left = Math.ceil((sessionStorage.getItem(cooldownKey()) - Date.now()) / 1000);
    button.disabled = sending || left > 0;
    button.textContent = left > 0 ? texts.resendIn.replace("%s", left) : label;
  }

  button.addEventListener("click", async () => {
    const key = cooldownKey();
    clearErrors(form);
    sending = true;
    draw();
    const answer = await call("POST", sendCode, { ...recipient(), agree: form.elements.agree?.checked });
    sending = false;
    sessionStorage.setItem(key, Date.now() + (answer.retryAfter ?? 0) * 1000);
    draw();
    if (answer.success) {
      toast(texts.codeSent);
      codeInput.focus();
    } else {
      const blamed = { invalid_phone: sendTo, consent_required: "agree" }[answer.errorCode];
      showError(form, answer.errorMsg, [blamed, codeInput.name]);
    }
  });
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
