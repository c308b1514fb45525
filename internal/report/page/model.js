"use strict";
// The run as data: its events, each object's versions, and the differences between them.

const data = JSON.parse(document.getElementById("data").textContent);
const events = data.events;
const findings = data.findings ?? [];
const eventAt = seq => events[seq - 1];

const objectKey = ref => `${ref.resource}/${ref.namespace ?? ""}/${ref.name ?? ""}`;
const objectName = ref => ref.name ? `${ref.kind?.toLowerCase() ?? ref.resource}/${ref.name}` : ref.resource;
const fullName = ref => objectName(ref) + (ref.namespace ? ` in ${ref.namespace}` : "");

// versions has each object's changes in order, and passes the events of each reconcile.
const versions = new Map();
const passes = new Map();

function append(map, key, item) {
  if (!map.has(key)) map.set(key, []);
  return map.get(key).push(item) - 1;
}

events.forEach((event, i) => {
  [event.action, event.outcome, event.failed] = data.words[i];
  for (const change of event.changes ?? []) {
    change.seq = event.n;
    change.index = append(versions, objectKey(change.ref), change);
    const previous = versions.get(objectKey(change.ref))[change.index - 1];
    change.version = (change.object ?? change.patch).metadata?.resourceVersion ?? previous?.version;
  }
  if (event.type === "reconcile") event.pass = event.n;
  if (event.pass) append(passes, event.pass, event);
});

const isMapping = value => typeof value === "object" && value !== null && !Array.isArray(value);

function patched(before, patch) {
  const after = Object.assign(Object.create(null), isMapping(before) ? before : {});
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete after[key];
    else after[key] = isMapping(value) ? patched(after[key], value) : value;
  }
  return after;
}

// objectAfter applies the patches since the last whole object, and keeps the result for the next time.
function objectAfter(change) {
  const history = versions.get(objectKey(change.ref));
  let from = change.index;
  while (!history[from].object) from--;
  return change.object = history.slice(from + 1, change.index + 1).reduce((object, next) => patched(object, next.patch), history[from].object);
}

// lastWhere returns the index of the last item that passes a test which holds for a prefix, or -1.
function lastWhere(items, test) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// storedBefore returns the last change to an object before an event.
function storedBefore(ref, seq) {
  const history = versions.get(objectKey(ref)) ?? [];
  return history[lastWhere(history, change => change.seq < seq)];
}

// changeSeen returns the change that made the version that a read returned.
function changeSeen(seen, seq) {
  const history = versions.get(objectKey(seen)) ?? [];
  let i = lastWhere(history, change => change.seq <= seq);
  while (i >= 0 && (history[i].version !== seen.rv || history[i].deleted && history[i - 1]?.version === seen.rv)) i--;
  return history[i];
}

// differences lists [path, before, after] for each field that differs.
function differences(before, after, path = "", found = []) {
  const own = (object, key) => object && Object.hasOwn(object, key) ? object[key] : undefined;
  if ((isMapping(before) || before === undefined) && (isMapping(after) || after === undefined)) {
    for (const key of [...new Set([...Object.keys(before ?? {}), ...Object.keys(after ?? {})])].sort()) {
      differences(own(before, key), own(after, key), path ? `${path}.${key}` : key, found);
    }
  } else if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    before.forEach((item, i) => differences(item, after[i], `${path}[${i}]`, found));
  } else if (JSON.stringify(before) !== JSON.stringify(after) && path !== "metadata.resourceVersion") {
    found.push([path, before, after]);
  }
  return found;
}

// objectsOf lists the objects that an event is about.
function objectsOf(event) {
  return [event.call?.ref, event.reconcile?.object, ...event.seen ?? [], ...(event.changes ?? []).map(change => change.ref)].filter(ref => ref?.resource);
}

const chatter = ["events", "events.events.k8s.io", "leases.coordination.k8s.io"];

function isTraffic(event) {
  if (event.type === "deliver" || event.type === "read") return true;
  return event.type === "call" && !event.failed &&
    (event.call.verb === "watch" || event.call.verb === "list" && !event.pass || chatter.includes(event.call.ref.resource));
}

function clock(nanoseconds, digits = 3) {
  const seconds = Math.floor(nanoseconds / 1e6) / 1e3, hours = Math.floor(seconds / 3600), minutes = Math.floor(seconds / 60) % 60;
  return `${hours ? hours + "h" : ""}${hours || minutes ? minutes + "m" : ""}${(Math.floor(seconds % 60 * 10 ** digits + 1e-6) / 10 ** digits).toFixed(digits)}s`;
}

// element builds DOM from text and nodes. Nothing on this page is ever parsed as HTML.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(3).filter(Boolean));
  return node;
}
