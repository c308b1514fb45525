// The list of events with its lanes. Only the rows in view exist in the DOM.

const ROW_HEIGHT = 26, LANE_WIDTH = 22, LANES_LEFT = 164;
const IDLE = 5e9; // nanoseconds without a shown event that fold into one row
const MAX_EXTENT = 15e6; // pixels; browsers cannot scroll much further

const [scroller, extent, rowsBox, lanesBox, overview, objectInput, actorInput, trafficInput] =
  ["scroller", "extent", "rows", "lanes", "overview", "object", "actor", "traffic"].map(id => document.getElementById(id));

const lanes = (() => {
  const rank = event => event.actor === "scenario" ? 0 : event.standIn ? 2 : 1;
  const ranks = new Map(events.filter(event => event.actor).map(event => [event.actor, rank(event)]));
  let hosted = 0, standIns = 0;
  return [...ranks].sort((a, b) => a[1] - b[1] || a[0].localeCompare(b[0])).map(([name, rank]) => ({
    name, standIn: rank === 2,
    color: rank === 0 ? "var(--text)" : rank === 1 ? `hsl(${218 + 62 * hosted++} 75% calc(var(--tone) + 8%))` : `hsl(${175 + 67 * standIns++} 32% var(--tone))`,
  }));
})();
const laneOf = new Map(lanes.map(lane => [lane.name, lane]));

// Each event notes which lanes have a reconcile open, sharing the set with its neighbours.
{
  const open = new Map();
  let busy = new Set();
  for (const event of events) {
    const step = {reconcile: 1, result: -1}[event.type];
    if (step) {
      open.set(event.actor, Math.max(0, (open.get(event.actor) ?? 0) + step));
      if (open.get(event.actor) > 0 !== busy.has(event.actor)) {
        busy = new Set([...open.keys()].filter(actor => open.get(actor) > 0));
        event.edge = step > 0 ? "begins" : "ends";
      }
    }
    event.busy = busy;
  }
}

// matching holds the events that pass the filters. rows adds the selected event, even if it is
// outside them, and {idle, n} for the time folded before event n.
let matching = [], rows = [];
let selected = 0, outside = 0;

function passesFilters(event) {
  return (!actorInput.value || event.actor === actorInput.value) &&
    (trafficInput.checked || !isTraffic(event) || isEvidence(event)) && concernsWanted(event);
}

function filter() {
  want(objectInput.value);
  matching = events.filter(passesFilters);
  document.getElementById("count").textContent = `${matching.length.toLocaleString("en")} of ${events.length.toLocaleString("en")} events`;
  layOut();
}

function layOut() {
  outside = selected && !passesFilters(eventAt(selected)) ? selected : 0;
  const shown = outside ? matching.toSpliced(lastWhere(matching, event => event.n < outside) + 1, 0, eventAt(outside)) : matching;
  rows = [];
  shown.forEach((event, i) => {
    const gap = i > 0 ? event.at - shown[i - 1].at : 0;
    if (gap >= IDLE) rows.push({idle: gap, n: event.n});
    rows.push(event);
  });
  extent.style.height = `${Math.min(rows.length * ROW_HEIGHT, MAX_EXTENT)}px`;
  drawOverview();
}

const indexOf = seq => lastWhere(rows, row => row.n <= seq);
const viewHeight = () => scroller.clientHeight - lanesBox.offsetHeight;
// stretch is how many pixels of rows one pixel of scrolling stands for. It is 1 below MAX_EXTENT.
const stretch = () => Math.max(1, (rows.length * ROW_HEIGHT - viewHeight()) / (MAX_EXTENT - viewHeight()));

function laneCell(lane, event) {
  const acts = lane.name === event.actor;
  const cell = element("span", ["lane", acts && "acts", acts && event.edge, (event.busy.has(lane.name) || acts && event.edge) && "busy"].filter(Boolean).join(" "));
  cell.style.setProperty("--lane", lane.color);
  return cell;
}

