// Keeps a page current. Only what has changed is touched, so focus, selection and scrolling stay where they are.
"use strict";

const stale = document.getElementById("stale");
let updated = new Date();

function mend(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || !shown.attributes) return shown.replaceWith(fresh);
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((child, index) => (before[index] ? mend(before[index], child) : shown.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

async function refresh() {
  let trouble = "The dashboard does not answer.";
  try {
    const reply = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    trouble = reply.status >= 500 ? fresh.getElementById("error").textContent : "";
    if (!trouble && document.getElementById("error")) return location.reload();
    if (!trouble) mend(document.querySelector("main"), fresh.querySelector("main"));
  } catch {
    // The notice below says so.
  }
  if (!trouble) updated = new Date();
  stale.hidden = !trouble || Boolean(document.getElementById("error"));
  stale.textContent = `This is the page as of ${updated.toLocaleTimeString()}. ${trouble}`;
  setTimeout(refresh, trouble ? 2000 : 10000);
}

setTimeout(refresh, document.getElementById("error") ? 2000 : 10000);
