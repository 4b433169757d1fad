// Takes "Keep me logged in" and the fragment along to WeChat. A form could not lead there, under our CSP.

import { withFragment } from "./address.js";
import { on } from "./page.js";

on("click", "#wechat-login", (link) => {
  const url = new URL(link.href);
  url.searchParams.set("remember", Boolean(document.querySelector("[name=remember]:checked")));
  url.searchParams.set("next", withFragment(url.searchParams.get("next")));
  url.hash = "";
  link.href = url.href;
});
