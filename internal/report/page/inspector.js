// The panel that explains one event.

const MAX_LISTED = 25;

// listed renders the first items of a list that may be very long.
function listed(items, render) {
  const more = items.length - MAX_LISTED;
  return [items.slice(0, MAX_LISTED).map(render), more > 0 && element("p", "note", `… and ${more} more; filter by object to narrow this`)];
}

function anchor(seq, className, ...children) {
  const link = element("a", className, ...children);
  link.href = `#${seq}`;
  return link;
}

function eventLink(seq, outcome) {
  const event = eventAt(seq);
  return anchor(seq, event.failed ? "link failed" : "link", element("span", "seq", `#${seq}`),
    event.actor && event.type !== "step" && `${event.actor}: `, event.action, element("span", "outcome", outcome ?? event.outcome));
}

function section(title, ...children) {
  return children.flat(3).some(Boolean) && [element("h3", "", title), ...children.flat(3)];
}

function diffTable(before, after, beforeTitle, afterTitle) {
  const fields = differences(before, after);
  if (fields.length === 0) return element("p", "note", "No field differs.");
  const cell = (className, value) => element("td", value === undefined ? "" : className, value === undefined ? "" : JSON.stringify(value, null, 1));
  return element("table", "",
    element("tr", "", ["field", beforeTitle, afterTitle].map(title => element("th", "", title))),
    fields.slice(0, 200).map(([path, old, now]) => element("tr", "", element("td", "", path), cell("old", old), cell("new", now))),
    fields.length > 200 && element("tr", "", element("td", "note", `… and ${fields.length - 200} more`)));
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

// readsUpTo returns the last read of each object by this event or, before it, by its reconcile.
function readsUpTo(event) {
  const pass = passes.get(event.pass) ?? [event];
  const until = event.type === "reconcile" ? Infinity : event.n;
  const reads = new Map();
  for (const reader of pass) {
    if (reader.n > until) break;
    const verb = reader.call?.verb;
    if (verb === "get" && reader.call.code === 404) reads.set(objectKey(reader.call.ref), {seen: reader.call.ref, reader, missing: true});
    if (verb === "get" || verb === "list" || reader.type === "deliver" || reader !== event && reader.call && reads.has(objectKey(reader.call.ref))) {
      for (const seen of reader.seen ?? []) reads.set(objectKey(seen), {seen, reader});
    }
  }
  return [...reads.values()].map(read => {
    const stored = storedBefore(read.seen, Math.max(event.n, read.reader.n + (read.reader === event ? 0 : 1)));
    const had = read.missing ? undefined : changeSeen(read.seen, read.reader.n);
    return {...read, stored, had, stale: read.missing ? Boolean(stored && !stored.deleted) : had !== stored};
  });
}

function readView({seen, reader, had, stored, stale}) {
  const source = anchor(reader.n, "", `#${reader.n}${reader.type === "read" ? " (cached)" : ""}`);
  if (!stale) return element("p", "", fullName(seen), element("span", "note", had ? " as stored, read at " : " absent, as stored, read at "), source);
  const line = element("p", "", fullName(seen), " ", element("b", "stale", "stale"), element("span", "note", " read at "), source);
  if (!stored) return line;
  line.append(element("span", "note", `; ${stored.deleted ? "deleted" : had ? "changed" : "stored"} at `), anchor(stored.seq, "", `#${stored.seq}`));
  return [line, had && !stored.deleted && diffTable(objectAfter(had), objectAfter(stored), "it had read", "was stored")];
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

// inspect shows an event. wanted narrows long lists of objects to those of the filter.
function inspect(event, wanted) {
  const narrowed = (items, refOf) => items.length > MAX_LISTED ? items.filter(item => wanted(refOf(item))) : items;
  const reads = narrowed(readsUpTo(event), read => read.seen).sort((a, b) => b.stale - a.stale);
  const pass = (passes.get(event.pass) ?? []).filter(other => other.type !== "read" && other.type !== "deliver");
  const nearby = Math.max(0, lastWhere(pass, other => other.n <= event.n) - MAX_LISTED + 5);
  const subject = event.call?.ref ?? event.reconcile?.object;
  const stored = subject && !event.changes && storedBefore(subject, event.n);
  const panel = document.getElementById("inspector");
  panel.replaceChildren(element("div", "",
    element("h2", "", `#${event.n} ${event.action}`),
    element("p", "note", [event.actor, event.reconciler, subject?.namespace && `namespace ${subject.namespace}`, `at ${clock(event.at)}`].filter(Boolean).join(" · ")),
    event.outcome && element("p", event.failed ? "stale" : "", event.outcome),
    event.call?.fault && event.call.message && element("p", "note", event.call.message),
    section("Changes", listed(narrowed(event.changes ?? [], change => change.ref), changeView)),
    section("Request", event.call?.patch && element("details", "", element("summary", "", `${event.call.patchType} patch`), element("pre", "", event.call.patch))),
    section("Error chain", listed(event.result?.errors ?? [], link => element("pre", "", element("span", "note", `${link.type} `), link.message))),
    section("Stack", event.stack && element("pre", "", event.stack.join("\n"))),
    section("Delivers the change", event.delivery?.cause && eventLink(event.delivery.cause)),
    section("Why it woke", wakeView(event)),
    section("What it had read, beside what was stored", listed(reads, readView)),
    section("This reconcile", pass.slice(nearby, nearby + MAX_LISTED).map(other => eventLink(other.n))),
    section("Stored now", stored && !stored.deleted && wholeObject(`${fullName(subject)}, as of #${stored.seq}`, stored)),
  ));
  panel.scrollTop = 0;
}
