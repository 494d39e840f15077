// What a box of a flame graph stands for, in words.

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// `scale` has each size with its symbol, from the greatest.
function cost(weight, scale) {
  if (!weight) return "0";
  const [size, symbol] = scale.find(([size]) => Math.abs(weight) >= size) ?? scale.at(-1);
  const number = weight / size;
  const isWhole = Math.abs(number) >= 100 || (size === 1 && Number.isInteger(number));
  const digits = isWhole ? 0 : Math.abs(number) >= 10 ? 1 : 2;
  const style = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `${number.toLocaleString("en", style)} ${symbol}`.trim();
}

const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

export function functionUrl(node, data) {
  const url = new URL(data.functionUrl, location);
  url.searchParams.set("name", node.name);
  return url;
}

// `zoomed` is the node that fills the graph's width.
export function describe(card, node, zoomed, data) {
  const name = element(node.name ? "a" : "strong", "name", node.name ?? node.label);
  if (node.name) name.href = functionUrl(node, data);
  const figures = element("div", "figures", "");
  function add(label, className, weight, samples) {
    const figure = figures.appendChild(element("span", className, `${label} `));
    figure.append(element("strong", "", percent(weight, data.weight)));
    const count = `${samples?.toLocaleString("en")} sample${samples === 1 ? "" : "s"}`;
    const amounts = samples === weight ? [] : [cost(weight, data.scale)];
    figure.append(` ${[...amounts, ...(samples === undefined ? [] : [count])].join(", ")}`);
  }
  add("Total", "total", node.total, node.totalSamples);
  if (node.name) add("Self", "self", node.self, node.selfSamples);
  if (node.matched) add("Matched", "matched", node.matched);
  if (zoomed.depth && node.depth > zoomed.depth) {
    figures.append(element("span", "", `${percent(node.total, zoomed.total)} of the zoomed frame`));
  }
  const where = [node.mapping?.split("/").at(-1), node.kind === "inlined" && "inlined"];
  figures.append(element("span", "note", where.filter(Boolean).join(", ")));
  card.replaceChildren(name, figures);
  card.hidden = false;
}
