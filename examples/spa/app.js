import { Hmdp, HmdpError } from "http://127.0.0.1:5000/client.js";

const hmdp = new Hmdp({ baseUrl: "http://127.0.0.1:5000" });
const [login, second, home] = document.forms;
const STATES = { checking: "Checking…", sending: "Sending…", sent: "The code was sent.", delivered: "The code has arrived.", failed: "The code could not be sent.", unknown: "The code may be on its way." };
let ticket = "";

/** Shows one of the forms, and a message under it. @param {HTMLFormElement} form */
function show(form, message = "") {
  for (const each of document.forms) each.hidden = each !== form;
  document.getElementsByTagName("p")[0].textContent = message;
}

/** Shows the error, or the form for the second step. @param {unknown} error */
function refused(error) {
  if (!(error instanceof HmdpError)) throw error;
  if (error.ticket && error.methods?.includes("totp")) return (ticket = error.ticket), show(second);
  show(error.field === "totp" ? second : login, error.message);
}

const greet = () => hmdp.me().then((user) => (login.reset(), second.reset(), show(home, `Hello, ${user.nickName}.`)));
const sendCode = () => hmdp.sendCode(login.phone.value, { agree: login.agree.checked, onState: (state) => !login.hidden && show(login, STATES[state]) });

document.onsubmit = (event) => event.preventDefault();
login.send.onclick = () => sendCode().catch(refused);
login.onsubmit = () => hmdp.logIn({ phone: login.phone.value, code: login.code.value, agree: login.agree.checked }).then(greet).catch(refused);
second.onsubmit = () => hmdp.secondStep(ticket, { totp: second.totp.value }).then(greet).catch(refused);
home.onsubmit = () => hmdp.logOut().then(() => show(login), (error) => show(home, error.message));
hmdp.onSessionEnded((why) => show(login, why.message));
greet().catch((error) => show(login, error.status === 401 ? "" : error.message));
