// The model, in a box that gives its dimensions.

function boxTraces([low, high]) {
  const corner = (bits) => low.map((x, k) => (bits & (1 << k) ? high[k] : x));
  const edges = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((bits) =>
    [1, 2, 4].filter((bit) => !(bits & bit)).flatMap((bit) => [corner(bits), corner(bits | bit), null]),
  );
  const middles = [[0, 1], [1, 3], [3, 7]].map(([a, b]) => scaled(plus(corner(a), corner(b)), 0.5));
  const text = [..."xyz"].map((axis, k) => `${axis}: ${+(high[k] - low[k]).toPrecision(3)} m`);
  return [line(edges, "#5b6b88", 2), scatter(middles, { mode: "text", text, textfont: { color: "#fff", size: 15 } })];
}

let meshes;
const view = new View(1.5 * data.radius, () => [
  ...meshes,
  ...boxTraces(data.box),
  view.poiTrace((poi) => stateColor[poi.state]),
]);

function colorBy(choice) {
  meshes = data[choice].map(meshTrace);
  for (const id of ["byMaterial", "byClass"]) $(id).ariaPressed = id === choice;
  view.redraw();
}

for (const id of ["byMaterial", "byClass"]) $(id).onclick = () => colorBy(id);
colorBy("byClass");
view.frame(1.1 * data.radius);
