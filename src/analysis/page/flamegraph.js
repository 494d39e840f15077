// Zoom and search inside a flame graph's SVG. A box's x and width are percentages, its name is the
// first line of its title, and it comes after its parent and before its parent's next sibling.
(graph => {
  const part = selector => graph.querySelector(selector);
  const boxes = new Map(), path = [];
  for (const node of part('.boxes').children) {
    const [x, y, width] = ['x', 'y', 'width'].map(a => parseFloat(node.getAttribute(a)));
    while (path.length && path[path.length - 1].y >= y) path.pop();
    const name = node.firstChild.textContent.split('\n')[0];
    const box = {node, x, y, width, name, parent: path[path.length - 1]};
    boxes.set(node, box);
    path.push(box);
  }
  const root = path[0];
  let zoomed = root;
  // The hottest functions have their exact shares listed, whether they have boxes or not.
  const list = part('.functions'), listed = new Map();
  for (const [, self, total, name] of list?.textContent.matchAll(/^(\S+) (\S+) ([^\n]*)/gm) ?? []) {
    listed.set(name, {self: Number(self), total: Number(total)});
  }
  const isListWhole = list?.getAttribute('data-more') === '0';
  const named = [...boxes.values()].filter(box => !box.node.matches('.all, .merged'));
  const names = [...new Set([...listed.keys(), ...named.map(box => box.name)])];
  const graphWidth = () => graph.getBoundingClientRect().width || 1200;
  // A name that does not fit loses its namespaces or packages first.
  const qualifier = /^…?([\w$-]+|\(anonymous namespace\))(::|[./](?=[^ (]*[A-Z]))/;
  function fit(name, percent, pixels) {
    while (name.length * 6.5 > percent * pixels / 100 && qualifier.test(name)) {
      name = name.replace(qualifier, '…');
    }
    return name;
  }
  function zoom(target) {
    const pixels = graphWidth();
    const above = new Set(), inside = new Set([target]);
    for (let box = target.parent; box; box = box.parent) above.add(box);
    for (const box of boxes.values()) {
      const {node} = box, over = above.has(box);
      if (inside.has(box.parent)) inside.add(box);
      node.style.display = over || inside.has(box) ? '' : 'none';
      if (node.style.display) continue;
      const width = over ? 100 : 100 * box.width / target.width;
      node.setAttribute('x', (over ? 0 : 100 * (box.x - target.x) / target.width) + '%');
      node.setAttribute('width', width + '%');
      node.classList.toggle('above', over);
      const label = node.querySelector('text');
      if (width < 1.5) label?.remove();
      else {
        (label ?? node.appendChild(root.node.lastChild.cloneNode())).textContent =
          fit(box.name, width, pixels);
      }
    }
    zoomed = target;
    part('.reset').hidden = target === root;
    search();
  }
  // The function of that name, else those that hold the text, else those that fit it as a regex.
  function meant(term) {
    if (names.includes(term)) return [term];
    const holding = names.filter(name => name.toLowerCase().includes(term.toLowerCase()));
    if (holding.length) return holding;
    try {
      const pattern = new RegExp(term, 'i');
      return names.filter(name => pattern.test(name));
    } catch {
      return [];
    }
  }
  const sum = (items, read) => items.reduce((total, item) => total + read(item), 0);
  // As percentages of `top`: what the boxes show to match, and what grey ones may hide besides.
  function drawnShares(top) {
    let seen = 0, unseen = 0;
    const open = new Set([top.parent]);
    for (let box = top.parent; box; box = box.parent) if (box.found) return [100, 0];
    for (const box of boxes.values()) {
      if (box !== top && (box.parent === top.parent || !open.has(box.parent))) continue;
      if (box.found) seen += box.width;
      else if (box.node.matches('.merged')) unseen += box.width;
      else open.add(box);
    }
    return [seen, unseen].map(share => 100 * share / top.width);
  }
  function search() {
    const term = part('input').value, found = new Set(term ? meant(term) : []);
    for (const box of named) box.found = box.node.classList.toggle('match', found.has(box.name));
    const percent = share => `${share.toFixed(2)}%`;
    const known = [...found].filter(name => listed.has(name)).map(name => listed.get(name));
    const areAllKnown = isListWhole || (found.has(term) && listed.has(term));
    const [seen, unseen] = drawnShares(root), self = sum(known, each => each.self);
    const least = Math.max(seen, self, ...known.map(each => each.total));
    const most = Math.min(seen + unseen, areAllKnown ? sum(known, each => each.total) : 100);
    const isExact = most - least < 0.005;
    let text = `Matched: ${isExact ? '' : 'at least '}${percent(least)}`;
    if (list) text += ` (self ${areAllKnown || isExact ? '' : 'at least '}${percent(self)})`;
    if (zoomed !== root) {
      const [inside, hidden] = drawnShares(zoomed);
      text += `, ${hidden ? 'at least ' : ''}${percent(inside)} of the zoomed frame`;
    }
    if (!isExact) text += `. Grey boxes may hide up to ${percent(most - least)} more`;
    part('.matched').textContent = term && text;
  }
  part('.boxes').onclick = event => zoom(boxes.get(event.target.closest('svg')));
  part('.reset').onclick = () => zoom(root);
  part('input').oninput = search;
  // The heading moves in with the controls, where it can wrap, and the rest makes room for them.
  const panel = part('.panel'), height = Number(graph.getAttribute('height')), HEADING_HEIGHT = 28;
  part('.panel strong').textContent = part('.heading').textContent;
  part('.heading').remove();
  let drawnWidth = 0;
  function arrange() {
    const excess = panel.offsetHeight - HEADING_HEIGHT;
    panel.parentNode.setAttribute('height', panel.offsetHeight);
    graph.style.setProperty('--panel-excess', `${excess}px`);
    graph.setAttribute('height', height + excess);
    if (drawnWidth !== graphWidth()) zoom(zoomed);
    drawnWidth = graphWidth();
  }
  arrange();
  new ResizeObserver(() => requestAnimationFrame(arrange)).observe(panel);
})(document.currentScript.closest('svg'));
