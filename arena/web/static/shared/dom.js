// Making elements. Strings become text nodes and never markup, so a bot's words stay words.

const SVG_TAGS = new Set(["svg", "path", "g", "rect", "text"]);

/** h("td.number", {title}, ...children). Attributes are optional; null and false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isThere(value)) continue;
    if (name === "class") element.classList.add(...value.split(" "));
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...rest.flat(Infinity).filter(isThere));
  return element;
}

/** Give an element new children, changing only what differs: focus, scrolling and clicks survive. */
export function patch(element, ...children) {
  copyChildren(element, h("div", ...children));
}

export const percent = (share) => `${(100 * share).toFixed(2)}%`;

/** A half goes to the even number, as in the terminal. */
export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" }).format;

/** Someone else's words. A name written right to left must not reorder what is around it. */
export const words = (text) => h("bdi", text);

/** Our own words, in which the server has marked such names. */
export const sentence = (text) =>
  text.split(/[\u2068\u2069]/).map((part, n) => (n % 2 ? words(part) : part));

/** A bot's versions are numbered once it has more than one. */
export const versionTag = (number) =>
  number && h("span.tag.version", { title: `Version ${number}` }, `v${number}`);

const isThere = (value) => value !== null && value !== undefined && value !== false;

function copyChildren(target, source) {
  const fresh = [...source.childNodes];
  fresh.forEach((node, index) => {
    const old = target.childNodes[index];
    if (!old) target.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!old.isEqualNode(node)) copy(old, node);
  });
  while (target.childNodes.length > fresh.length) target.lastChild.remove();
}

function copy(target, source) {
  if (target.nodeType === Node.TEXT_NODE) {
    target.data = source.data;
    return;
  }
  for (const name of target.getAttributeNames()) {
    const readers = name === "open" && target.nodeName === "DETAILS"; // what they opened stays open
    if (!source.hasAttribute(name) && !readers) target.removeAttribute(name);
  }
  for (const { name, value } of source.attributes) target.setAttribute(name, value);
  copyChildren(target, source);
}
