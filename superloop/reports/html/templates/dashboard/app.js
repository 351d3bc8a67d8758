// Fetches a page with the session, keeps it up to date without disturbing what is being typed, and sends its forms.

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

// The session. It is no cookie, which the browser would also send to every other server on this host.

function request(address, { headers, ...options } = {}) {
  return fetch(address, { ...options, headers: { ...headers, "Superloop-Session": localStorage.session ?? "" } });
}

const here = () => location.pathname + location.search;
const parsed = html => new DOMParser().parseFromString(html, "text/html");

function showPage(html) {
  const page = parsed(html);
  document.title = page.title;
  document.body.replaceWith(page.body);
}

async function showFile(reply) {
  const address = URL.createObjectURL(await reply.blob());
  const attachment = reply.headers.get("Content-Disposition")?.match(/filename="(.+)"/);
  if (attachment) return Object.assign(document.createElement("a"), { href: address, download: attachment[1] }).click();
  $("main").append(Object.assign(document.createElement("img"), { src: address, alt: location.pathname }));
}

// A browser's own request carries no session, so it gets an empty page, which this fills.
async function load() {
  const reply = await request(here());
  if (reply.status === 401) return location.replace(`/sign-in?${new URLSearchParams({ next: here() })}`);
  if (reply.headers.get("Content-Type").startsWith("text/html")) showPage(await reply.text());
  else {
    document.title = location.pathname.split("/").at(-1);
    await showFile(reply);
    $("main").removeAttribute("aria-busy");
  }
  start();
  restoreScroll();
}

// The browser has tried this already, while the page was still empty.
function restoreScroll() {
  const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (isReturn) scrollTo(0, sessionStorage[`scroll ${here()}`] ?? 0);
  else document.getElementById(location.hash.slice(1))?.scrollIntoView();
  addEventListener("pagehide", () => (sessionStorage[`scroll ${here()}`] = scrollY));
}

document.addEventListener("click", async event => {
  const link = event.target.closest("a[download]");
  if (!link) return;
  event.preventDefault();
  const reply = await request(link.href).catch(() => null);
  if (reply?.ok) showFile(reply);
  else location.assign(link.href);  // which shows what is wrong
});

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

function showConnection(text) {
  Object.assign($("#connection"), { textContent: text, hidden: !text });
}

// Yields a reply's server-sent events, as EventSource would if it could send a header.
async function* eventsOf(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unread + chunk.value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const event = block.match(/^event: (\w+)\ndata: (.*)$/s);
      if (event) yield { name: event[1], data: JSON.parse(event[2]) };
    }
  }
}

function update(html) {
  const fresh = parsed(html);
  document.title = fresh.title;
  morph($("main"), fresh.querySelector("main"));
  applyStyles();
  showConnection("");
}

// A browser allows six connections to a server, so a tab that is not shown gives its own up.
let following;
async function follow() {
  following?.abort();
  if (document.hidden || !$("main[data-live]")) return;
  const { signal } = (following = new AbortController());
  let why = "the server does not answer";
  try {
    const reply = await request(here(), { headers: { Accept: "text/event-stream" }, signal });
    if (!reply.ok) why = "the server refuses it, so you may have to sign in again";
    for await (const { name, data } of eventsOf(reply)) {
      if (name === "page") update(data);
      else showConnection(`This page is out of date. ${data}`);
    }
  } catch (error) {
    if (!signal.aborted && !(error instanceof TypeError)) throw error;  // a lost connection is a TypeError
  }
  if (signal.aborted) return;
  showConnection(`This page is out of date: ${why}. Trying again.`);
  setTimeout(() => signal.aborted || follow(), RETRY_MILLISECONDS);
}

// Forms

const keys = new WeakMap();

// A form that is sent again before it has had an answer has the same key, so the server acts once.
async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  if (keys.get(form)?.body !== `${body}`) keys.set(form, { body: `${body}`, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  const headers = { Accept: "application/json", "Idempotency-Key": keys.get(form).key };
  const reply = await (await request(form.getAttribute("action"), { method: "POST", body, headers })).json();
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
  if ("session" in reply) localStorage.session = reply.session;
  if (reply.location && reply.location !== here()) {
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

function offerLastChecks() {
  if (!$("#last-checks")) return;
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
  history.replaceState(null, "", here());
  $("#sign-in").requestSubmit();
}

function start() {
  if (sessionStorage.toast) toast(sessionStorage.toast);
  delete sessionStorage.toast;
  offerLastChecks();
  signInByLink();
  applyStyles();
  follow();
}

document.addEventListener("visibilitychange", follow);
addEventListener("hashchange", signInByLink);
addEventListener("pageshow", event => event.persisted && location.reload());
addEventListener("storage", () => localStorage.session || location.reload());  // another tab has signed out
if ($("main[aria-busy]")) load().catch(() => showConnection("The server does not answer. Reload the page to try again."));
else start();
