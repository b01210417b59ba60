// The POIs' pictures: a gallery to sort and filter, and the frames as a film.

const PAGE = 48;
const byText = (key) => (a, b) => (a[key] ?? "").localeCompare(b[key] ?? "");
const byNumber = (key, sign = 1) => (a, b) => (a[key] === null) - (b[key] === null) || sign * (a[key] - b[key]);
const stateRank = (poi) => data.states.findIndex((state) => state.name === poi.state);
const isFound = (poi) => poi.damage_u_px !== null;
const ORDERS = {
  "suspects first": (a, b) => stateRank(a) - stateRank(b) || byNumber("damage_score", -1)(a, b),
  "time inspected": byNumber("t_s"),
  "lowest score": byNumber("score"),
  "highest score": byNumber("score", -1),
  darkest: byNumber("brightness"),
  "missed first": (a, b) => stateRank(b) - stateRank(a),
  part: byText("part"),
  class: byText("class"),
  id: byNumber("id"),
};

/** A picture with a ring around the point at these shares of its width and height. */
function marked(src, alt, [left, top] = [0.5, 0.5]) {
  const ring = element("i", { className: "ring", style: `left:${100 * left}%;top:${100 * top}%` });
  return element("div", { className: "picture" }, element("img", { src, alt }), ring);
}

function closeUp(poi) {
  const src = data.closeUps[poi.id];
  if (src) return marked(src, `Close-up of POI ${poi.id}`);
  return element("div", { className: "picture blank" }, poi.inspected ? "no picture" : poi.state);
}

/** The window that was searched for damage, beside the same window as the model predicts it. */
function look(poi) {
  const image = element("img", { src: data.looks[poi.id], alt: `POI ${poi.id} as seen, and as expected` });
  return element("div", { className: "picture look" }, image, element("span", {}, "seen"), element("span", {}, "expected"));
}

const card = (poi, picture, score, onPick) =>
  element(
    "button",
    { className: "card", title: poi.part ?? "", onclick: () => onPick(poi) },
    picture,
    element("b", {}, dot(stateColor[poi.state]), poiTitle(poi)),
    element("small", {}, poi.class + (score === null ? "" : ` · ${score.toFixed(2)}`)),
  );

function drawSuspects(onPick) {
  const found = pois.filter((poi) => isFound(poi) && data.looks[poi.id]).sort(ORDERS["suspects first"]);
  $("suspects").hidden = !found.length;
  $("suspects").lastElementChild.append(...found.map((poi) => card(poi, look(poi), poi.damage_score, onPick)));
}

function drawGallery(onPick) {
  const form = $("filters");
  const field = (name) => form.elements[name];
  const options = (values) => values.map((value) => new Option(value, value));
  field("state").append(new Option("any", ""), ...options(data.states.map((state) => state.name)));
  field("class").append(new Option("any", ""), ...options([...new Set(data.pois.class)].sort()));
  field("sort").append(...options(Object.keys(ORDERS)));

  const passes = (poi) =>
    ["state", "class"].every((key) => ["", poi[key]].includes(field(key).value)) &&
    `${poi.part} ${poi.name ?? ""}`.toLowerCase().includes(field("text").value.toLowerCase()) &&
    (field("score").value === "" || (poi.score !== null && poi.score <= field("score").valueAsNumber));
  function show(count) {
    const chosen = pois.filter(passes).sort(ORDERS[field("sort").value]);
    $("gallery").replaceChildren(...chosen.slice(0, count).map((poi) => card(poi, closeUp(poi), poi.score, onPick)));
    $("shown").textContent = `${chosen.length} of ${pois.length} match.`;
    Object.assign($("more"), { hidden: count >= chosen.length, onclick: () => show(4 * count) });
  }
  form.oninput = () => show(PAGE);
  form.onsubmit = (event) => event.preventDefault();
  show(PAGE);
}

function playFilm(timeText) {
  const timeOf = new Map(pois.map((poi) => [poi.frame, poi.t_s]));
  const names = Object.keys(data.frames).sort((a, b) => timeOf.get(a) - timeOf.get(b));
  if (!names.length) return;
  const [image, caption, button] = ["img", "small", "button"].map((tag) => $("film").querySelector(tag));
  let next = 0;
  let playing;
  function play(on) {
    playing = on;
    button.textContent = on ? "Pause" : "Play";
  }
  function advance() {
    image.src = data.frames[names[next]];
    caption.textContent = `${timeText(timeOf.get(names[next]))}, frame ${next + 1} of ${names.length}`;
    next = (next + 1) % names.length;
  }
  $("film").hidden = false;
  button.onclick = () => play(!playing);
  play(!matchMedia("(prefers-reduced-motion)").matches);
  advance();
  setInterval(() => playing && advance(), 300);
}
