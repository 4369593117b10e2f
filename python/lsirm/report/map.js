// The map on a canvas, with hover and search. Names reach the page only as text.
"use strict";
const byId = (id) => document.getElementById(id);
const { items, respondents, groups, colours, trait } = JSON.parse(byId("data").textContent);
const canvas = document.querySelector("canvas");
const pen = canvas.getContext("2d");
const SHAPES = ["●", "■", "▲", "◆", "▼"];
const MARGIN = 45;
const MOST_NAMED = 80;
const colourOf = (group) => (group < 0 ? "#333333" : colours[group % colours.length]);
const shapeOf = (group) => SHAPES[Math.max(group, 0) % SHAPES.length];
let matches = []; // pairs of a set (items or respondents) and an index into it

function describe([set, k]) {
  if (set === items) return `Item ${items.names[k]}\nGroup ${groups[items.groups[k]] ?? "none"}`;
  return `Respondent ${respondents.names[k] ?? ""}\n${trait} ${respondents.trait[k].toFixed(2)}`;
}

// Gives each set pixel positions, on one scale for both axes.
function place(width, height) {
  const across = byId("across")?.selectedIndex ?? 0;
  const up = byId("up")?.selectedIndex ?? 1;
  const extent = (axis) => {
    const all = items.axes[axis].concat(respondents.axes[axis]);
    const low = all.reduce((a, b) => Math.min(a, b));
    const high = all.reduce((a, b) => Math.max(a, b));
    return { middle: (low + high) / 2, span: high - low || 1 };
  };
  const strip = items.axes.length === 1;
  const x = extent(across);
  const y = strip ? { span: 0 } : extent(up);
  const scale = Math.min((width - 2 * MARGIN) / x.span, (height - 2 * MARGIN) / y.span);
  for (const set of [items, respondents]) {
    set.x = set.axes[across].map((value) => width / 2 + (value - x.middle) * scale);
    // One dimension has no height, so items scatter above and respondents below.
    const band = (k) => height * ((set === items ? 0.08 : 0.56) + 0.38 * ((k * 0.618034) % 1));
    set.y = set.x.map((_, k) => (strip ? band(k) : height / 2 - (set.axes[up][k] - y.middle) * scale));
  }
}

// Writes each name at the first side of its mark that is free, or leaves it to the hover.
function label(marks, width) {
  const taken = marks.map(([set, k]) => [set.x[k] - 4, set.y[k] - 4, 8, 8]);
  const hits = (a, b) => a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];
  Object.assign(pen, { font: "12px system-ui", textAlign: "left", fillStyle: "#1d2329", strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
  for (const [set, k] of marks) {
    const length = pen.measureText(set.names[k]).width;
    const box = [[9, -6], [-9 - length, -6], [-length / 2, -21], [-length / 2, 9]]
      .map(([dx, dy]) => [set.x[k] + dx, set.y[k] + dy, length, 13])
      .find((box) => box[0] > 0 && box[0] + length < width && !taken.some((other) => hits(box, other)));
    if (!box) continue;
    taken.push(box);
    pen.strokeText(set.names[k], box[0], box[1] + 7);
    pen.fillText(set.names[k], box[0], box[1] + 7);
  }
}

function draw() {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  place(width, height);
  const count = respondents.x.length;
  const size = count > 5000 ? 2 : 4;
  pen.fillStyle = `rgba(110, 120, 130, ${Math.min(0.5, Math.max(0.12, 5000 / count))})`;
  respondents.x.forEach((x, k) => pen.fillRect(x - size / 2, respondents.y[k] - size / 2, size, size));
  Object.assign(pen, { font: `${items.x.length > 100 ? 10 : 15}px system-ui`, textAlign: "center", textBaseline: "middle" });
  items.groups.forEach((group, k) => {
    pen.fillStyle = colourOf(group);
    pen.fillText(shapeOf(group), items.x[k], items.y[k]);
  });
  const ringed = matches.slice(0, MOST_NAMED);
  for (const [set, k] of ringed) {
    pen.beginPath();
    pen.arc(set.x[k], set.y[k], 8, 0, 2 * Math.PI);
    pen.stroke();
  }
  const few = items.names.length <= MOST_NAMED ? items.names.map((_, k) => [items, k]) : [];
  label(ringed.length ? ringed : few, width);
}

byId("search").addEventListener("input", (event) => {
  const query = event.target.value.trim().toLowerCase();
  const passing = (test) =>
    [items, respondents].flatMap((set) => set.names.flatMap((name, k) => (test(name.toLowerCase()) ? [[set, k]] : [])));
  const exact = passing((name) => name === query); // first, so that "12" is not lost among "120"s
  matches = query ? exact.concat(passing((name) => name !== query && name.includes(query))) : [];
  const first = matches.slice(0, 4).map((match) => describe(match).replace("\n", ", ")).join("; ");
  byId("found").textContent = !query ? "" : matches.length ? `${matches.length} found: ${first}` : "No such name.";
  draw();
});

canvas.addEventListener("pointermove", (event) => {
  const frame = canvas.getBoundingClientRect();
  const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
  const nearest = (set) => {
    let [best, reach] = [null, 8];
    set.x.forEach((_, k) => {
      const away = Math.hypot(set.x[k] - x, set.y[k] - y);
      if (away < reach) [best, reach] = [[set, k], away];
    });
    return best;
  };
  const mark = nearest(items) ?? nearest(respondents);
  const tip = byId("tip");
  tip.textContent = mark ? describe(mark) : "";
  tip.style.left = `${Math.max(0, Math.min(x + 12, frame.width - tip.offsetWidth))}px`;
  tip.style.top = `${y + 14}px`;
});
canvas.addEventListener("pointerleave", () => (byId("tip").textContent = ""));

groups.forEach((name, group) => {
  const entry = byId("legend").appendChild(document.createElement("span"));
  const swatch = Object.assign(document.createElement("b"), { textContent: shapeOf(group) });
  swatch.style.color = colourOf(group);
  entry.append(swatch, ` ${name}`);
});
if (byId("up")) byId("up").selectedIndex = 1;
for (const picker of document.querySelectorAll("select")) picker.addEventListener("change", draw);
addEventListener("resize", draw);
draw();
