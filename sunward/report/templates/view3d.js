// The 3D view of a target and its POIs, in the target's own axes. Vectors are [x, y, z].

const pois = data.pois.id.map((_, i) =>
  Object.fromEntries(Object.entries(data.pois).map(([key, column]) => [key, column[i]])),
);
const stateColor = Object.fromEntries(data.states.map((state) => [state.name, state.color]));
const poiTitle = (poi) => `POI ${poi.id}` + (poi.name ? `: ${poi.name}` : "");
const place = (poi) => [poi.x_m, poi.y_m, poi.z_m];

const scaled = (a, k) => a.map((x) => x * k);
const plus = (a, b, k = 1) => a.map((x, i) => x + k * b[i]);
const cross = (a, b) => [0, 1, 2].map((k) => a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]);
const along = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
const withLength = (a, length) => scaled(a, length / Math.hypot(...a));
const thirds = (array) => [0, 1, 2].map((k) => array.subarray((k * array.length) / 3, ((k + 1) * array.length) / 3));

/** Plotly's columns for a list of points, in which null breaks a line. */
const columns = (points) => Object.fromEntries([..."xyz"].map((axis, k) => [axis, points.map((p) => p && p[k])]));

const scatter = (points, style) => ({ type: "scatter3d", hoverinfo: "skip", ...columns(points), ...style });
const line = (points, color, width) => scatter(points, { mode: "lines", line: { color, width } });

function meshTrace(mesh) {
  const [x, y, z] = thirds(Float32Array.from(mesh.xyz, (n) => n * mesh.step));
  const [i, j, k] = thirds(mesh.ijk);
  // Plotly takes small triangles to have no normal unless the epsilons are zero.
  const lighting = { ambient: 0.78, diffuse: 0.5, specular: 0.08, facenormalsepsilon: 0, vertexnormalsepsilon: 0 };
  return { type: "mesh3d", x, y, z, i, j, k, color: mesh.color, flatshading: true, hoverinfo: "skip", lighting };
}

class View {
  /** `traces()` gives all that is drawn, which lies within `reach` metres of the origin. */
  constructor(reach, traces, onPick = () => {}) {
    const spread = (values) => Math.max(...values) - Math.min(...values);
    const broadside = spread(data.pois.y_m) > spread(data.pois.x_m) ? [1.1, -0.45, 0.45] : [0.45, -1.1, 0.45];
    Object.assign(this, { node: $("view"), reach, traces, onPick, eye: broadside });
    $("legend").append(...data.states.map((state) => element("span", {}, dot(state.color), state.name)));
  }

  /** Look at the origin from where a ball of this radius fills the view. */
  frame(radius) {
    const narrowness = Math.max(1, this.node.clientHeight / this.node.clientWidth);
    this.look(withLength(this.eye, (1.3 * narrowness * radius) / this.reach), [0, 0, 0]);
  }

  /** Place the camera, in Plotly's units: the side of the box that holds all is 1. */
  look(eye, center) {
    Object.assign(this, { eye, center });
    this.redraw();
  }

  /** Where to draw a POI: a little toward the eye, so that its surface does not cut it in half. */
  lifted(poi) {
    const toEye = plus(scaled(this.eye, 2 * this.reach), place(poi), -1);
    return plus(place(poi), toEye, 0.012);
  }

  poiTrace(colorOf) {
    return scatter(pois.map((poi) => this.lifted(poi)), {
      name: "pois",
      mode: "markers",
      marker: { size: pois.length > 1000 || this.node.clientWidth < 500 ? 2.2 : 3.6, color: pois.map(colorOf), opacity: 1 },
      hoverinfo: "text",
      text: pois.map((poi) => [poiTitle(poi), poi.part, `${poi.class}, ${poi.state}`].map(plain).join("<br>")),
      hoverlabel: { bgcolor: "#fff", font: { color: "#17202e" }, align: "left" },
    });
  }

  /** Draw at the next frame, once, however often it is asked for. */
  redraw() {
    this.pending ??= requestAnimationFrame(async () => {
      this.pending = null;
      if (this.held) return;
      const axis = () => ({ visible: false, showspikes: false, range: [-this.reach, this.reach] });
      const [eye, center] = [this.eye, this.center].map(([x, y, z]) => ({ x, y, z }));
      const scene = { xaxis: axis(), yaxis: axis(), zaxis: axis(), aspectmode: "cube", camera: { eye, center } };
      const layout = { scene, margin: { l: 0, r: 0, t: 0, b: 0 }, paper_bgcolor: "rgba(0,0,0,0)", showlegend: false };
      const isFirst = !this.node.data;
      await Plotly.react(this.node, this.traces(), layout, { displayModeBar: false, responsive: true, scrollZoom: false });
      if (isFirst) this.listen();
    });
  }

  /** The POI within a fingertip of the pointer. Plotly finds only one that is exactly under it. */
  nearest(pointer) {
    const box = this.node.getBoundingClientRect();
    const forward = withLength(plus(this.center, this.eye, -1), 1);
    const right = withLength(cross(forward, [0, 0, 1]), 1);
    const focal = box.height / 2 / Math.tan(Math.PI / 8);
    const misses = pois.map((poi) => {
      const sight = plus(place(poi), this.eye, -2 * this.reach);
      const [u, v] = [right, cross(forward, right)].map((axis) => (focal * along(sight, axis)) / along(sight, forward));
      return Math.hypot(box.x + box.width / 2 + u - pointer.x, box.y + box.height / 2 + v - pointer.y);
    });
    const least = Math.min(...misses);
    return least < 14 ? pois[misses.indexOf(least)] : undefined;
  }

  listen() {
    let hovered, pressedAt;
    const poiOf = ({ points: [point] }) => (point.data.name === "pois" ? pois[point.pointNumber] : undefined);
    this.node.on("plotly_hover", (event) => (hovered = poiOf(event)));
    this.node.on("plotly_unhover", () => (hovered = undefined));
    for (const type of ["plotly_relayouting", "plotly_relayout"]) {
      this.node.on(type, ({ "scene.camera": camera }) => {
        if (camera) this.look(...[camera.eye, camera.center].map(({ x, y, z }) => [x, y, z]));
      });
    }
    // Plotly does not always tell of its own zooming, which the next drawing would then undo.
    this.node.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.look(plus(this.center, plus(this.eye, this.center, -1), Math.exp(event.deltaY / 600)), this.center);
    });
    // Drawing in mid-drag would put the camera back, and Plotly's own click event misses quick clicks.
    this.node.addEventListener("pointerdown", (event) => {
      this.held = true;
      pressedAt = event;
    });
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, (event) => {
        if (!this.held) return;
        this.held = false;
        const isClick = type === "pointerup" && Math.hypot(event.x - pressedAt.x, event.y - pressedAt.y) < 5;
        const poi = isClick && (hovered ?? this.nearest(event));
        if (poi) this.onPick(poi);
      });
    }
  }
}
