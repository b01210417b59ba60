// What moves in the 3D view: the chaser, its path, the Sun and the Earth.

const { path } = data;
const keepOut = data.curves.keepOut;
const row = (array, k, width = 3) => [...array.subarray(width * k, width * (k + 1))];
const positions = Array.from(path?.t ?? [], (_, k) => row(path.position, k));
const farthest = Math.max(keepOut, ...positions.map((r) => Math.hypot(...r)));
const chaserMeshes = data.chaser.map(meshTrace);
const sampleAt = (t) => Math.max(0, path.t.findLastIndex((time) => time <= t + 1e-6));
const inEclipse = (t) => Boolean(path) && path.sunFraction[sampleAt(t)] < 0.5;

const rotate = (q, v) => plus(v, cross(q, plus(cross(q, v), v, q[3])), 2);

function keepOutTrace() {
  const ring = (point) => [...Array.from({ length: 73 }, (_, k) => scaled(point((k * Math.PI) / 36), keepOut)), null];
  const { sin, cos } = Math;
  const meridians = [0, 1, 2].map((k) => (k * Math.PI) / 3).flatMap((b) => ring((a) => [cos(a) * cos(b), cos(a) * sin(b), sin(a)]));
  const parallels = [-0.7, 0, 0.7].flatMap((b) => ring((a) => [cos(a) * cos(b), sin(a) * cos(b), sin(b)]));
  return line([...meridians, ...parallels], "#553a4e", 1.5);
}

/** The chaser is drawn larger than life, or it would be a speck. */
function chaserTraces(position, attitude) {
  return chaserMeshes.map((mesh) => {
    const corner = (x, n) => plus(position, rotate(attitude, [x, mesh.y[n], mesh.z[n]]), 0.16 * keepOut);
    return { ...mesh, ...columns(Array.from(mesh.x, corner)) };
  });
}

function skyTraces(direction, text, color) {
  const [inner, outer] = [1, 1.2].map((k) => scaled(direction, k * keepOut));
  const style = { mode: "markers+text", text: [text], marker: { color, size: 9 }, textfont: { color, size: 13 } };
  return [line([inner, outer], color, 3), scatter([outer], style)];
}

function flightTraces(t) {
  if (!path) return [];
  const k = sampleAt(t);
  const [position, attitude] = [positions[k], row(path.attitude, k, 4)];
  const flown = positions.slice(0, k + 1);
  const where = (dark) => flown.map((r, n) => ([n, n + 1].some((m) => path.sunFraction[m] < 0.5 === dark) ? r : null));
  const sight = plus(position, rotate(attitude, path.boresight), Math.hypot(...position));
  return [
    line(positions.slice(k), "#46536b", 2),
    line(where(false), "#ffd98a", 4),
    line(where(true), "#7d6fd0", 4),
    line([position, sight], "#7fe3f0", 2),
    ...chaserTraces(position, attitude),
    ...skyTraces(row(path.sun, k), ...(inEclipse(t) ? ["Sun (eclipsed)", "#8b84a8"] : ["Sun", "#ffd23f"])),
    ...skyTraces(row(path.earth, k), "Earth", "#58b4f5"),
  ];
}
