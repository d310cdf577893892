export const byId = (id) => document.getElementById(id);

// Children that are strings become text nodes, so nothing from a run is ever parsed as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Leaves unchanged text alone, so that it stays selected and screen readers do not repeat it.
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}
