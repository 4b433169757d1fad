// The settings and texts from the server, and helpers that show messages.

export const site = JSON.parse(document.querySelector("script[data-hmdp]").dataset.hmdp);
export const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
export const text = (name, gaps = {}) => site.texts[name].replace(/\{(\w+)\}/g, (gap, key) => (key in gaps ? gaps[key] : gap));
export const secondsUntil = (time) => Math.ceil((time - Date.now()) / 1000);

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const name of Object.keys(attributes)) made.setAttribute(name, attributes[name]);
  made.append(...children);
  return made;
}

// A screen reader would repeat text that is set again.
export function setText(node, content) {
  if (node.textContent !== content) node.textContent = content;
}

// On the document, so that it also covers the parts of the page that are replaced later.
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest && event.target.closest(selector);
    if (target) handle(target, event);
  });
}

// Formats a duration in the same words as the server.
export function duration(seconds) {
  const [unit, size] = [["days", 86400], ["hours", 3600], ["minutes", 60]].find((each) => seconds >= 2 * each[1]) || ["seconds", 1];
  return text(`unit.${unit}`, { count: Math.ceil(seconds / size) });
}

const toastBox = element("p", { id: "toast", role: "status" });
document.body.append(toastBox);
let toastTimer;
export function toast(message) {
  toastBox.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toastBox.textContent = ""), 6000);
}

// A message about the whole page. It stays until the next call, which may be empty.
export function banner(...content) {
  all("#hmdp-banner").forEach((old) => old.remove());
  if (content.length) document.body.prepend(element("p", { id: "hmdp-banner", class: "notice bad", role: "alert" }, ...content));
}
