// Takes "Keep me logged in" along to WeChat. A form could not lead there, under our CSP.

import { on } from "./page.js";

on("click", "#wechat-login", (link) => {
  const url = new URL(link.href);
  url.searchParams.set("remember", Boolean(document.querySelector("[name=remember]:checked")));
  link.href = url.href;
});
