// Improves pages that already work as plain HTML. Text reaches a page through textContent only.
// These are modules, so their names cannot clash with an application's own. They keep to the
// syntax of 2018, because old in-app browsers refuse a whole file for one newer operator.

// All are named here, so that the browser fetches them together.
import "./hmdp/page.js";
import "./hmdp/memory.js";
import "./hmdp/client.js";
import "./hmdp/api.js";
import "./hmdp/address.js";
import "./hmdp/fields.js";
import "./hmdp/confirm.js";
import "./hmdp/errors.js";
import "./hmdp/live.js";
import "./hmdp/session.js";
import "./hmdp/forms.js";
import "./hmdp/codes.js";
import "./hmdp/login.js";
