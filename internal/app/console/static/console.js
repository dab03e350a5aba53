// Every page works without this file. It keeps a page up to date, and adds a key and a Stop button.
"use strict";

// morph changes only what differs, so that focus, scrolling and typed text stay as they are.
// An element with another id is another thing, and must not inherit the focus.
function morph(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName || shown.id !== fresh.id) {
    shown.replaceWith(fresh);
  } else if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
  } else if (!shown.isEqualNode(fresh)) {
    for (const name of shown.getAttributeNames()) {
      if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
    }
    const before = [...shown.childNodes], after = [...fresh.childNodes];
    after.forEach((child, i) => (before[i] ? morph(before[i], child) : shown.append(child)));
    before.slice(after.length).forEach((child) => child.remove());
  }
}

async function refresh() {
  let answered = false;
  try {
    const response = await fetch(location.origin + location.pathname + location.search);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    // The console's own errors are pages too. A proxy's are not.
    if (fresh.querySelector("header .brand")) {
      for (const part of ["main", "footer"]) morph(document.querySelector(part), fresh.querySelector(part));
      answered = true;
    }
  } catch {
    // The notice says so, and the next try follows.
  }
  document.getElementById("offline").hidden = answered;
}

async function follow() {
  for (let live; (live = document.querySelector("[data-live]")); ) {
    await new Promise((wake) => setTimeout(wake, 1000 * live.dataset.live));
    if (!document.hidden && !isPaused()) await refresh();
  }
}

// An update could change the text that somebody is about to copy.
const isPaused = () => !getSelection().isCollapsed && document.querySelector("[data-live]") !== null;

document.addEventListener("selectionchange", () => (document.getElementById("paused").hidden = !isPaused()));

// The second half of a double click must neither start another run, nor land on the next page's Cancel.
let submitted = false;
addEventListener("submit", () => (submitted = true));
addEventListener("click", (event) => {
  if (event.detail > 1 && (submitted || event.target.matches(".danger"))) event.preventDefault();
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select")) {
    event.preventDefault();
    document.querySelector("input[name=q]").focus();
  }
});

// Dropping the request ends the scan on the server.
for (const button of document.querySelectorAll("[data-stop]")) {
  button.form.addEventListener("submit", () => (button.hidden = false));
  addEventListener("pageshow", () => (button.hidden = true));
  button.addEventListener("click", () => {
    window.stop();
    button.hidden = true;
  });
}

follow();
