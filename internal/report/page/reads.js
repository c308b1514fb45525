// What a controller had read, beside what was stored.

// changeSeen returns the change that made the version that a read returned.
function changeSeen(seen, seq) {
  const history = versions.get(objectKey(seen)) ?? [];
  let i = lastWhere(history, change => change.seq <= seq);
  while (i >= 0 && (history[i].version !== seen.rv || history[i].deleted && history[i - 1]?.version === seen.rv)) i--;
  return history[i];
}

// readsBy lists what one event read. had is the version that it got, if any, and stored the one in the
// store at that moment. A read is stale if they differ, whatever happens later.
function readsBy(reader) {
  const call = reader.call, read = (seen, had) => {
    const stored = storedBefore(seen, reader.n);
    return {seen, reader, had, stored, stale: Boolean(stored) && (had ? had !== stored : !stored.deleted)};
  };
  if (reader.type === "deliver") {
    return (reader.seen ?? []).map(seen => read(seen, reader.delivery.type === "DELETED" ? undefined : changeSeen(seen, reader.n)));
  }
  if (call?.verb !== "get" && call?.verb !== "list" || call.service || call.fault) return [];
  const absent = call.code === 404 && call.ref.name && !call.subresource ? [call.ref] : data.missed?.[reader.n] ?? [];
  return [...(reader.seen ?? []).map(seen => read(seen, changeSeen(seen, reader.n))), ...absent.map(ref => read(ref))];
}

// othersChanges finds the first changes that others made to an object after a read and before an event.
function othersChanges({seen, reader}, until) {
  const history = versions.get(objectKey(seen)) ?? [];
  const inTime = i => history[i]?.seq < until, isOwn = i => reader.pass && eventAt(history[i].seq).pass === reader.pass;
  let first = lastWhere(history, change => change.seq <= reader.n) + 1;
  while (inTime(first) && isOwn(first)) first++;
  let end = first;
  while (inTime(end) && !isOwn(end)) end++;
  return end > first && {before: history[first - 1], last: history[end - 1]};
}

// readsUpTo returns, for this event and what its reconcile did before it, each stale read and the last
// read of each other object. The start of a reconcile stands for all of it.
function readsUpTo(event) {
  const pass = passes.get(event.pass) ?? [event];
  const until = event.type === "reconcile" ? pass.at(-1).n : event.n;
  const stale = new Map(), last = new Map();
  for (const reader of pass) {
    if (reader.n > until) break;
    for (const read of readsBy(reader)) {
      last.set(objectKey(read.seen), read);
      // A watch is always a little behind, so only its last word on an object counts.
      const key = `${objectKey(read.seen)} ${read.had?.seq} ${read.stored?.seq}`;
      if (read.stale && reader.type !== "deliver" && !stale.has(key)) stale.set(key, read);
    }
  }
  const staleObjects = new Set([...stale.values()].map(read => objectKey(read.seen)));
  const others = [...last.values()].filter(read => !read.stale || !staleObjects.has(objectKey(read.seen)));
  return [...stale.values(), ...others.map(read => ({...read, since: othersChanges(read, until)}))];
}
