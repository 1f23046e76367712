// A line chart of the last seconds, as SVG.

const WIDTH = 400;
const HEIGHT = 130;
const LEFT = 56;
const TOP = 8;
const BOTTOM = 112;
const SHORTEST_SPAN = 60;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 * @returns {SVGElement}
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * Rounds up to a number that suits the top of an axis.
 * @param {number} value
 * @returns {number}
 */
function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {string} title For screen readers.
 * @param {(number | null)[][]} lines A value for each second, oldest first. A line has a gap where it has none.
 * @param {(value: number) => string} format
 * @returns {SVGElement}
 */
export function chart(title, lines, format) {
  const span = Math.max(SHORTEST_SPAN, lines[0].length - 1);
  const top = roundedUp(Math.max(0, ...lines.flat().map((value) => value ?? 0)) || 1);
  /** @type {(value: number) => number} */
  const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);
  const axes = [0, top / 2, top].flatMap((value) => [
    shape("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    shape("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const paths = lines.map((values, line) => {
    const steps = values.map((value, second) => {
      if (value === null) return "";
      const point = `${(WIDTH - 1 - ((values.length - 1 - second) / span) * (WIDTH - LEFT)).toFixed(1)},${y(value).toFixed(1)}`;
      return (values[second - 1] ?? null) === null ? `M${point}h0` : `L${point}`;
    });
    return shape("path", { class: `line-${line}`, d: steps.join("") });
  });
  return shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    ...axes,
    shape("text", { x: LEFT, y: HEIGHT - 3 }, `${span} s ago`),
    shape("text", { x: WIDTH, y: HEIGHT - 3, "text-anchor": "end" }, "now"),
    ...paths,
  );
}
