// The browser's side of the explorer. It decides nothing: it sends the reader's edits of the address, one
// request at a time, and shows what the server derives from the view.

const SILENCE = 3000; // ms without a word from the server, after which it is asked whether it lives

export function render({ model, el }) {
  // Without this, a phone lays out the page of a desktop, and shrinks it.
  document.head.append(Object.assign(document.createElement("meta"), { name: "viewport", content: "width=device-width, initial-scale=1" }));
  el.innerHTML = model.skeleton;
  const find = selector => el.querySelector(selector);
  for (const name of ["plot", "cell"]) find(`[data-child=${name}]`).append(model.get_child(name));

  const waiting = [];
  let turn = 0, busy = false, lastCause = "";
  const keepClickInSight = watchClicks(find("[data-child=plot]"), find(".card"));
  const refreshTip = watchPointer(el);

  function ask(request) {
    if (request.name && request.name === waiting.at(-1)?.name) waiting.pop(); // a slider's passing values
    waiting.push(request);
    if (!busy) next();
  }

  function next() {
    busy = waiting.length > 0;
    el.setAttribute("aria-busy", busy);
    if (busy) model.send_msg({ ...waiting.shift(), turn: ++turn });
  }

  function show() {
    const { parts, address, cause, answered } = model.shown;
    remember(address, cause);
    if (answered === turn) next();
    for (const [name, html] of Object.entries(parts)) {
      const isControls = ["questions", "tabs", "subject", "layout"].includes(name);
      if (!(busy && isControls)) patch(find(`[data-part=${name}]`), html); // or a newer choice would jump back
    }
    find(".card").hidden = !parts.cell;
    keepClickInSight();
    refreshTip();
  }

  function remember(address, cause) {
    if (address && address !== location.search && !waiting.some(request => "address" in request)) {
      const slides = cause === lastCause && find(`[type=range][name="${CSS.escape(cause)}"]`);
      history[!cause || cause === "zoom" || slides ? "replaceState" : "pushState"](null, "", address);
      lastCause = cause || lastCause;
    }
  }

  const askFor = control => ask({ name: control.name, values: read(el, control) });
  el.addEventListener("input", ({ target }) => target.name && target.type !== "number" && askFor(target));
  el.addEventListener("change", ({ target }) => target.type === "number" && askFor(target)); // once it is typed
  el.addEventListener("click", ({ target }) => {
    if (target.matches("button[name]")) ask({ name: target.name, values: [target.value] });
  });
  addEventListener("popstate", () => {
    lastCause = "";
    ask({ address: location.search });
  });

  const heard = watchServer(() => busy && !window.isConnectionLost, isLost => {
    find(".lost").hidden = !isLost;
    find(".page").inert = isLost;
  });
  model.on("msg:custom", message => {
    heard();
    if (message.file) save(message.file, message.content);
  });
  model.on("shown", show);
  show();
  model.send_msg({ touch: matchMedia("(pointer: coarse)").matches });
}

function read(el, control) {
  if (control.name === "with") return [...el.querySelectorAll("[name=with]:checked")].map(box => box.value);
  if (control.type === "checkbox") return [control.checked ? "1" : "0"];
  if (control.type !== "range") return [control.value];
  const [value, text] = JSON.parse(control.dataset.options)[control.value];
  control.parentNode.querySelector("b").textContent = text;
  return [value];
}

// Nodes are changed in place, so that the focus, an open menu and a dragged slider all stay.
function patch(element, html) {
  const wanted = document.createElement("template");
  wanted.innerHTML = html;
  patchChildren(element, wanted.content);
}

function patchChildren(parent, wanted) {
  const olds = [...parent.childNodes], news = [...wanted.childNodes];
  news.forEach((node, i) => {
    const old = olds[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName || old.dataset?.key !== node.dataset?.key) old.replaceWith(node);
    else if (old.nodeType !== Node.ELEMENT_NODE) old.data === node.data || (old.data = node.data);
    else patchElement(old, node);
  });
  olds.slice(news.length).forEach(old => old.remove());
}

function patchElement(old, node) {
  const { value, checked } = node;
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    if (old.getAttribute(name) === node.getAttribute(name)) continue;
    if (node.hasAttribute(name)) old.setAttribute(name, node.getAttribute(name));
    else if (name !== "open") old.removeAttribute(name);
  }
  patchChildren(old, node);
  if (old.type === "checkbox") old.checked = checked;
  else if (old.matches("[type=number]:focus")) return;
  else if (old.matches("select, input") && old.value !== value) old.value = value;
}

// The card rests on the window's lower edge, where it could cover the cell that was clicked.
function watchClicks(plot, card) {
  let clicked = null;
  const keepInSight = () => {
    if (clicked === null || card.hidden) return;
    const covered = clicked - scrollY + 40 - card.getBoundingClientRect().top;
    if (covered > 0) scrollBy(0, covered);
  };
  addEventListener("pointerdown", event => (clicked = event.composedPath().includes(plot) ? event.pageY : null), true);
  for (const type of ["wheel", "keydown", "touchmove"]) addEventListener(type, () => (clicked = null), true);
  new ResizeObserver(keepInSight).observe(card);
  return keepInSight;
}

// Bokeh looks at the data under the pointer only when that moves.
function watchPointer(el) {
  let last = null;
  el.addEventListener("pointermove", event => event.isTrusted && (last = [event.composedPath()[0], event]), true);
  el.addEventListener("pointerleave", () => (last = null));
  return () => requestAnimationFrame(() => {
    if (last && !last[1].buttons) last[0].dispatchEvent(new PointerEvent("pointermove", last[1]));
  });
}

// The server speaks every second, unless it is working on a request. One that answers but stays silent has lost this
// page, and the address restores it.
function watchServer(isWorking, onLost) {
  let heardAt = Date.now(), answers = 0;
  async function check() {
    const before = heardAt;
    if (Date.now() - before > SILENCE) {
      const asked = fetch("liveness", { cache: "no-store", signal: AbortSignal.timeout(SILENCE) });
      const lives = await asked.then(reply => reply.ok, () => false);
      if (heardAt === before && !lives) onLost(true);
      if (heardAt === before && lives && !isWorking() && ++answers === 3) location.reload();
    }
    setTimeout(check, 1000);
  }
  check();
  return () => {
    [heardAt, answers] = [Date.now(), 0];
    onLost(false);
  };
}

function save(name, base64) {
  const bytes = Uint8Array.from(atob(base64), letter => letter.charCodeAt(0));
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(new Blob([bytes])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
