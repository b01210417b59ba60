// Ties the report together: one time and one chosen POI, which every part of the page shows.

const { end, eclipses } = data.curves;
const [seconds, unit] = timeUnit(end);
const timeText = (t) => `${(t / seconds).toFixed(1)} ${unit}`;
const PENDING = "#f2f4f8";
const PLAY_MS = 20000;
const fixedTraces = [...data.target.map(meshTrace), keepOutTrace()];
const slider = Object.assign($("time"), { max: end, disabled: !path });
let now = end;
let chosen;

function sceneTraces() {
  const ring = { mode: "markers", marker: { symbol: "circle-open", size: 13, color: "#fff" } };
  return [
    ...fixedTraces,
    ...flightTraces(now),
    scatter([view.lifted(chosen)], ring),
    view.poiTrace((poi) => (poi.inspected && poi.t_s > now ? PENDING : stateColor[poi.state])),
  ];
}

function setTime(t) {
  slider.value = now = t;
  const count = pois.filter((poi) => poi.inspected && poi.t_s <= t).length;
  $("clock").textContent = `${timeText(t)} · ${count} inspected · ${inEclipse(t) ? "eclipse" : "sunlit"}`;
  view.node.parentNode.classList.toggle("eclipse", inEclipse(t));
  view.redraw();
}

function showDetail(poi) {
  chosen = poi;
  const frame = data.frames[poi.frame];
  const share = [poi.u_px, poi.v_px].map((px, k) => (px + 0.5) / data.frameSize[k]);
  const pictures = frame && poi.u_px !== null ? [marked(frame, poi.frame, share), closeUp(poi)] : [closeUp(poi)];
  const facts = {
    State: element("span", {}, dot(stateColor[poi.state]), poi.state),
    Why: data.states.find((state) => state.name === poi.state).advice || null,
    Evidence: poi.damage_score === null ? null : `${Math.abs(poi.damage_score).toFixed(1)} ${poi.damage_score > 0 ? "for" : "against"} damage (log odds)`,
    Where: isFound(poi) ? `pixel ${poi.damage_u_px}, ${poi.damage_v_px} of ${poi.damage_frame}` : null,
    Planted: poi.damage_kind?.replace("_", " ") ?? null,
    Class: poi.class,
    Part: poi.part?.replaceAll("/", "/\u200b") ?? null,
    Place: place(poi).map((x) => +x.toPrecision(3)).join(", ") + " m",
    Time: poi.inspected ? timeText(poi.t_s) : null,
    Score: poi.score,
    Brightness: poi.brightness,
    Legible: ["no", "yes"][poi.legible] ?? null,
    Frame: poi.frame,
  };
  const rows = Object.entries(facts).filter(([, value]) => value !== null);
  $("detail").replaceChildren(
    element("h3", {}, poiTitle(poi)),
    ...(data.looks[poi.id] ? [look(poi)] : []),
    element("div", { className: "pictures" }, ...(data.closeUps[poi.id] ? pictures : [])),
    element("table", {}, ...rows.map(([key, value]) => element("tr", {}, element("th", {}, key), element("td", {}, value)))),
    element("small", {}, "Click a POI in the 3D view or the gallery. The chaser is drawn enlarged."),
  );
}

/** Show a POI, and the moment at which it was inspected. */
function choose(poi) {
  showDetail(poi);
  setTime(poi.inspected ? poi.t_s : now);
  $("detail").scrollIntoView({ block: "nearest" });
}

let player;
function play(on) {
  clearInterval(player);
  $("play").textContent = on ? "Pause" : "Play";
  $("play").onclick = () => play(!on);
  if (!on) return;
  const start = performance.now() - (now < end ? (now / end) * PLAY_MS : 0);
  player = setInterval(() => {
    setTime(end * Math.min(1, (performance.now() - start) / PLAY_MS));
    if (now >= end) play(false);
  }, 80);
}

const view = new View(1.3 * farthest, sceneTraces, choose);
const keys = { "not yet": PENDING, "path in sun": "#ffd98a", "in eclipse": "#7d6fd0", "keep-out": "#8a5a76" };
for (const [name, color] of Object.entries(keys)) {
  $("legend").append(element("span", { className: color === PENDING ? "" : "stroke" }, dot(color), name));
}
const stops = eclipses.map(([a, b]) => `#ffd98a 0 ${(100 * a) / end}%, #7d6fd0 0 ${(100 * b) / end}%,`);
slider.style.background = `linear-gradient(to right, ${stops.join("")} #ffd98a 0 100%)`;
slider.oninput = () => {
  play(false);
  setTime(slider.valueAsNumber);
};
$("near").onclick = () => view.frame(0.8 * keepOut);
$("far").onclick = () => view.frame(farthest);

const typical = [...pois].sort(byNumber("brightness", -1))[pois.filter((poi) => poi.brightness !== null).length >> 1];
showDetail(pois.filter(isFound).sort(ORDERS["suspects first"])[0] ?? typical);
play(false);
setTime(end);
view.frame(1.15 * keepOut);
drawPlots([{ name: "", color: "#2563eb", ...data.curves }]);
drawSuspects(choose);
drawGallery(choose);
playFilm(timeText);