function rowView(event) {
  if (event.idle) return element("div", "row idle", `${clock(event.idle, 0)} later`);
  const marks = {
    selected: event.n === selected, cited: isEvidence(event), fault: isFault(event), failed: event.failed,
    step: event.type === "step", wrote: event.changes, quiet: isTraffic(event), outside: event.n === outside,
  };
  const row = element("div", ["row", ...Object.keys(marks).filter(mark => marks[mark])].join(" "),
    element("span", "seq", `#${event.n}`), element("span", "at", clock(event.at)),
    lanes.map(lane => laneCell(lane, event)), element("span", "actor", event.actor),
    element("span", "words", element("span", "action", event.action), element("span", "outcome", event.outcome)),
    sourceOf(event), found.has(event.n) && element("span", "flag", "found here"),
    marks.outside && element("span", "flag filtered", "filtered out"));
  row.title = [event.action, event.outcome].filter(Boolean).join(": ");
  row.style.setProperty("--lane", laneOf.get(event.actor)?.color ?? "inherit");
  row.id = `event-${event.n}`;
  row.role = "option";
  row.ariaSelected = marks.selected;
  row.onclick = () => choose(event.n);
  return row;
}

function render() {
  const top = scroller.scrollTop * stretch(), first = Math.floor(top / ROW_HEIGHT);
  rowsBox.style.top = `${scroller.scrollTop - top % ROW_HEIGHT}px`;
  rowsBox.replaceChildren(...rows.slice(first, first + Math.ceil(viewHeight() / ROW_HEIGHT) + 2).map(rowView));
}

function drawOverview() {
  const height = overview.height = overview.clientHeight, context = overview.getContext("2d");
  const style = getComputedStyle(overview);
  overview.width = 1;
  for (const [test, color] of [[isFault, "--amber"], [isEvidence, "--verdict"]]) {
    context.fillStyle = style.getPropertyValue(color);
    rows.forEach((row, i) => !row.idle && test(row) && context.fillRect(0, Math.floor(i / rows.length * (height - 3)), 1, 3));
  }
}

// reveal scrolls a row into view: by as little as will do if it is near, and else with its past above it.
function reveal(index) {
  const top = scroller.scrollTop * stretch(), y = index * ROW_HEIGHT, room = viewHeight() - ROW_HEIGHT;
  const near = y > top - 3 * ROW_HEIGHT && y < top + room + 3 * ROW_HEIGHT;
  scroller.scrollTop = (near ? Math.min(Math.max(top, y - room), y) : y - room * 0.75) / stretch();
  render();
}

function select(seq) {
  const event = eventAt(seq);
  if (!event) return;
  selected = seq;
  if (outside || rows[indexOf(seq)] !== event) layOut();
  reveal(indexOf(seq));
  scroller.setAttribute("aria-activedescendant", `event-${seq}`);
  inspect(event);
}

lanes.forEach((lane, i) => {
  actorInput.append(new Option(lane.name, lane.name));
  const button = element("button", lane.standIn ? "stand-in" : "", lane.name);
  button.style.left = `${LANES_LEFT + i * LANE_WIDTH + 10}px`;
  button.style.setProperty("--lane", lane.color);
  button.onclick = () => {
    actorInput.value = actorInput.value === lane.name ? "" : lane.name;
    refilter();
  };
  lanesBox.append(button);
});
lanesBox.style.height = `${Math.max(0, ...[...lanesBox.children].map(button => button.offsetWidth)) * 0.65 + 18}px`;
lanesBox.style.minWidth = extent.style.minWidth = `${LANES_LEFT + lanes.length * LANE_WIDTH + 260}px`;

overview.onclick = click => reveal(Math.floor(click.offsetY / overview.clientHeight * rows.length));
scroller.addEventListener("scroll", render);
addEventListener("resize", () => { drawOverview(); render(); });
