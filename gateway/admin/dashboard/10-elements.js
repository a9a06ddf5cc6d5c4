// Makes elements and brings the page up to date with them. The scripts of this folder are joined, in the
// order of their names, into one module. Strings become text nodes, so no data is ever read as markup.

const byId = (id) => document.getElementById(id);

// Attributes and children that are null, undefined or false are left out, and so are empty children.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value);
  }
  const isPresent = (child) => child != null && child !== false && child !== "";
  element.append(...children.flat(Infinity).filter(isPresent));
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const span = (classes, ...children) => html("span", { class: classes }, children);
const detail = (...children) => html("div", { class: "detail" }, children);
const note = (text) => html("p", { class: "note" }, text);

// A tone is "good", "info", "warn" or "bad".
const badge = (tone, text) => span(`badge ${tone}`, text);
const heading = (title, ...remarks) => html("div", { class: "heading" }, html("h2", {}, title), remarks);

// Each column is [title, class]. On a phone a row wraps, and its figures carry their column's title.
function table(columns, rows) {
  const cell = (content, index) =>
    html("td", { class: columns[index][1], "data-title": columns[index][0] }, content);
  return html("table", {},
    html("thead", {}, html("tr", {}, columns.map(([title, kind]) => html("th", { class: kind }, title)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map(cell)))));
}

// Changes only what differs, so that focus, hover and a click in progress survive a refresh.
function patchChildren(shown, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((child, index) => {
    const old = shown.childNodes[index];
    if (!old) shown.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (!old.isEqualNode(child)) patch(old, child);
  });
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

function patch(shown, wanted) {
  if (shown.nodeType === Node.TEXT_NODE) {
    shown.data = wanted.data;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
}

function holdsSelection(element) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(element, true);
}
