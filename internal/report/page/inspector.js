// The panel that explains one event.

const MAX_LISTED = 25, MORE_LISTED = 500;

// listed renders part of a list that may be very long, with buttons for what comes before and after.
function listed(items, render, from = 0) {
  const part = (start, end) => items.slice(start, end).map((item, i) => render(item, start + i));
  const rest = (start, end, earlier) => {
    if (start >= end) return null;
    const count = Math.min(end - start, MORE_LISTED), of = count < end - start ? ` of ${(end - start).toLocaleString("en")}` : "";
    const button = element("button", "more", `Show ${count}${of} ${earlier ? "earlier" : "more"}`);
    button.onclick = () => {
      button.replaceWith(...element("div", "", earlier ? [rest(start, end - count, true), part(end - count, end)]
        : [part(start, start + count), rest(start + count, end, false)]).childNodes);
      panel.focus({preventScroll: true});
    };
    return button;
  };
  return [rest(0, from, true), part(from, from + MAX_LISTED), rest(from + MAX_LISTED, items.length, false)];
}

const panel = document.getElementById("inspector");

// sourceOf gives the controller's file and line that made a call, without the folders.
function sourceOf(event) {
  const source = event.call?.source;
  return source && Object.assign(element("span", "source", source.slice(source.lastIndexOf("/") + 1)), {title: source});
}

const placeInCode = ({source, calledFrom}) =>
  [element("code", "", source), calledFrom && [element("span", "note", ", called from "), element("code", "", calledFrom)]];

function anchor(seq, className, ...children) {
  const link = element("a", className, ...children);
  link.href = `#${seq}`;
  return link;
}

function eventLink(seq, outcome) {
  const event = eventAt(seq);
  return anchor(seq, event.failed ? "link failed" : "link", element("span", "seq", `#${seq}`),
    event.actor && event.type !== "step" && `${event.actor}: `, event.action, element("span", "outcome", outcome ?? event.outcome), sourceOf(event));
}

function section(title, ...children) {
  return children.flat(Infinity).some(Boolean) && [element("h3", "", title), children];
}

