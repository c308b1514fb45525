// The object filter. It takes what kubectl takes: "po/web", "deploy web -n shop", "widgets.example.com".

const objects = [...versions.values()].map(history => history[0].ref);
const actors = new Set(events.map(event => event.actor));

// resourcesNamed gives, for each way to name a kind, the resources that it may mean.
const resourcesNamed = new Map();
for (const [resource, names] of Object.entries(data.names)) {
  const [plural, ...group] = resource.split(".");
  for (const name of new Set([plural, ...names])) {
    append(resourcesNamed, name, resource);
    if (group.length) append(resourcesNamed, [name, ...group].join("."), resource);
  }
}

// query is null while the box is empty. A kind that is not known is matched as text.
let query = null;

function want(text) {
  const [, target, namespace] = text.trim().toLowerCase().match(/^(.*?)(?:\s+(?:in\s+|-n[\s=]*|--namespace[\s=]+)(\S+))?$/s);
  const [kind, name = ""] = target.split(/\s*\/\s*|\s+/), resources = resourcesNamed.get(kind);
  query = target ? {text: target, namespace, resources, name} : null;
  if (!query) return;
  // A whole name means that object alone, though it is also the start of longer ones.
  query.exact = objects.some(ref => resources?.includes(ref.resource) && ref.name.toLowerCase() === name);
  query.objects = objects.filter(wanted);
}

function wanted(ref) {
  if (!query) return true;
  const name = ref.name?.toLowerCase() ?? "";
  if (query.namespace && ref.namespace !== undefined && ref.namespace !== query.namespace) return false;
  if (!query.resources) return `${objectName(ref)} ${ref.resource}/${name} ${ref.namespace ?? ""}`.toLowerCase().includes(query.text);
  if (!query.resources.includes(ref.resource)) return name === query.text;
  return query.exact ? name === query.name : name.includes(query.name);
}

// namesWanted reports whether a word such as "cm/web", "*/web", "pod/web-*" or "pods" covers a wanted object.
function namesWanted(word) {
  const [kind, name] = word.split("/"), resources = resourcesNamed.get(kind) ?? [];
  if (name === undefined && actors.has(word)) return false;
  const covers = other => name === undefined || (name.endsWith("*") ? other.startsWith(name.slice(0, -1)) : other === name);
  return name !== undefined && !query.namespace && resources.some(resource => wanted({resource, name})) ||
    query.objects.some(ref => (kind === "*" || resources.includes(ref.resource)) && covers(ref.name.toLowerCase()));
}

// concernsWanted reports whether an event touches a wanted object. Faults, and steps that
// write nothing, have only their text to go by.
function concernsWanted(event) {
  if (!query || objectsOf(event).some(wanted)) return true;
  const text = event.type === "fault" ? event.outcome : event.type === "step" && !event.call && !event.changes ? event.action : "";
  return text.toLowerCase().replace(/kubelet of (?!node\/)/, "node/").split(/[\s,'"()]+/).some(word => word && namesWanted(word));
}
