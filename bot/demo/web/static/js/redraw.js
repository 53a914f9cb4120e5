// An edit must not cost the reader a half-written comment, an open panel or the focus.

export function redraw(row, children) {
  const keyed = () => [...row.querySelectorAll("[data-key]")];
  const before = new Map(keyed().map((node) => [node.dataset.key, node]));
  const focused = row.contains(document.activeElement) && document.activeElement;

  row.replaceChildren(...children);

  let heir = row;
  for (const node of keyed()) {
    const old = before.get(node.dataset.key);
    if (!old) continue;
    if (node.matches("details")) node.open = old.open;
    if (node.matches("input, textarea")) {
      if (old.value !== old.defaultValue) node.value = old.value;
      if (old === focused) heir = node;
    }
  }
  if (focused) heir.focus({ preventScroll: true });
}
