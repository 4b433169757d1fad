// Solves an ALTCHA proof of work: find the counter from which PBKDF2 derives a key with the given
// prefix. WebCrypto does the work off the page's thread, and exists only on https and localhost.

const AT_ONCE = 8;
const MOST_TRIES = 10000;
const bytes = (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
const hex = (buffer) => Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");

async function derive({ nonce, salt, cost, keyLength }, counter) {
  const password = bytes(nonce + counter.toString(16).padStart(8, "0"));
  const key = await crypto.subtle.importKey("raw", password, "PBKDF2", false, ["deriveBits"]);
  const how = { name: "PBKDF2", hash: "SHA-256", salt: bytes(salt), iterations: cost };
  return { counter, derivedKey: hex(await crypto.subtle.deriveBits(how, key, keyLength * 8)) };
}

export async function solve(challenge) {
  const { parameters } = challenge;
  for (let first = 0; first < MOST_TRIES; first += AT_ONCE) {
    const tries = await Promise.all(Array.from({ length: AT_ONCE }, (_, step) => derive(parameters, first + step)));
    const solution = tries.find(({ derivedKey }) => derivedKey.startsWith(parameters.keyPrefix));
    if (solution) return btoa(JSON.stringify({ challenge, solution }));
  }
  throw new Error("The challenge has no solution");
}