const breakable = path => path.split(/(?=[.[])/).map(part => [element("wbr"), part]);

function diffTable(before, after, beforeTitle, afterTitle) {
  const fields = differences(before, after);
  if (fields.length === 0) return element("p", "note", "No field differs.");
  const cell = (className, value) => value === undefined ? element("td")
    : element("td", className, JSON.stringify(value, null, 1).replace(/\n\s*/g, " "));
  return element("table", "",
    element("tr", "", ["field", beforeTitle, afterTitle].map(title => element("th", "", title))),
    listed(fields, ([path, old, now]) => element("tr", "", element("td", "", breakable(path)), cell("old", old), cell("new", now))));
}

// wholeObject is filled in when it is opened, since most never are.
function wholeObject(title, change) {
  const details = element("details", "", element("summary", "", title));
  details.addEventListener("toggle", () => details.append(element("pre", "", JSON.stringify(objectAfter(change), null, 2))), {once: true});
  return details;
}

function changeView(change) {
  const name = fullName(change.ref), previous = versions.get(objectKey(change.ref))[change.index - 1];
  if (change.deleted) return wholeObject(`${name} is gone`, change);
  if (!previous || previous.deleted) return wholeObject(`${name} is created`, change);
  return [wholeObject(name, change), diffTable(objectAfter(previous), objectAfter(change), `before (#${previous.seq})`, "after")];
}

function readView({seen, reader, had, stored, stale, since}) {
  const note = text => element("span", "note", text), link = change => anchor(change.seq, "", `#${change.seq}`);
  const by = change => eventAt(change.seq).pass === reader.pass ? "this reconcile" : eventAt(change.seq).actor;
  const what = (change, before) => `${change.deleted ? "deleted" : before && !before.deleted ? "changed" : "created"} it at `;
  const source = anchor(reader.n, "", `#${reader.n}${reader.type === "read" ? " (cached)" : ""}`);
  const diff = (old, now, title) => old && !old.deleted && !now.deleted && diffTable(objectAfter(old), objectAfter(now), "it had read", title);
  if (stale) {
    return [element("p", "", fullName(seen), " ", element("b", "stale", "stale"), note(had ? " read at " : " missed at "), source,
      note(`; ${by(stored)} had ${what(stored, had)}`), link(stored)), diff(had, stored, "was stored")];
  }
  if (since) {
    return [element("p", "", fullName(seen), " ", element("b", "overtaken", "changed since"), note(" the read at "), source,
      note(`; ${by(since.last)} ${what(since.last, since.before)}`), link(since.last)), diff(since.before, since.last, "it became")];
  }
  return element("p", "", fullName(seen), note(had ? " as stored, read at " : " absent, as stored, read at "), source);
}

const wakeWords = {
  watch: "A watch event for this change:",
  list: "The cache's list, after a start or a relist.",
  backoff: "A retry after backoff, following:",
  timer: "A timer:",
  source: "A resync, or a source of the controller's own.",
  probe: "Forced by a probe of the settled cluster.",
};

function wakeView(event) {
  const causes = eventAt(event.pass)?.reconcile.causes ?? [];
  return listed(causes, (cause, i) => [
    cause.by !== causes[i - 1]?.by && element("p", "note", wakeWords[cause.by] ?? cause.by),
    cause.event && eventLink(cause.event),
  ]);
}

// inspect shows an event. In long lists, the objects of the filter come first.
function inspect(event) {
  const wantedFirst = (items, refOf) => [...items.filter(item => wanted(refOf(item))), ...items.filter(item => !wanted(refOf(item)))];
  const harm = read => read.stale ? 2 : read.since ? 1 : 0;
  const reads = wantedFirst(readsUpTo(event).sort((a, b) => harm(b) - harm(a)), read => read.seen);
  const pass = (passes.get(event.pass) ?? []).filter(other => other.type !== "deliver" && (other.type !== "read" || !isTraffic(other)));
  const nearby = Math.min(lastWhere(pass, other => other.n <= event.n) - MAX_LISTED + 5, pass.length - MAX_LISTED);
  const subject = event.call?.ref ?? event.reconcile?.object;
  const stored = subject && !event.changes && storedBefore(subject, event.n);
  panel.replaceChildren(element("div", "",
    element("h2", "", `#${event.n} ${event.action}`),
    element("p", "note", [event.actor, event.reconciler, subject?.namespace && `namespace ${subject.namespace}`, `at ${clock(event.at)}`].filter(Boolean).join(" · ")),
    event.call?.source && element("p", "", element("span", "note", "Made at "), placeInCode(event.call)),
    event.outcome && element("p", event.failed ? "stale" : "", event.outcome),
    event.call?.fault && event.call.message && element("p", "note", event.call.message),
    section("Changes", listed(wantedFirst(event.changes ?? [], change => change.ref), changeView)),
    section("Request", event.call?.patch && element("details", "", element("summary", "", `${event.call.patchType} patch`), element("pre", "", event.call.patch))),
    section("Error chain", listed(event.result?.errors ?? [], link => element("pre", "", element("span", "note", `${link.type} `), link.message))),
    section("Stack", event.stack && element("pre", "", event.stack.join("\n"))),
    section("Delivers the change", event.delivery?.cause && eventLink(event.delivery.cause)),
    section("Why it woke", wakeView(event)),
    section("What it had read, beside what was stored", listed(reads, readView)),
    section("This reconcile", listed(pass, other => eventLink(other.n), Math.max(0, nearby))),
    section("Stored now", stored && !stored.deleted && wholeObject(`${fullName(subject)}, as of #${stored.seq}`, stored)),
  ));
  panel.scrollTop = 0;
}
