// Takes the login form's ticked boxes along to WeChat. A form could not lead there, under our CSP.

import { on } from "./page.js";

on("click", "#wechat-login", (link) => {
  const url = new URL(link.href);
  for (const name of ["remember", "agree"]) url.searchParams.set(name, Boolean(document.querySelector(`[name=${name}]:checked`)));
  link.href = url.href;
});
