// What every page needs. Users' text reaches the page only through `element` and `plain`.

const ARRAYS = { int16: Int16Array, uint32: Uint32Array, float32: Float32Array, float64: Float64Array };
const $ = (id) => document.getElementById(id);

const data = JSON.parse($("data").textContent, (_, value) =>
  value?.base64 === undefined
    ? value
    : new ARRAYS[value.dtype](Uint8Array.from(atob(value.base64), (c) => c.charCodeAt(0)).buffer),
);

/** A new element. Children that are strings become text. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Text for Plotly, which would read tags in it. */
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const dot = (color) => element("i", { className: "dot", style: `background:${color}` });

/** The unit in which a page gives the times of a mission of this length. */
const timeUnit = (end) => (end < 120 ? [1, "s"] : end < 6 * 3600 ? [60, "min"] : [3600, "h"]);
