// The differences between two versions of an object.

// The fields that name a list's items in Kubernetes' own kinds, the likeliest first.
const ITEM_KEYS = ["type", "name", "key", "containerPort", "port", "mountPath", "topologyKey", "nodeName", "uid", "ip"];
const MAX_ALIGNED = 1e6; // pairs of items; past this, lists with no key are compared by position

const own = (object, key) => object && Object.hasOwn(object, key) ? object[key] : undefined;

// differences lists [path, before, after] for each field, and each item of a list, that differs.
function differences(before, after, path = "", found = []) {
  const both = test => [before, after].every(value => value === undefined || test(value)), already = found.length;
  if (both(isMapping)) {
    for (const key of [...new Set([...Object.keys(before ?? {}), ...Object.keys(after ?? {})])].sort()) {
      differences(own(before, key), own(after, key), path ? `${path}.${key}` : key, found);
    }
  } else if (both(Array.isArray)) {
    listDifferences(before ?? [], after ?? [], path, found);
  } else if (JSON.stringify(before) !== JSON.stringify(after) && path !== "metadata.resourceVersion") {
    found.push([path, before, after]);
  }
  // An empty value has no parts to differ in, yet `emptyDir: {}` means something.
  if (found.length === already && (before === undefined) !== (after === undefined)) found.push([path, before, after]);
  return found;
}

function listDifferences(before, after, path, found) {
  const names = (list, key) => list.map(item => isMapping(item) ? own(item, key) : undefined);
  const areNames = values => values.every(value => ["string", "number"].includes(typeof value)) && new Set(values).size === values.length;
  const key = ITEM_KEYS.find(key => areNames(names(before, key)) && areNames(names(after, key)));
  const compare = (label, old, now) => old === undefined || now === undefined
    ? found.push([`${path}[${label}]`, old, now]) : differences(old, now, `${path}[${label}]`, found);
  if (!key) return aligned(before, after).forEach(([i, j]) => compare(j ?? i, before[i], after[j]));

  const [old, now] = [before, after].map(list => new Map(list.map(item => [item[key], item])));
  for (const name of new Set([...old.keys(), ...now.keys()])) compare(`${key}=${name}`, old.get(name), now.get(name));
  const oldOrder = [...old.keys()].filter(name => now.has(name)), newOrder = [...now.keys()].filter(name => old.has(name));
  if (oldOrder.some((name, i) => name !== newOrder[i])) found.push([`${path} (order)`, oldOrder, newOrder]);
}

// aligned pairs the indexes of the items that are not in the lists' longest common subsequence.
// An item that was added or removed is paired with undefined.
function aligned(before, after) {
  const [a, b] = [before, after].map(list => list.map(item => JSON.stringify(item)));
  if (a.length * b.length > MAX_ALIGNED) return (a.length > b.length ? a : b).map((_, i) => [i, i]);
  const common = Array.from({length: a.length + 1}, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const pairs = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) i++, j++;
    else if (i < a.length && j < b.length && common[i + 1][j + 1] === common[i][j]) pairs.push([i++, j++]);
    else if (i < a.length && common[i + 1][j] === common[i][j]) pairs.push([i++, undefined]);
    else pairs.push([undefined, j++]);
  }
  return pairs;
}
