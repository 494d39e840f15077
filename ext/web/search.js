// The search where there is no SQL. Its rule is that of name_matches(), which a test holds it to.
import { percent, sum } from "./dom.js";

function expressionOf(term, before = "", after = "") {
  // "[unknown]" was copied from a table, and is no class of characters.
  if (term.startsWith("[") && term.endsWith("]") && !term.includes("][")) return null;
  if (/^\((idle|program|root|anonymous)\)$/.test(term)) return null;
  const quoted = term.replace(/operator(\(\)|\[\]|[|*+^=]+(?=[(< $]|$))/g, (each) => each.replace(/\W/g, "\\$&"));
  const [body, flags] = quoted.startsWith("(?i)") ? [quoted.slice(4), "i"] : [quoted, ""];
  try {
    return new RegExp(before + new RegExp(body).source + after, flags);
  } catch {
    return null;
  }
}

// A function's four spellings, from a list in which one is empty if it repeats an earlier one.
export function spelled([label, shortLabel, name, shortName]) {
  shortLabel ||= label;
  return { label, shortLabel, name: name || label, shortName: shortName || shortLabel };
}

// Those of the spelled functions that hold the text, or fit it as a regular expression. A label may
// have a file's name in it, so only all of it counts.
export function search(functions, typed) {
  const term = typed.trim();
  const [anywhere, throughout] = [expressionOf(term), expressionOf(term, "^(?:", ")$")];
  const holds = (name) => name.includes(term) || anywhere?.test(name);
  const is = (label) => label === term || throughout?.test(label);
  const isMeant = (f) => holds(f.name) || holds(f.shortName) || is(f.label) || is(f.shortLabel);
  return new Set(term ? functions.filter(isMeant) : []);
}

export const NO_MATCH = "No function matches. Begin with (?i) to ignore case.";

// A share that may be known only within bounds, because the file lacks some narrow frames.
function bounded(least, most, whole) {
  const share = percent(least, whole);
  return Math.abs(most - least) < 5e-5 * Math.abs(whole) || !whole ? share : `at least ${share}`;
}

// `known` has the exact { self, total } widths of the functions found, or only of some. `whole` and
// the optional `zoomed` are frames: { width, matched, doubt }, where `doubt` is the width of the
// stacks that may match in frames that the file lacks. With no `known`, self costs go unsaid.
export function matchesInWords(known, areAllKnown, whole, zoomed) {
  const self = sum(known ?? [], (each) => each.self);
  const least = (known ?? []).reduce((most, each) => Math.max(most, each.total), Math.max(whole.matched, self));
  const most = Math.max(least, Math.min(whole.matched + whole.doubt, areAllKnown ? sum(known, (each) => each.total) : Infinity));
  const share = bounded(least, most, whole.width);
  const isExact = !share.startsWith("at least");
  let text = `Matched: ${share}`;
  if (known) text += ` (self ${bounded(self, areAllKnown ? self : most, whole.width)})`;
  if (zoomed) text += `, ${bounded(zoomed.matched, zoomed.matched + zoomed.doubt, zoomed.width)} of the zoomed frame`;
  return isExact ? text : `${text}. Grey boxes may hide up to ${percent(most - least, whole.width)} more`;
}
