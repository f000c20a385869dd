// What page.js and search.js share.
export const site = new URL("..", import.meta.url).href;

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
