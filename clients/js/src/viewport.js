// Where the page's viewport lies on the screen. Browsers do not say, except Firefox, so it is worked out.

// The steps of Chromium's and Safari's page zoom.
const ZOOMS = [0.25, 1 / 3, 0.5, 2 / 3, 0.75, 0.8, 0.85, 0.9, 1, 1.1, 1.15, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5];
// Any more beside the viewport is a panel, which is on the right unless the user has moved it.
const WIDEST_BORDER_PX = 16;
// As a share of the screen's height. A browser's tool bars take more.
const TALLEST_NOTCH = 0.05;
// A pointer's place on the screen is rounded, so two must be this far apart to give the zoom.
const MIN_POINTER_SPAN_PX = 150;

export class Viewport {
  #window;
  #layout = "";
  /** @type {{ screen: number[], client: number[] }[]} The first since the layout changed, and the furthest from it. */
  #pointers = [];

  /** @param {any} window */
  constructor(window) {
    this.#window = window;
    for (const type of ["pointermove", "pointerdown"]) {
      window.addEventListener(type, (event) => event.isTrusted && this.#notePointer(event), { capture: true });
    }
  }

  /** From fractions of the screen to CSS pixels from the viewport's top left, as `clientX` and `clientY` are. */
  toClient(x, y) {
    const { left, top, zoom } = this.#place();
    const { width, height } = this.#window.screen;
    return [(x * width - left) / zoom, (y * height - top) / zoom];
  }

  /** The inverse of `toClient`. */
  toScreen(clientX, clientY) {
    const { left, top, zoom } = this.#place();
    const { width, height } = this.#window.screen;
    return [(left + clientX * zoom) / width, (top + clientY * zoom) / height];
  }

  /** The viewport's corner in the screen's pixels, and how many of those a CSS pixel takes. */
  #place() {
    const pinched = this.#window.visualViewport;
    const { left, top, zoom } = this.#fullScreenPlace() ?? this.#windowPlace();
    const scale = pinched?.scale ?? 1;
    const [overLeft, overTop] = [pinched?.offsetLeft ?? 0, pinched?.offsetTop ?? 0];
    return { left: left - overLeft * zoom * scale, top: top - overTop * zoom * scale, zoom: zoom * scale };
  }

  /** Exact at any zoom. It rests on the bottom edge, since a laptop's notch takes a strip at the top. */
  #fullScreenPlace() {
    const { screen, document, innerWidth, innerHeight, outerWidth, outerHeight } = this.#window;
    const zoom = screen.width / innerWidth;
    const top = screen.height - innerHeight * zoom;
    const isAsLarge = outerWidth >= screen.width - 1 && outerHeight >= screen.height - 1;
    const fills = (isAsLarge || document?.fullscreenElement) && Math.abs(top) < TALLEST_NOTCH * screen.height;
    return fills ? { left: 0, top, zoom } : null;
  }

  /** On a desktop of several screens, a window's place counts from the main one. */
  #windowPlace() {
    const { screen } = this.#window;
    const { left, top, zoom } = this.#onDesktop();
    const [screenLeft, screenTop] = screen.isExtended ? [screen.availLeft, screen.availTop] : [0, 0];
    return { left: left - (screen.left ?? screenLeft), top: top - (screen.top ?? screenTop), zoom };
  }

  #onDesktop() {
    const { mozInnerScreenX, mozInnerScreenY, screenX, screenY } = this.#window;
    const { innerWidth, innerHeight, outerWidth, outerHeight } = this.#window;
    // Firefox gives the screen's size in CSS pixels too.
    if (mozInnerScreenX !== undefined) return { left: mozInnerScreenX, top: mozInnerScreenY, zoom: 1 };

    const [first, far] = this.#layout === this.#currentLayout() ? this.#pointers : [];
    const fits = (zoom) => zoom * (innerWidth - 1) <= outerWidth && zoom * (innerHeight - 1) <= outerHeight;
    const measured = far && distance(first.screen, far.screen) / distance(first.client, far.client);
    const nearStep = ZOOMS.find((zoom) => Math.abs(zoom / measured - 1) < 0.02);
    const zoom = nearStep ?? measured ?? ZOOMS.findLast(fits) ?? 1;
    if (first) {
      return { left: first.screen[0] - first.client[0] * zoom, top: first.screen[1] - first.client[1] * zoom, zoom };
    }
    const spare = Math.max(outerWidth - innerWidth * zoom, 0) / 2;
    const border = spare > WIDEST_BORDER_PX ? 0 : spare;
    return { left: screenX + border, top: screenY + outerHeight - border - innerHeight * zoom, zoom };
  }

  /** A pointer's event has its place both on the screen and in the viewport. */
  #notePointer({ screenX, screenY, clientX, clientY }) {
    if ((this.#window.visualViewport?.scale ?? 1) !== 1) return;
    const pointer = { screen: [screenX, screenY], client: [clientX, clientY] };
    if (this.#layout !== this.#currentLayout()) {
      this.#layout = this.#currentLayout();
      this.#pointers = [pointer];
      return;
    }
    const [first, far] = this.#pointers;
    const spanPx = far ? distance(first.screen, far.screen) : MIN_POINTER_SPAN_PX;
    const hasMoved = distance(first.client, pointer.client) > 0;
    if (hasMoved && distance(first.screen, pointer.screen) > spanPx) this.#pointers[1] = pointer;
  }

  #currentLayout() {
    const { screenX, screenY, innerWidth, innerHeight, outerWidth, outerHeight, devicePixelRatio } = this.#window;
    return String([screenX, screenY, innerWidth, innerHeight, outerWidth, outerHeight, devicePixelRatio]);
  }
}

const distance = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);
