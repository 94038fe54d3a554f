const byId = (id) => document.getElementById(id);
const [thread, scroller, field, panel, panelBody] = ["thread", "scroller", "question", "panel", "panel-body"].map(byId);
const narrow = matchMedia("(max-width: 56rem)");
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

let conversation = null;
let running = null; // The AbortController of the question that is being answered.
let opener = null; // The control that opened the panel, and gets the focus back.

/** An element. Children that are strings become text, never markup. */
function element(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** HTML from the server, which has escaped all that came from a document or a model. */
function rendered(html) {
  return element("template", { innerHTML: html }).content;
}

// The server

async function request(path, body, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, { headers, signal, ...options });
  if (response.status === 401) throw new Error("Open the address that askdir serve printed: it holds the token.");
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const lines = (rest + part.value).split("\n\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line === "data: [DONE]") return;
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
  throw new TypeError();
}

/** fetch reports a lost connection as a TypeError. */
function explain(error) {
  return error instanceof TypeError ? "The server does not answer. Is askdir serve still running?" : error.message;
}

// A question and its answer

async function ask(question) {
  const calls = new Map();
  const [steps, draft, notice] = [element("div"), element("p.draft", { dir: "auto" }), element("p.quiet")];
  const turn = element("article", { ariaBusy: "true" }, element("h2", { dir: "auto" }, question), steps, draft, notice);
  const show = {
    conversation: ({ id }) => (conversation = id),
    text: ({ delta }) => draft.append(delta),
    retract: () => draft.replaceChildren(),
    notice: ({ text }) => notice.append(text),
    approval: (approval) => offer(approval, steps),
    answer: (answer) => draft.replaceWith(...answerView(answer)),
    call(call) {
      const view = callView(call);
      calls.has(call.id) ? calls.get(call.id).replaceWith(view) : steps.append(view);
      calls.set(call.id, view);
      draft.replaceChildren();
    },
  };
  thread.append(turn);
  turn.scrollIntoView();
  setRunning(new AbortController());
  try {
    for await (const event of eventsOf(await request("page/ask", { question, conversation }, running.signal))) {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
      notice.replaceChildren();
      show[event.type](event);
      if (atEnd) scroller.scrollTop = scroller.scrollHeight;
    }
  } catch (error) {
    const stopped = error.name === "AbortError";
    draft.replaceWith(stopped ? element("p.quiet", {}, "Stopped.") : element("p.error", {}, explain(error)));
    for (const outcome of turn.querySelectorAll(".outcome.running")) outcome.textContent = "stopped";
    for (const approval of turn.querySelectorAll(".approval")) approval.remove();
    if (!stopped) field.value ||= question;
  }
  notice.remove();
  turn.ariaBusy = "false";
  setRunning(null);
  refreshFiles();
}

function setRunning(controller) {
  running = controller;
  byId("ask").hidden = Boolean(running);
  byId("stop").hidden = !running;
  if (!document.activeElement.checkVisibility() || document.activeElement === document.body) field.focus();
}

function callView({ call, outcome = "running", html = "", open = false }) {
  const state = element(`span.outcome.${outcome}`, {}, outcome.replace("_", " "));
  return element("details.call", { open }, element("summary", {}, element("code", {}, call), state), rendered(html));
}

function offer({ id, call, flagged }, steps) {
  const decide = (approved) => async () => {
    card.remove();
    field.focus();
    await request("page/decide", { conversation, approval: id, approved }).catch(report);
  };
  const card = element(
    "div.approval",
    { role: "group", ariaLabel: "Approval", tabIndex: -1 },
    element("p", {}, element("b", {}, "Run this call? It may change something.")),
    element("p", {}, element("code", {}, call)),
    ...Object.entries(flagged).map(([name, from]) => element("p.warning", {}, `${name} came from ${from}, not from you.`)),
    element("button", { onclick: decide(true) }, "Approve"),
    element("button", { onclick: decide(false) }, "Deny"),
  );
  steps.append(card);
  // The card takes the focus, and not a button: a key that was meant for the next question must approve nothing.
  card.focus();
}

function answerView({ html, sources, remarks, footer }) {
  const text = element("div.text", { dir: "auto" }, rendered(html));
  for (const button of text.querySelectorAll(".cite")) {
    const source = sources.find(({ n }) => n === Number(button.dataset.n));
    Object.assign(button, { title: source.label, onclick: () => openSource(source, button) });
  }
  const chips = sources.map((source) => {
    const label = source.query ? `query over ${source.label}` : source.label;
    const chip = element("button", { title: label }, element("span.cite", {}, source.n), label);
    return Object.assign(chip, { onclick: () => openSource(source, chip) });
  });
  return [
    text,
    ...remarks.map((remark) => element("p.warning", {}, remark)),
    element("div.sources", {}, ...chips),
    element("p.quiet", {}, footer),
  ];
}

// The panel: a source, or the files

/** Returns the element to fill. A reply that comes after the next opening fills one that is no longer shown. */
function openPanel(title, control) {
  if (opener) opener.ariaCurrent = null;
  opener = Object.assign(control, { ariaCurrent: "true" });
  const content = element("div", {}, element("p.quiet", {}, "Loading…"));
  byId("panel-title").textContent = title;
  panelBody.replaceChildren(content);
  if (!panel.open) narrow.matches ? panel.showModal() : panel.show();
  panelBody.focus();
  return content;
}

async function openSource(source, control) {
  const content = openPanel(source.label, control);
  try {
    const { html, note, picture } = await (await request("page/passage", source)).json();
    const sheet = picture ? await sheetView(picture, source) : "";
    content.replaceChildren(note ? element("p.warning", {}, note) : "", sheet, rendered(html));
    content.querySelector("mark")?.scrollIntoView({ block: "center" });
  } catch (error) {
    content.replaceChildren(element("p.error", {}, explain(error)));
  }
}

async function sheetView({ url, boxes }, source) {
  const image = element("img", { src: url, alt: source.label });
  const marks = boxes.map((box) => {
    const [left, top, width, height] = box.map((share) => `${share * 100}%`);
    const mark = element("mark");
    Object.assign(mark.style, { left, top, width, height });
    return mark;
  });
  await image.decode();
  const sheet = element("button.sheet", { title: "Zoom" }, image, ...marks);
  sheet.onclick = () => {
    sheet.classList.toggle("zoomed");
    marks[0]?.scrollIntoView({ block: "center", inline: "start" });
  };
  return sheet;
}

function openFiles() {
  const filter = element("input", { type: "search", placeholder: "Filter by name", ariaLabel: "Filter by name" });
  const list = element("ul.files");
  filter.oninput = async () => {
    const name = filter.value;
    const listing = await refreshFiles(name);
    if (!listing || name !== filter.value) return;
    const more = listing.more ? [element("li.quiet", {}, `${count(listing.more, "more file")}: filter to find them.`)] : [];
    list.replaceChildren(...listing.files.map(fileView), ...more);
  };
  openPanel("Files", byId("show-files")).replaceChildren(filter, list);
  filter.oninput();
}

function fileView({ path, chunks, reason }) {
  const size = element("span.quiet", {}, chunks ? count(chunks, "passage") : "skipped");
  return element("li", {}, element("span", {}, path), size, ...(reason ? [element("span.warning", {}, reason)] : []));
}

async function refreshFiles(name = "") {
  try {
    const listing = await (await request(`page/files?${new URLSearchParams({ name })}`)).json();
    byId("folder").textContent = listing.folder;
    document.title = `${listing.folder} · askdir`;
    byId("show-files").textContent = count(listing.indexed, "file") + (listing.skipped ? `, ${listing.skipped} skipped` : "");
    const healthy = (await fetch("health")).ok;
    report(healthy ? null : new Error("The folder cannot be synced, so answers may be out of date."));
    return listing;
  } catch (error) {
    report(error);
  }
}

function report(error) {
  Object.assign(byId("trouble"), { hidden: !error, textContent: error && explain(error) });
}

// Controls

function start() {
  // A fragment is never sent to a server. It also leaves the address bar, where it could be copied by mistake.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) sessionStorage.token = token;
  history.replaceState(null, "", location.pathname);
  refreshFiles();
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  const question = field.value.trim();
  if (!question || running) return;
  field.value = "";
  ask(question);
};
field.onkeydown = (event) => {
  // While Chinese, Japanese or Korean is typed, Enter confirms a character.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && !event.isComposing) panel.open ? panel.close() : running?.abort();
};
panel.onclose = () => {
  opener.ariaCurrent = null;
  (opener.isConnected ? opener : field).focus();
};
byId("restart").onclick = () => {
  running?.abort();
  conversation = null;
  thread.replaceChildren();
  panel.close();
  field.focus();
};
byId("stop").onclick = () => running?.abort();
byId("close").onclick = narrow.onchange = () => panel.close();
byId("show-files").onclick = openFiles;
addEventListener("hashchange", start);
start();
