export interface Options {
  /** Where hmdp is, with any URL_PREFIX. Without it, the page's own origin. */
  baseUrl?: string;
  /** Use the HttpOnly session cookie instead of keeping a token. */
  cookie?: boolean;
  /** The other origins to which `fetch` may send the token. */
  origins?: string[];
  /** Sent with each request to those origins, such as `Accept-Language`. */
  headers?: Record<string, string>;
  /** Keeps the token and the device's credential: `localStorage` by default, or `wx` or `uni`. */
  storage?: WebStorage | MiniProgramStorage;
  /** `wx.request` or `uni.request`, where there is no `fetch`. */
  request?: (options: any) => unknown;
  /** Solves the proof of work, where there is no WebCrypto. */
  solve?: (challenge: Challenge) => Solution | Promise<Solution>;
  /** The seconds between two checks for `onSessionEnded`: 2.5 by default, or 0 for none. */
  checkEvery?: number;
}

export interface WebStorage {
  getItem(key: string): string | null | undefined | Promise<string | null>;
  setItem(key: string, value: string): unknown;
  removeItem(key: string): unknown;
}

export interface MiniProgramStorage {
  getStorageSync(key: string): unknown;
  setStorageSync(key: string, value: string): unknown;
  removeStorageSync(key: string): unknown;
}

/** Version 2 of ALTCHA's format. */
export interface Challenge {
  parameters: { algorithm: string; nonce: string; salt: string; cost: number; keyLength: number; keyPrefix: string };
  signature: string;
}

export interface Solution {
  counter: number;
  derivedKey: string;
}

export interface User {
  id: number;
  nickName: string;
  icon: string;
  /** Left out if there are none. */
  roles?: string[];
}

export interface Delivery {
  id: string;
  state: "sending" | "sent" | "delivered" | "failed" | "unknown";
}

/** `checking` means that the proof of work is being solved. */
export type State = Delivery["state"] | "checking";

export interface SendOptions {
  /** The user has agreed to the site's terms. */
  agree?: boolean;
  /** Such as `HK`, for a phone without `+`. */
  region?: string;
  /** Told of each new state of the message, until the login or for two minutes. Return false to stop early. */
  onState?: (state: State) => unknown;
  /** Any other field goes to the server too, such as a CAPTCHA's ticket. */
  [field: string]: unknown;
}

export interface LoginOptions {
  agree?: boolean;
  remember?: boolean;
  client?: "web" | "app";
}

export interface Proof {
  totp?: string;
  recoveryCode?: string;
  password?: string;
  passkey?: object;
}

export interface LoggedIn {
  /** After a recovery code, how many others the user has. */
  recoveryCodesLeft?: number;
}

/** A refusal from the server, or a failure to get its answer. */
export class HmdpError extends Error {
  private constructor();
  /** One of the API's, or `network_error`, `timeout`, `bad_answer` or `cannot_solve`. */
  errorCode: string;
  status?: number;
  /** The input at fault. */
  field?: string;
  /** In seconds. */
  retryAfter?: number;
  attemptsLeft?: number;
  /** The finer cause of an ended session, such as `idle`. */
  reason?: string;
  /** The login needs a second step, by one of `methods`. */
  ticket?: string;
  methods?: (keyof Proof)[];
  delivery?: Delivery;
}

/** Every method but `fetch` rejects with an `HmdpError` if the server refuses or cannot be reached. */
export class Hmdp {
  constructor(options?: Options);
  /** Sends a code, and solves any proof of work on the way. `retryAfter` is the cooldown in seconds. */
  sendCode(phone: string, options?: SendOptions): Promise<{ retryAfter: number; delivery: Delivery }>;
  /** Follows a delivery, such as one that you kept through a reload. It reports the state after each poll. */
  followDelivery(delivery: Delivery, onState: (state: Delivery["state"]) => unknown): Promise<void>;
  /** Logs in with a code or a password. It repeats the `agree` and `region` of that phone's `sendCode`. */
  logIn(fields: LoginOptions & { phone: string; region?: string; code?: string; password?: string }): Promise<LoggedIn>;
  logIn(fields: LoginOptions & { code: string; phoneCode?: string }, method: "wechat"): Promise<LoggedIn>;
  logIn(fields: LoginOptions & { passkey: object }, method: "passkey"): Promise<LoggedIn>;
  logIn(fields: { ticket: string; agree?: boolean }, method: "fresh"): Promise<LoggedIn>;
  /** Finishes a login whose error had a `ticket`. */
  secondStep(ticket: string, proof: Proof): Promise<LoggedIn>;
  /** Gives the user, or rejects with the `status` 401 if nobody is logged in. */
  me(): Promise<User>;
  /** Ends the session, and then forgets its token. */
  logOut(): Promise<void>;
  /** The usual `fetch`, with the token if the address is under `baseUrl` or `origins`. A path follows `baseUrl`.
   * With the option `request`, the body is a text, and the response has only `ok`, `status`, `headers.get`, `text` and `json`. */
  fetch(url: string | URL, options?: RequestInit): Promise<Response>;
  /** Calls any of the API's routes, with `fields` as its body or a GET's query, and gives its whole answer. `fields` may be a `FormData`. `timeout` is 12 seconds by default. */
  call<Data = any>(
    method: string,
    path: string,
    fields?: object,
    options?: { timeout?: number; onState?: (state: "checking" | "sending") => void }
  ): Promise<{ success: true; data: Data; [beside: string]: any }>;
  /** Calls the listener once when the session ends, unless by `logOut`. Returns a function that removes it. */
  onSessionEnded(listener: (why: HmdpError) => void): () => void;
}
