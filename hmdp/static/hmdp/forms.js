// Sends the pages' forms to the JSON routes.

import { withFragment } from "./address.js";
import { call } from "./api.js";
import { ask } from "./confirm.js";
import { clearErrors, showError } from "./errors.js";
import { isChanged, refresh } from "./live.js";
import { memory } from "./memory.js";
import { all, on, text, toast } from "./page.js";
import { heed, logOutOfEveryTab } from "./session.js";

// An add-on's script may stand between a form and its request. Each is `(form, fields, send) => answer`.
export const middleware = [];

const isUnticked = (field) => field.matches("[type=checkbox]:not(:checked)");
const fieldsOf = (form) =>
  all("input[name], select[name], textarea[name]", form).filter(
    (field) => !field.matches(":disabled, [type=radio]:not(:checked)") && ("changesOnly" in form.dataset ? isChanged(field) : !isUnticked(field))
  );

function fieldsBlamedBy(answer) {
  if (answer.errorCode === "wrong_password") return ["oldPassword", "password"];
  if (answer.errorCode === "weak_password") return ["password"];
  if (answer.field === "code" || answer.field === "recentLogin") return ["code", "password"];
  return [answer.field];
}

// The server's words name both a code and a password, and the form may be showing only one.
function inTheFormsWords(form, answer) {
  const [code, password] = ["[name=code]", "[autocomplete*=current-password]"].map((each) => form.querySelector(`${each}:enabled`));
  const isMissing = answer.errorCode === "invalid_request" && answer.field === "code" && !(code && code.value.trim());
  return isMissing && !(code && password) ? { ...answer, errorMsg: text(password ? "page.enter_password" : "page.enter_code") } : answer;
}

async function isConfirmed(form) {
  const { confirm: question, ifEmptied } = form.dataset;
  const watched = form.elements[ifEmptied];
  if (!question || (watched && (watched.value.trim() || !watched.defaultValue))) return true;
  const typed = (gap, name) => (form.elements[name] ? form.elements[name].value : gap);
  return ask(question.replace(/\{(\w+)\}/g, typed), form.querySelector("button:not([type=button])"));
}

async function submit(form, event) {
  event.preventDefault();
  const { hmdpMethod: method, url = form.action, next } = form.dataset;
  if (form.getAttribute("aria-busy") === "true") return;
  clearErrors(form);
  const fields = fieldsOf(form);
  // A date that is half typed or impossible has an empty value, which would erase the stored one.
  const halfTyped = fields.find((field) => field.type === "date" && field.validity.badInput);
  if (halfTyped) return showError(form, { errorMsg: text("page.bad_date") }, [halfTyped.name]);
  if (form.dataset.confirm && !(await isConfirmed(form))) return;

  const body = "retry" in form.dataset ? { retry: true } : {};
  for (const field of fields) body[field.name] = !isUnticked(field) && field.value;
  form.setAttribute("aria-busy", "true");
  const request = (given) => call(method, url, given, given instanceof FormData ? { timeout: 60 } : {});
  const answer = await middleware.reduceRight((send, each) => (given) => each(form, given, send), request)(body);
  if (answer.nextPage) {
    memory.take(`code.${form.id}`);
    return location.replace(withFragment(`${answer.nextPage}?next=${encodeURIComponent(next)}`));
  }
  if (answer.success || (answer.status === 401 && "logsOut" in form.dataset)) {
    memory.take(`code.${form.id}`);
    if (next && "forgets" in form.dataset) return logOutOfEveryTab(next, form.dataset.done);
    if (next) return goOn(form, () => location.replace(withFragment(next)));
    await showSuccess(form, answer, fields, body);
  } else if (!heed(answer)) {
    if (answer.isInDoubt) markAsInDoubt(form, fields);
    if (answer.field === "recentLogin") askForProof(form);
    showError(form, inTheFormsWords(form, answer), fieldsBlamedBy(answer));
  }
  form.removeAttribute("aria-busy");
}

function goOn(form, go) {
  if (form.dataset.done) memory.set("done", form.dataset.done, 15);
  go();
}

async function showSuccess(form, answer, fields, sent) {
  delete form.dataset.retry;
  if ("changesOnly" in form.dataset) fields.forEach((field) => markAsSaved(field, sent[field.name]));
  else form.reset();
  const secrets = all("[data-shown-once]", form);
  for (const box of secrets) {
    const output = box.querySelector("output");
    output.textContent = output.dataset.field ? answer.data[output.dataset.field] : answer.data;
    box.hidden = false;
    box.focus();
  }
  if (!document.querySelector("[data-hmdp-live]")) return secrets.length || goOn(form, () => location.reload());
  if (form.dataset.done) fold(form.closest("details.hmdp-row"));
  const isUpToDate = await refresh();
  if (secrets.length) secrets.forEach((box) => (box.dataset.shownOnce = (sent.name || "").trim()));
  else if (isUpToDate) hideRevokedSecrets();
  toast(`${form.dataset.done} ${isUpToDate ? "" : text("page.out_of_date")}`.trim());
}

function fold(row) {
  if (!row) return;
  if (row.contains(document.activeElement)) row.querySelector("summary").focus();
  row.open = false;
}

function hideRevokedSecrets() {
  const listed = all("[data-name]").map((each) => each.dataset.name.normalize("NFKC"));
  for (const box of all("[data-shown-once]").filter((each) => each.dataset.shownOnce && !listed.includes(each.dataset.shownOnce.normalize("NFKC")))) {
    box.querySelector("output").textContent = "";
    box.hidden = true;
  }
}

// What was typed while the request was under way still counts as changed.
function markAsSaved(field, value) {
  delete field.dataset.inDoubt;
  if (field.tagName !== "SELECT") field.defaultValue = value;
  else for (const option of all("option", field)) option.defaultSelected = option.value === value;
}

// The server may hold these values or the old ones, so they are sent again even if they are typed back.
function markAsInDoubt(form, fields) {
  form.dataset.retry = "";
  if ("changesOnly" in form.dataset) for (const field of fields) field.dataset.inDoubt = "";
}

function askForProof(form) {
  for (const part of all("fieldset[data-if-recent]", form)) part.hidden = part.disabled = part.dataset.ifRecent === "yes";
}

on("submit", "form[data-hmdp-method]", submit);
// The second half of a double click could land on the button that has taken the first one's place.
on("click", "form[data-hmdp-method] button", (button, event) => event.detail > 1 && event.preventDefault());
toast(memory.take("done") || "");
