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
    part('.reset').setAttribute('display', target === root ? 'none' : 'inline');
  }
  function search(term) {
    let pattern = null, share = 0;
    try { pattern = new RegExp(term, 'i'); } catch { /* It is matched as text alone. */ }
    for (const box of boxes.values()) {
      const found = term !== '' && !box.node.matches('.all, .merged') &&
        (box.name.toLowerCase().includes(term.toLowerCase()) || !!pattern?.test(box.name));
      box.node.classList.toggle('match', found);
      if (found && !box.parent.counted) share += box.width;
      box.counted = found || box.parent?.counted;
    }
    const bound = part('.merged') ? 'at least ' : '';
    part('.matched').textContent = term && `Matched: ${bound}${share.toFixed(1)}%`;
  }
  part('.boxes').onclick = event => zoom(boxes.get(event.target.closest('svg')));
  part('.reset').onclick = () => zoom(root);
  part('input').oninput = event => search(event.target.value);
  const pixels = graphWidth();
  for (const label of graph.querySelectorAll('.boxes text')) {
    const box = boxes.get(label.parentNode);
    label.textContent = fit(box.name, box.width, pixels);
  }
})(document.currentScript.closest('svg'));
