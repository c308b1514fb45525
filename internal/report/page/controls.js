// Keys, links, buttons and the URL.

const verdictSeq = eventAt(findings[0]?.event)?.n ?? Math.min(events.length, findings.length ? Infinity : 1);

// Browsers refuse to change the URL many times a second, so a held key changes it when it is let go.
let keyIsHeld = false;

// address holds the selection and the filters, as in "#41?object=pod/web".
function address(seq) {
  const filters = {object: objectInput.value, actor: actorInput.value, traffic: trafficInput.checked ? "on" : ""};
  const search = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value))).replaceAll("%2F", "/");
  return `#${seq}${search && "?"}${search}`;
}

function remember() {
  if (!keyIsHeld) history.replaceState(null, "", address(selected));
}

function openAddress() {
  const [seq, search] = location.hash.slice(1).split("?"), filters = new URLSearchParams(search);
  objectInput.value = filters.get("object") ?? "";
  actorInput.value = laneOf.has(filters.get("actor")) ? filters.get("actor") : "";
  trafficInput.checked = filters.has("traffic");
  filter();
  select(eventAt(Number(seq))?.n ?? verdictSeq);
}

function choose(seq) {
  select(seq);
  remember();
}

// follow goes to an event in a way that the browser's Back button undoes.
function follow(seq) {
  if (!seq) return;
  history.pushState(null, "", address(seq));
  select(seq);
  scroller.focus();
}

function move(by) {
  let index = Math.min(Math.max(indexOf(selected) + by, 0), rows.length - 1);
  if (rows[index]?.idle) index += Math.sign(by);
  choose(rows[index]?.n);
}

// jump selects the next event that passes a test, going round at the end.
function jump(test, backwards) {
  const hits = events.filter(test);
  choose((backwards ? hits.findLast(event => event.n < selected) ?? hits.at(-1) : hits.find(event => event.n > selected) ?? hits[0])?.n);
}

function causeOf(event) {
  if (event.type === "reconcile") return event.reconcile.causes?.find(cause => cause.event)?.event;
  return event.delivery?.cause ?? event.pass;
}

function refilter() {
  filter();
  select(selected);
  remember();
}

// While the findings or the detail have the focus, these keys are left to scroll them.
const scrollKeys = {
  ArrowDown: () => move(1), ArrowUp: () => move(-1), Home: () => move(-Infinity), End: () => move(Infinity),
  PageDown: () => move(Math.floor(viewHeight() / ROW_HEIGHT)), PageUp: () => move(-Math.floor(viewHeight() / ROW_HEIGHT)),
};
const keys = {
  j: () => move(1), k: () => move(-1),
  e: () => jump(isEvidence), E: () => jump(isEvidence, true), f: () => jump(isFault), F: () => jump(isFault, true),
  w: () => selected && follow(causeOf(eventAt(selected))), v: () => choose(verdictSeq),
  "/": () => objectInput.select(), Escape: () => scroller.focus(),
};

function actionOf({key, target}) {
  if (target === objectInput && key === "Escape") {
    return () => {
      objectInput.value = "";
      refilter();
      scroller.focus();
    };
  }
  if (target === objectInput || target === actorInput) return (key === "Enter" || key === "Escape") && (() => scroller.focus());
  return own(keys, key) ?? (!target.closest?.("aside") && own(scrollKeys, key));
}

document.addEventListener("keydown", key => {
  const action = !key.ctrlKey && !key.metaKey && !key.altKey && actionOf(key);
  keyIsHeld = key.repeat;
  if (!action) return;
  key.preventDefault();
  action();
});

document.addEventListener("keyup", () => {
  if (!keyIsHeld) return;
  keyIsHeld = false;
  remember();
});

document.addEventListener("click", click => {
  const link = click.target.closest("a");
  if (!link || click.ctrlKey || click.metaKey) return;
  click.preventDefault();
  follow(Number(link.hash.slice(1)));
});

// copy falls back on the selection, since a page served over plain HTTP has no navigator.clipboard.
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(text);
    return document.execCommand("copy");
  }
}

for (const button of document.querySelectorAll(".copyable button")) {
  button.onclick = async () => button.textContent = await copy(button.previousElementSibling) ? "Copied" : "Press Ctrl+C";
  button.onblur = () => button.textContent = "Copy";
}

document.querySelectorAll(".evidence").forEach((box, i) => box.append(
  ...(findings[i].code ?? []).map(line => element("p", "pointer", placeInCode(line), line.text && `: ${line.text}`)),
  ...(findings[i].events ?? []).map(row => eventLink(row.n, row.outcome))));
document.getElementById("objects").append(
  ...objects.filter(ref => !chatter.includes(ref.resource)).slice(0, 2000).map(fullName).sort().map(name => new Option(name)));

for (const input of [objectInput, actorInput, trafficInput]) input.addEventListener("input", refilter);
addEventListener("popstate", openAddress);

openAddress();
scroller.focus();
