// Small helpers for the document. Users' text only ever enters it as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const press = (button, on) => button.setAttribute("aria-pressed", Boolean(on));

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** The same name has the same colour everywhere, in light and in dark. */
export function colourOfName(name, alpha = 1) {
  if (!name) return `hsl(215 10% 55% / ${0.6 * alpha})`;
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 100003, 0);
  return `hsl(${(hash * 137.5) % 360} 62% 52% / ${alpha})`;
}

/** Size a canvas for the screen, and return a context that draws in CSS pixels. */
export function cleared(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { font: "12px system-ui", textBaseline: "middle" });
}

/** Show a message under the header. Without `text`, hide it. */
export function notify(text, { error = false, share = null } = {}) {
  Object.assign($("notice"), { hidden: !text, className: error ? "error" : "" });
  $("notice-text").textContent = text;
  Object.assign($("progress"), { hidden: share === null, value: share ?? 0 });
}
