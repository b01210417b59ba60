// The 3D view of a target and its POIs, in the target's own axes. Vectors are [x, y, z].

const pois = data.pois.id.map((_, i) =>
  Object.fromEntries(Object.entries(data.pois).map(([key, column]) => [key, column[i]])),
);
const stateColor = Object.fromEntries(data.states.map((state) => [state.name, state.color]));
const poiTitle = (poi) => `POI ${poi.id}` + (poi.name ? `: ${poi.name}` : "");
const place = (poi) => [poi.x_m, poi.y_m, poi.z_m];

const UP = [0, 0, 1];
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

  /** Draw at the next frame, once, however often it is asked for. In a drag only the camera moves. */
  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      const [eye, center, up] = [this.eye, this.center, UP].map(([x, y, z]) => ({ x, y, z }));
      const camera = { eye, center, up };
      if (this.pressed && this.node.data) return Plotly.relayout(this.node, { "scene.camera": camera });
      const axis = () => ({ visible: false, showspikes: false, range: [-this.reach, this.reach] });
      // Plotly's own turntable ignores the pointer for half a second after each drawing.
      const scene = { xaxis: axis(), yaxis: axis(), zaxis: axis(), aspectmode: "cube", dragmode: false, camera };
      const layout = { scene, margin: { l: 0, r: 0, t: 0, b: 0 }, paper_bgcolor: "rgba(0,0,0,0)", showlegend: false };
      const isFirst = !this.node.data;
      Plotly.react(this.node, this.traces(), layout, { displayModeBar: false, responsive: true, scrollZoom: false });
      if (isFirst) this.listen();
    });
  }

  /** The camera's right, down and forward, and its focal length in pixels. */
  optics() {
    const forward = withLength(plus(this.center, this.eye, -1), 1);
    const right = withLength(cross(forward, UP), 1);
    return { right, down: cross(forward, right), forward, focal: this.node.clientHeight / 2 / Math.tan(Math.PI / 8) };
  }

  /** Follow a drag by these pixels: turn about the centre, or slide it. */
  drag(dx, dy, slides) {
    const [x, y, z] = plus(this.eye, this.center, -1);
    const distance = Math.hypot(x, y, z);
    if (slides) {
      const { right, down, focal } = this.optics();
      const shift = plus(scaled(right, dx), down, dy);
      return this.look(...[this.eye, this.center].map((point) => plus(point, shift, -distance / focal)));
    }
    const rate = Math.PI / this.node.clientHeight;
    const azimuth = Math.atan2(y, x) - rate * dx;
    const elevation = Math.max(-1.56, Math.min(1.56, Math.atan2(z, Math.hypot(x, y)) + rate * dy));
    const level = scaled([Math.cos(azimuth), Math.sin(azimuth), 0], Math.cos(elevation));
    this.look(plus(this.center, plus(level, UP, Math.sin(elevation)), distance), this.center);
  }

  /** A POI within a fingertip of the pointer: the one whose label shows, or else the nearest. */
  under(pointer, hovered) {
    const box = this.node.getBoundingClientRect();
    const { right, down, forward, focal } = this.optics();
    const misses = pois.map((poi) => {
      const sight = plus(place(poi), this.eye, -2 * this.reach);
      const [u, v] = [right, down].map((axis) => (focal * along(sight, axis)) / along(sight, forward));
      return Math.hypot(box.x + box.width / 2 + u - pointer.x, box.y + box.height / 2 + v - pointer.y);
    });
    return pois[[hovered, misses.indexOf(Math.min(...misses))].find((index) => misses[index] < 14)];
  }

  listen() {
    let hovered, last;
    this.node.on("plotly_hover", ({ points: [point] }) => (hovered = point.data.name === "pois" ? point.pointNumber : undefined));
    this.node.on("plotly_unhover", () => (hovered = undefined));
    this.node.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.look(plus(this.center, plus(this.eye, this.center, -1), Math.exp(event.deltaY / 600)), this.center);
    });
    this.node.addEventListener("pointerdown", (event) => {
      if (event.isPrimary) this.pressed = last = event;
    });
    const isOurs = (event) => event.pointerId === this.pressed?.pointerId;
    addEventListener("pointermove", (event) => {
      if (!isOurs(event)) return;
      this.drag(event.x - last.x, event.y - last.y, this.pressed.button !== 0 || event.ctrlKey);
      last = event;
    });
    // Plotly's own click event misses quick clicks.
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, (event) => {
        if (!isOurs(event)) return;
        const isClick = type === "pointerup" && Math.hypot(event.x - this.pressed.x, event.y - this.pressed.y) < 5;
        const poi = isClick && this.under(event, hovered);
        this.pressed = null;
        if (poi) this.onPick(poi);
        this.redraw();
      });
    }
  }
}
