// The JavaScript client of hmdp. client.d.ts describes it, and docs/front-ends.md has examples.
// It keeps to the syntax of 2018, and uses nothing that a mini program lacks, such as `URL`.

const DEVICE = "X-Hmdp-Device";
const FOLLOW_FOR = 120 * 1000;
const AT_ONCE = 8;
const MOST_TRIES = 10000;

export class HmdpError extends Error {
  constructor({ errorMsg, success, ...rest }) {
    super(errorMsg);
    Object.assign(this, rest, { name: "HmdpError" });
  }
}

const failure = (errorCode, errorMsg, more) => new HmdpError({ errorCode, errorMsg, ...more });
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
const digitsOf = (phone) => String(phone).replace(/\D/g, "");
const isAbsolute = (url) => /^([a-z][a-z\d+.-]*:|\/\/)/i.test(url);

export class Hmdp {
  constructor({ baseUrl = "", cookie = false, origins = [], headers, storage, request, solve, checkEvery = 2.5 } = {}) {
    const isOnThisPage = !isAbsolute(baseUrl) && typeof location !== "undefined" && /^(\/|$)/.test(baseUrl);
    this._base = ((isOnThisPage ? location.origin : "") + baseUrl).replace(/\/+$/, "");
    this._origins = [this._base, ...origins].map(originOf);
    if (this._origins.includes(null)) throw new TypeError("baseUrl and origins must be addresses such as https://login.example.com");
    this._cookie = cookie;
    this._headers = headers;
    this._storage = cookie ? inMemory() : storageFrom(storage);
    this._fetch = request ? fetchFrom(request) : (url, options) => fetch(url, options);
    this._solve = solve || solveWithWebCrypto;
    this._checkEvery = checkEvery;
    this._listeners = new Set();
    this._sent = {};
    this._logins = 0; // an answer from before the latest login or logout says nothing about it
    this._isLoggedIn = false;
    // All tabs share the storage and the cookie. These keep this one from acting for another's user.
    this._token = this._userId = null;
  }

  async sendCode(phone, { onState, ...fields } = {}) {
    let last;
    const tell = (state) => onState && onState((last = state));
    const sent = (this._sent = { phone, agree: fields.agree, region: fields.region });
    const answer = await this.call("POST", "/user/code", { ...fields, phone }, { onState: tell });
    if (onState) this.followDelivery(answer.delivery, (state) => this._sent === sent && (state === last || tell(state)));
    return { retryAfter: answer.retryAfter, delivery: answer.delivery };
  }

  async followDelivery({ id, state }, onState) {
    for (const until = Date.now() + FOLLOW_FOR; ; ) {
      const isOverdue = Date.now() > until;
      const goOn = onState(isOverdue && state === "sending" ? "unknown" : state);
      if (goOn === false || isOverdue || !id || state === "delivered" || state === "failed") return;
      await pause(state === "sending" ? 1 : 3);
      const answer = await this.call("GET", `/user/code/${id}`).catch(() => null);
      if (answer) state = answer.data.state;
    }
  }

  async logIn(fields, method) {
    const { phone, ...sentWith } = this._sent; // a new account needs the consent once more
    const earlier = phone && digitsOf(phone) === digitsOf(fields.phone) ? sentWith : {};
    const body = { ...earlier, ...fields, cookie: this._cookie };
    const { data: token, success, ...rest } = await this.call("POST", method ? `/user/login/${method}` : "/user/login", body);
    this._sent = {};
    this._logins++;
    this._isLoggedIn = true;
    [this._token, this._userId] = [token, null];
    if (token) await this._storage.setItem(this._key("token"), token);
    return rest;
  }

  secondStep(ticket, proof) {
    return this.logIn({ ...proof, ticket }, "second");
  }

  me() {
    return this._whoIsIt("/user/me");
  }

  async logOut() {
    this._isLeaving = true;
    try {
      await this.call("POST", "/user/logout");
      await this._forget();
    } catch (error) {
      if (error.status !== 401 || error.errorCode === "bad_answer") throw error; // the session may be alive, so the token is kept
    } finally {
      this._isLeaving = false;
    }
  }

  async fetch(url, options = {}) {
    const address = this._address(url);
    const response = await this._fetch(address, await this._authorised(address, options));
    // Another service may have a 401 of its own, so ask hmdp.
    if (response.status === 401 && this._isTrusted(address)) await this._check();
    return response;
  }

