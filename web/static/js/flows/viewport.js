// Pan and zoom, remembered for each tab.

import { svg } from "../dom.js";

/** @import { Box, Point } from "./geometry.js" */

const [minScale, maxScale] = [0.15, 2.5];

export class Viewport {
  #view = { x: 0, y: 0, scale: 1 };
  /** @type {Map<string, { x: number, y: number, scale: number }>} */
  #views = new Map();

  /**
   * @param {SVGSVGElement} element
   * @param {SVGElement[]} layers
   */
  constructor(element, layers) {
    this.element = element;
    this.world = svg("g", {}, layers);
    element.append(this.world);
  }

  /**
   * Goes to a tab's view. The first time, that is one with all of the tab in it.
   * @param {string} tab
   * @param {() => Box | undefined} bounds
   */
  show(tab, bounds) {
    const known = this.#views.get(tab);
    this.#view = known ?? { x: 0, y: 0, scale: 1 };
    if (!known && this.element.clientWidth) {
      this.#views.set(tab, this.#view);
      const box = bounds();
      if (box && !this.#contains(box)) this.fit(box, 0.55);
    }
    this.#apply();
  }

  /** @param {Box} box */
  #contains({ left, top, right, bottom }) {
    const { x, y, scale } = this.#view;
    const fits = (
      /** @type {number} */ low,
      /** @type {number} */ high,
      /** @type {number} */ shift,
      /** @type {number} */ size,
    ) => low * scale + shift >= -30 && high * scale + shift <= size + 30;
    return fits(left, right, x, this.element.clientWidth) && fits(top, bottom, y, this.element.clientHeight);
  }

  /**
   * @param {Box} box
   * @param {number} [least] the smallest scale to use; what then does not fit is off to the right and below
   */
  fit({ left, top, right, bottom }, least = minScale) {
    const { clientWidth, clientHeight } = this.element;
    const scale = Math.max(least, Math.min(1, clientWidth / (right - left), clientHeight / (bottom - top)));
    const spare = Math.max(0, clientWidth - (right - left) * scale);
    Object.assign(this.#view, { scale, x: Math.min(spare / 2, 40) - left * scale, y: 10 - top * scale });
    this.#apply();
  }

  /**
   * Pans so that a box is in view.
   * @param {Box} box
   */
  reveal(box) {
    if (this.#contains(box)) return;
    const { scale } = this.#view;
    this.#view.x = (this.element.clientWidth - (box.left + box.right) * scale) / 2;
    this.#view.y = (this.element.clientHeight - (box.top + box.bottom) * scale) / 2;
    this.#apply();
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    this.#view.x += dx;
    this.#view.y += dy;
    this.#apply();
  }

  /**
   * @param {number} factor
   * @param {Point} [screen] the point that stays where it is
   */
  zoom(factor, screen = this.centre()) {
    const [fixed, old] = [this.toWorld(screen), this.#view.scale];
    this.#view.scale = Math.min(maxScale, Math.max(minScale, old * factor));
    this.pan(fixed.x * (old - this.#view.scale), fixed.y * (old - this.#view.scale));
  }

  /** The middle of the canvas, on the screen. */
  centre() {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return { x: left + width / 2, y: top + height / 2 };
  }

  /**
   * @param {Point} screen
   * @returns {Point}
   */
  toWorld(screen) {
    const [{ left, top }, { x, y, scale }] = [this.element.getBoundingClientRect(), this.#view];
    return { x: (screen.x - left - x) / scale, y: (screen.y - top - y) / scale };
  }

  get scale() {
    return this.#view.scale;
  }

  /** From the flow's coordinates to the canvas's, as an SVG attribute. */
  get transform() {
    const { x, y, scale } = this.#view;
    return `translate(${x} ${y}) scale(${scale})`;
  }

  #apply() {
    const { x, y, scale } = this.#view;
    this.world.setAttribute("transform", this.transform);
    this.element.style.backgroundPosition = `${x}px ${y}px`;
    this.element.style.backgroundSize = `${(scale < 0.5 ? 80 : 20) * scale}px `.repeat(2);
  }
}
