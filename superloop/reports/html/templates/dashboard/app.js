// Keeps a page up to date without disturbing what is being typed, and sends its forms.

const $ = selector => document.querySelector(selector);
const FIELDS = "textarea, input:not([type=hidden]), select";
const RETRY_MILLISECONDS = 1000;

function isEdited(form) {
  return [...form.querySelectorAll(FIELDS)].some(field => {
    if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex(o => o.defaultSelected));
    return field.checked !== field.defaultChecked || field.value !== field.defaultValue;
  });
}

function editedForms(node) {
  if (!(node instanceof Element)) return [];
  return [node, ...node.querySelectorAll("form")].filter(each => each.matches("form") && isEdited(each));
}

function say(form, text) {
  form.querySelector(".refusal")?.remove();
  if (text) form.append(Object.assign(document.createElement("p"), { className: "refusal", role: "alert", textContent: text }));
}

let toastTimer;
function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 4000 + 40 * text.length);
}

function applyStyles() {
  for (const each of document.querySelectorAll("[data-style]")) each.style.cssText = each.dataset.style;
}

// Live updates

const idOf = node => node.getAttribute?.("id") ?? "";

// Makes `old` like `fresh`. Nodes stay where they can, which keeps the focus, a selection and what is unfolded.
function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("form") && (isEdited(old) || old.matches("[aria-busy], :has(.refusal)"))) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "style" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const unmatched = Map.groupBy(old.childNodes, node => `${node.nodeName}#${idOf(node)}`);
  const pairs = [...fresh.childNodes].map(node => [unmatched.get(`${node.nodeName}#${idOf(node)}`)?.shift(), node]);
  const kept = new Set();
  for (const node of [...unmatched.values()].flat()) {
    const forms = editedForms(node);
    if (!forms.length) {
      node.remove();
      continue;
    }
    kept.add(node);
    node.classList.add("outdated");
    for (const form of forms.filter(each => !each.classList.contains("stale"))) {
      form.classList.add("stale");
      say(form, "This has changed since you began. What you typed is kept here until you reload the page.");
    }
  }
  const focused = document.activeElement;
  let next = old.firstChild;
  for (const [own, node] of pairs) {
    while (kept.has(next)) next = next.nextSibling;
    if (own === next && own) next = next.nextSibling;
    else old.insertBefore(own ?? node, next);
    if (own) morph(own, node);
  }
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

let source;
function showConnection(text) {
  Object.assign($("#connection"), { textContent: text, hidden: !text });
}

// A browser allows six connections to a server, so a tab that is not shown gives its own up.
function follow() {
  source?.close();
  if (document.hidden || !$("main[data-live]")) return;
  const own = (source = new EventSource(location.pathname + location.search));
  own.addEventListener("page", event => {
    const fresh = new DOMParser().parseFromString(JSON.parse(event.data), "text/html");
    document.title = fresh.title;
    morph($("main"), fresh.querySelector("main"));
    applyStyles();
    showConnection("");
  });
  own.addEventListener("problem", event => showConnection(`This page is out of date. ${JSON.parse(event.data)}`));
  own.onerror = () => {
    const wasRefused = own.readyState === EventSource.CLOSED;
    own.close();
    showConnection(`This page is out of date: ${wasRefused ? "the server refuses it, so you may have to sign in again" : "the server does not answer"}. Trying again.`);
    setTimeout(() => own === source && follow(), RETRY_MILLISECONDS);
  };
}

// Forms

const keys = new WeakMap();

// A form that is sent again before it has had an answer has the same key, so the server acts once.
async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  if (keys.get(form)?.body !== `${body}`) keys.set(form, { body: `${body}`, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  const headers = { Accept: "application/json", "Idempotency-Key": keys.get(form).key };
  const reply = await (await fetch(form.getAttribute("action"), { method: "POST", body, headers })).json();
  keys.delete(form);
  return reply;
}

document.addEventListener("submit", async event => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy") || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.setAttribute("aria-busy", "true");
  say(form, "");
  const reply = await send(form).catch(() => ({ error: { message: "The server did not answer. It is safe to try again." } }));
  if (reply.error) {
    form.removeAttribute("aria-busy");
    return form.isConnected ? say(form, reply.error.message) : toast(reply.error.message);
  }
  form.reset();
  if (reply.location && reply.location !== location.pathname + location.search) {
    sessionStorage.toast = reply.message;
    return location.assign(reply.location);
  }
  toast(reply.message);
  setTimeout(() => {
    form.removeAttribute("aria-busy");
    follow();  // which sends the page afresh, now that the form may go
  }, 400);  // longer than a double click
});

// The second click of a double click may land on a button that an update has just put there.
document.addEventListener("click", event => event.detail > 1 && event.target.closest("button") && event.preventDefault(), true);

addEventListener("beforeunload", event => {
  if ([...document.forms].some(form => form.method === "post" && [...form.querySelectorAll("textarea")].some(each => each.value.trim()))) {
    event.preventDefault();
  }
});

// Comments on the lines of a diff

function comment(button) {
  const line = button.parentElement;
  if (!line.nextElementSibling?.matches(".comment")) {
    const box = $("#comment").content.firstElementChild.cloneNode(true);
    const [file, number, side] = box.querySelectorAll("input");
    file.value = line.closest("[data-file]").dataset.file;
    number.value = button.textContent;
    side.value = line.matches(".removed") ? "old" : "new";
    box.querySelector("textarea").ariaLabel = `${button.ariaLabel} of ${file.value}`;
    box.querySelector("button").onclick = () => (box.remove(), button.focus());
    line.after(box);
  }
  line.nextElementSibling.querySelector("textarea").focus();
}

const NUMBER = ".code > div > button:first-child";
document.addEventListener("click", event => event.target.matches(NUMBER) && comment(event.target));
document.addEventListener("keydown", event => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(NUMBER)) return;
  const all = [...event.target.closest(".code").querySelectorAll(NUMBER)];
  const next = all[all.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  for (const each of all) each.tabIndex = each === next ? 0 : -1;
  next.focus();
});

// The form for a new run

if ($("#last-checks")) {
  const { target, check, setup, sandbox } = $("#new").elements;
  const last = () => target.selectedOptions[0].dataset;
  target.onchange = () => {
    $("#last-checks").hidden = !(last().check || last().setup);
    sandbox.value = last().sandbox ?? "";  // a repository that was worked on in the sandbox stays there
  };
  target.onchange();
  $("#last-checks").onclick = () => ([check.value, setup.value] = [last().check, last().setup]);
}

// A link's code is in the fragment, which is never sent with a request.
function signInByLink() {
  if (!$("#sign-in") || !location.hash) return;
  $("#sign-in").elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  $("#sign-in").requestSubmit();
}

if (sessionStorage.toast) toast(sessionStorage.toast);
delete sessionStorage.toast;
document.addEventListener("visibilitychange", follow);
addEventListener("hashchange", signInByLink);
addEventListener("pageshow", event => event.persisted && location.reload());
signInByLink();
applyStyles();
follow();