  onSessionEnded(listener) {
    this._listeners.add(listener);
    if (!this._timer && this._checkEvery) {
      this._timer = setInterval(() => this._checkIfVisible(), this._checkEvery * 1000);
      if (this._timer.unref) this._timer.unref(); // so that Node can exit
    }
    return () => {
      this._listeners.delete(listener);
      if (!this._listeners.size) this._timer = clearInterval(this._timer);
    };
  }

  async call(method, path, fields, { timeout = 12, onState = () => {} } = {}) {
    const url = this._address(path);
    if (fields && /^get$/i.test(method)) return this._call(method, withQuery(url, fields), undefined, timeout);
    const send = (body) => this._call(method, url, body, timeout);
    try {
      return await send(fields);
    } catch (error) {
      if (error.errorCode !== "challenge_required" || (fields && fields.challenge)) throw error;
    }
    onState("checking");
    const { data: challenge } = await this._call("GET", this._address("/user/challenge"), undefined, timeout);
    const solution = await this._solve(challenge);
    onState("sending");
    return send({ ...fields, challenge: { challenge, solution } });
  }

  async _call(method, url, fields, timeout) {
    const [logins, isOurs] = [this._logins, originOf(url) === this._origins[0]];
    const device = isOurs && (await this._storage.getItem(this._key("device")));
    const isUpload = typeof FormData !== "undefined" && fields instanceof FormData;
    const headers = { ...(!isUpload && { "Content-Type": "application/json" }), ...(device && { [DEVICE]: device }) };
    const { response, body } = await this._read(url, { method, headers, body: isUpload ? fields : JSON.stringify(fields) }, timeout);
    const { status } = response;
    const answer = envelopeIn(body);
    if (!answer) throw failure("bad_answer", `HTTP ${status}, with an answer that is not hmdp's. Check baseUrl and any proxy.`, { status });
    const credential = isOurs && !this._cookie && response.headers.get(DEVICE);
    if (credential) await this._storage.setItem(this._key("device"), credential);
    if (answer.success) return answer;
    const error = new HmdpError({ ...answer, status, field: response.headers.get("X-Error-Field") || undefined });
    if (isOurs && logins === this._logins && (status === 401 || error.errorCode === "account_changed")) await this._ended(error);
    throw error;
  }

  // Gives the response and its body. The timeout covers both.
  async _read(url, options, seconds) {
    const aborter = typeof AbortController === "undefined" ? { abort() {} } : new AbortController();
    const authorised = await this._authorised(url, { ...options, signal: aborter.signal });
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        reject(failure("timeout", `No answer came within ${seconds} s. The request may have gone through.`));
        aborter.abort();
      }, seconds * 1000);
      this._fetch(url, authorised)
        .then(async (response) => resolve({ response, body: await response.text() }))
        .catch((cause) => reject(failure("network_error", "The server cannot be reached, or CORS_ORIGINS lacks this page's origin.", { cause })))
        .then(() => clearTimeout(timer));
    });
  }

  async _authorised(url, options) {
    if (!this._isTrusted(url)) return options;
    const token = await this._ownToken();
    const headers = lowerCased(this._headers);
    if (token) headers.authorization = `Bearer ${token}`;
    if (this._userId && originOf(url) === this._origins[0]) headers["x-hmdp-user"] = String(this._userId);
    Object.assign(headers, lowerCased(options.headers));
    return { credentials: this._cookie ? "include" : "same-origin", ...options, headers };
  }

  async _checkIfVisible() {
    if (this._isChecking || (typeof document !== "undefined" && document.hidden)) return;
    this._isChecking = true;
    await this._check();
    this._isChecking = false;
  }

  // This route renews nothing, so asking does not keep an idle session alive.
  async _check() {
    try {
      if (this._isLoggedIn || (await this._ownToken())) await this._whoIsIt("/auth/status", { timeout: 5 });
    } catch (error) {
      // An ended session has been reported by now, and any other failure says nothing about it.
    }
  }

  async _whoIsIt(path, options) {
    const logins = this._logins;
    const { data: user } = await this.call("GET", path, undefined, options);
    if (logins === this._logins) {
      this._isLoggedIn = true;
      if (this._cookie && Number.isSafeInteger(user.id)) this._userId = user.id;
    }
    return user;
  }

  async _ended(error) {
    const isNews = (this._token || this._isLoggedIn) && !this._isLeaving;
    await this._forget();
    if (isNews) for (const listener of this._listeners) Promise.resolve(error).then(listener);
  }

  async _forget() {
    const [key, token] = [this._key("token"), this._token];
    this._logins++;
    this._isLoggedIn = false;
    this._userId = null;
    if (token === (await this._storage.getItem(key))) await this._storage.removeItem(key); // not another tab's
    if (this._token === token) this._token = null;
  }

  async _ownToken() {
    const stored = this._token || (await this._storage.getItem(this._key("token")));
    return (this._token = this._token || stored);
  }

  // Two servers must never get each other's token.
  _key(name) {
    return `hmdp.${name}:${this._base}`;
  }

  _address(url) {
    if (url.url) throw new TypeError("Give an address, and not a Request.");
    return isAbsolute(String(url)) ? String(url) : `${this._base}/${String(url).replace(/^\//, "")}`;
  }

  _isTrusted(url) {
    return this._origins.includes(originOf(url));
  }
}

