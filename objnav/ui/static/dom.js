export const byId = (id) => document.getElementById(id);

// Strings among `children` become text, never markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Leaves unchanged text alone, so that it stays selected and screen readers do not repeat it.
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}
