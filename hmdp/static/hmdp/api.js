// Requests, none of which waits for ever.

import { site, text } from "./page.js";

// Returns the response with its body, or null after the timeout. Rejects if the connection fails.
export function request(url, options, seconds) {
  const headers = { "Accept-Language": site.language, "X-Hmdp-Page": "1", ...options.headers };
  if (site.user) headers["X-Hmdp-User"] = site.user;
  const aborter = window.AbortController ? new AbortController() : { abort() {} };
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => (resolve(null), aborter.abort()), seconds * 1000);
    fetch(url, { credentials: "same-origin", ...options, headers, signal: aborter.signal })
      .then(async (response) => resolve({ response, body: await response.text() }))
      .catch(reject)
      .then(() => clearTimeout(timer));
  });
}

// Never rejects: a failure looks like one of the server's refusals.
export async function call(method, url, fields, seconds = 12) {
  const inDoubt = (name, gaps) => ({ success: false, errorMsg: text(name, gaps), isInDoubt: true });
  const headers = { "Content-Type": "application/json" };
  const reply = await request(url, { method, headers, body: JSON.stringify(fields) }, seconds).catch(() => false);
  if (!reply) return inDoubt(reply === null ? "page.no_answer" : "page.offline");
  const { status } = reply.response;
  const answer = envelopeIn(reply.body);
  if (!answer) return inDoubt("page.bad_answer", { status });
  return { ...answer, status, isInDoubt: status >= 500, field: reply.response.headers.get("X-Error-Field") };
}

function envelopeIn(body) {
  try {
    const answer = JSON.parse(body);
    return answer.success === true || answer.errorMsg ? answer : null;
  } catch (error) {
    return null; // a proxy's page
  }
}
