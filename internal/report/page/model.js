"use strict";
// The run as data: its events, and each object's versions.

const data = JSON.parse(document.getElementById("data").textContent);
const events = data.events;
const findings = data.findings ?? [];
const eventAt = seq => events[seq - 1];

// Events of both API groups are stored as core Events.
const storedAs = resource => resource === "events.events.k8s.io" ? "events" : resource;
const objectKey = ref => `${storedAs(ref.resource)}/${ref.namespace ?? ""}/${ref.name ?? ""}`;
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

// objectsOf lists the objects that an event is about.
function objectsOf(event) {
  const changed = (event.changes ?? []).map(change => change.ref), missed = data.missed?.[event.n] ?? [];
  return [event.call?.ref, event.reconcile?.object, ...event.seen ?? [], ...changed, ...missed].filter(ref => ref?.resource);
}

const chatter = ["events", "events.events.k8s.io", "leases.coordination.k8s.io"];

function isTraffic(event) {
  if (event.type === "deliver") return true;
  if (event.type === "read") return !(event.stale ??= readsBy(event).some(read => read.stale));
  return event.type === "call" && !event.failed &&
    (event.call.verb === "watch" || event.call.verb === "list" && !event.pass || chatter.includes(event.call.ref.resource));
}

const isFault = event => event.type === "fault" || Boolean(event.call?.fault);
const cited = new Set(findings.flatMap(finding => [...finding.evidence ?? [], ...(finding.events ?? []).map(row => row.n)]));
const found = new Set(findings.map(finding => finding.event));
const isEvidence = event => cited.has(event.n) || found.has(event.n);

function clock(nanoseconds, digits = 3) {
  const seconds = Math.floor(nanoseconds / 1e6) / 1e3, hours = Math.floor(seconds / 3600), minutes = Math.floor(seconds / 60) % 60;
  return `${hours ? hours + "h" : ""}${hours || minutes ? minutes + "m" : ""}${(Math.floor(seconds % 60 * 10 ** digits + 1e-6) / 10 ** digits).toFixed(digits)}s`;
}

// element builds DOM from text and nodes. Nothing on this page is ever parsed as HTML.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
