// The pages' requests. The client makes them, and here a failure becomes an answer in the page's language.

import { Hmdp } from "./client.js";
import { site, text } from "./page.js";

const OWN_FAILURES = { timeout: "page.no_answer", network_error: "page.offline", bad_answer: "page.bad_answer", cannot_solve: "page.cannot_check" };
const whole = (url) => new URL(url, location.href).href; // these paths have the site's prefix already

export function client() {
  const headers = { "Accept-Language": site.language, "X-Hmdp-Page": "1", ...(site.user && { "X-Hmdp-User": site.user }) };
  return new Hmdp({ baseUrl: site.baseUrl, cookie: true, headers });
}

// Returns the response with its body, or null if none came in time.
export const request = (url, options, seconds) => client()._read(whole(url), options, seconds).catch(() => null);

// Never rejects: a failure looks like one of the server's refusals.
export function call(method, url, fields, options) {
  return client().call(method, whole(url), fields, options).catch((error) => {
    const own = OWN_FAILURES[error.errorCode];
    const errorMsg = own ? text(own, { status: error.status }) : error.message;
    return { ...error, success: false, errorMsg, status: !own && error.status, isInDoubt: Boolean(own) || error.status >= 500 };
  });
}
