// Sends the pages' forms to the JSON routes.

import { call } from "./api.js";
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

async function submit(form, event) {
  event.preventDefault();
  const { hmdpMethod: method, url = form.action, next, confirm: question } = form.dataset;
  if (form.getAttribute("aria-busy") === "true") return;
  clearErrors(form);
  const fields = fieldsOf(form);
  // A date that is half typed or impossible has an empty value, which would erase the stored one.
  const halfTyped = fields.find((field) => field.type === "date" && field.validity.badInput);
  if (halfTyped) return showError(form, { errorMsg: text("page.bad_date") }, [halfTyped.name]);
  const typed = (gap, name) => (form.elements[name] ? form.elements[name].value : gap);
  if (question && !confirm(question.replace(/\{(\w+)\}/g, typed))) return;

  const body = "retry" in form.dataset ? { retry: true } : {};
  for (const field of fields) body[field.name] = !isUnticked(field) && field.value;
  form.setAttribute("aria-busy", "true");
  const request = (given) => call(method, url, given);
  const answer = await middleware.reduceRight((send, each) => (given) => each(form, given, send), request)(body);
  if (answer.nextPage) {
    memory.take(`sent.${form.id}`);
    return location.replace(`${answer.nextPage}?next=${encodeURIComponent(next)}`);
  }
  if (answer.success || (answer.status === 401 && "logsOut" in form.dataset)) {
    memory.take(`sent.${form.id}`);
    if (next && "forgets" in form.dataset) return logOutOfEveryTab(next, form.dataset.done);
    if (next) return goOn(form, () => location.replace(next));
    await showSuccess(form, answer, fields, body);
  } else if (!heed(answer)) {
    if (answer.isInDoubt) markAsInDoubt(form, fields);
    if (answer.field === "recentLogin") askForProof(form);
    showError(form, answer, fieldsBlamedBy(answer));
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
  const output = form.querySelector("output");
  if (output) {
    for (const each of all("output", form)) each.textContent = each.dataset.field ? answer.data[each.dataset.field] : answer.data;
    output.parentElement.hidden = false;
    output.parentElement.focus();
  }
  if (!document.querySelector("[data-hmdp-live]")) {
    return output || goOn(form, () => location.reload());
  }
  const isUpToDate = await refresh();
  toast(`${form.dataset.done} ${isUpToDate ? "" : text("page.out_of_date")}`.trim());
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
