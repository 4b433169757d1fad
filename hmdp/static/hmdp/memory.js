// What the tab remembers through a reload, each thing for a limited time.
// Some in-app browsers have no sessionStorage, or throw. Then this lasts only as long as the page.

const KEY = "hmdp";
let kept = {};
const withStorage = (use) => {
  try {
    use(window.sessionStorage);
    return true;
  } catch (error) {
    return false;
  }
};
function save() {
  for (const name of Object.keys(kept)) if (kept[name].until <= Date.now()) delete kept[name];
  const isEmpty = !Object.keys(kept).length;
  return withStorage((storage) => (isEmpty ? storage.removeItem(KEY) : storage.setItem(KEY, JSON.stringify(kept))));
}
withStorage((storage) => (kept = JSON.parse(storage.getItem(KEY)) || {}));

export const memory = {
  get: (name) => (kept[name] && kept[name].until > Date.now() ? kept[name].value : undefined),
  // Returns whether it will outlast the page.
  set(name, value, seconds) {
    kept[name] = { value, until: Date.now() + seconds * 1000 };
    return save();
  },
  take(name) {
    const value = memory.get(name);
    memory.set(name, null, 0);
    return value;
  },
  clear() {
    kept = {};
    save();
  },
};