// Gives null for any spelling that a browser might read as another host, such as one with `@`.
function originOf(url) {
  const match = /^(https?:\/\/[\w.:[\]-]+)([/?#]|$)/i.exec(url);
  return match && match[1].toLowerCase().replace(/^(http:.*):80$|^(https:.*):443$/, "$1$2");
}

function envelopeIn(body) {
  try {
    const answer = JSON.parse(body);
    return answer.success === true || answer.errorMsg ? answer : null;
  } catch (error) {
    return null; // a proxy's page
  }
}

function withQuery(url, fields) {
  const pairs = Object.entries(fields).filter(([, value]) => value !== undefined);
  return url + (url.includes("?") ? "&" : "?") + pairs.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
}

// Takes headers in any of the forms that `fetch` does.
function lowerCased(headers = {}) {
  const named = {};
  for (const [name, value] of headers[Symbol.iterator] ? Array.from(headers) : Object.entries(headers)) named[name.toLowerCase()] = value;
  return named;
}

function storageFrom(given) {
  if (given && given.getStorageSync) {
    return {
      getItem: (key) => given.getStorageSync(key),
      setItem: (key, value) => given.setStorageSync(key, value),
      removeItem: (key) => given.removeStorageSync(key),
    };
  }
  try {
    return given || window.localStorage || inMemory();
  } catch (error) {
    return inMemory(); // in Node, or in a browser that forbids storage
  }
}

function inMemory() {
  const kept = new Map();
  return { getItem: (key) => kept.get(key), setItem: (key, value) => kept.set(key, value), removeItem: (key) => kept.delete(key) };
}

// Makes `wx.request` or `uni.request` look like `fetch`.
const fetchFrom = (request) => async (url, { method = "GET", headers, body }) => {
  const asked = { url, method, header: lowerCased(headers), data: body, dataType: "text" };
  const { statusCode: status, header, data } = await new Promise((success, fail) => request({ ...asked, success, fail }));
  const text = typeof data === "string" ? data : JSON.stringify(data);
  const get = (name) => lowerCased(header)[name.toLowerCase()] || null;
  return { status, ok: status >= 200 && status < 300, headers: { get }, text: async () => text, json: async () => JSON.parse(text) };
};

// An ALTCHA proof of work: find the counter from which PBKDF2 derives a key with the given prefix.
async function solveWithWebCrypto({ parameters }) {
  if (typeof crypto === "undefined" || !crypto.subtle) {
    throw failure("cannot_solve", "The server asks for a proof of work, which needs WebCrypto. Use https, or give the option `solve`.");
  }
  for (let first = 0; first < MOST_TRIES; first += AT_ONCE) {
    const tries = await Promise.all(Array.from({ length: AT_ONCE }, (_, step) => derive(parameters, first + step)));
    const solution = tries.find(({ derivedKey }) => derivedKey.startsWith(parameters.keyPrefix));
    if (solution) return solution;
  }
  throw failure("cannot_solve", "The server's proof of work has no solution.");
}

async function derive({ nonce, salt, cost, keyLength }, counter) {
  const bytes = (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
  const key = await crypto.subtle.importKey("raw", bytes(nonce + counter.toString(16).padStart(8, "0")), "PBKDF2", false, ["deriveBits"]);
  const bits = await crypto.subtle.deriveBits({ name: "PBKDF2", hash: "SHA-256", salt: bytes(salt), iterations: cost }, key, keyLength * 8);
  return { counter, derivedKey: Array.from(new Uint8Array(bits), (byte) => byte.toString(16).padStart(2, "0")).join("") };
}
