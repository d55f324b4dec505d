import assert from "node:assert/strict";
import test from "node:test";

import { Viewport } from "../src/viewport.js";

/** A window as Chromium describes it, whose viewport has its corner at `left` and `top` of a 2000x1000 screen. */
function chromium({ zoom, left = 108, top = 190, panelPx = 0, screen = {} }) {
  const listeners = [];
  const window = {
    screen: { width: 2000, height: 1000, ...screen },
    screenX: left - 8,
    screenY: top - 140,
    outerWidth: 1216,
    outerHeight: 748,
    innerWidth: Math.round((1200 - panelPx) / zoom),
    innerHeight: Math.round(600 / zoom),
    addEventListener: (_, listener) => listeners.push(listener),
  };
  const point = (clientX, clientY) => {
    const [screenX, screenY] = [Math.round(left + clientX * zoom), Math.round(top + clientY * zoom)];
    listeners[0]({ isTrusted: true, clientX, clientY, screenX, screenY });
  };
  return { window, viewport: new Viewport(window), point };
}

const assertNear = (actual, expected, by) =>
  assert.ok(actual.every((value, axis) => Math.abs(value - expected[axis]) <= by), `${actual} is not ${expected}`);

for (const zoom of [0.5, 2 / 3, 0.9, 1, 1.1, 1.25, 2, 3]) {
  test(`a window at a zoom of ${zoom.toFixed(2)}`, () => {
    const { viewport } = chromium({ zoom });
    assertNear(viewport.toClient(0.5, 0.5), [892 / zoom, 310 / zoom], 1.5);
    assertNear(viewport.toScreen(...viewport.toClient(0.2, 0.7)), [0.2, 0.7], 1e-9);
  });
}

test("the pointer corrects for a side panel, until the window moves", () => {
  const { window, viewport, point } = chromium({ zoom: 1, panelPx: 400 });
  point(10, 10);
  point(300, 200);
  assertNear(viewport.toClient(0.5, 0.5), [892, 310], 0.5);
  Object.assign(window, { screenX: 200, innerWidth: 1200 });
  assertNear(viewport.toClient(0.5, 0.5), [792, 310], 0.5);
});

test("a second screen counts from its own corner", () => {
  const { viewport } = chromium({ zoom: 1, left: 1548, screen: { isExtended: true, availLeft: 1440, availTop: 0 } });
  assertNear(viewport.toClient(0.5, 0.5), [892, 310], 0.5);
});

test("full screen, at a zoom that is no step and under a notch", () => {
  const { window, viewport } = chromium({ zoom: 1 });
  Object.assign(window, { document: { fullscreenElement: {} }, innerWidth: 1250, innerHeight: 600 });
  assertNear(viewport.toClient(0.5, 1), [625, 600], 1e-9);
});

test("a pinched page", () => {
  const { window, viewport } = chromium({ zoom: 1 });
  window.visualViewport = { scale: 2, offsetLeft: 100, offsetTop: 50 };
  assertNear(viewport.toClient(0.5, 0.5), [100 + 446, 50 + 155], 0.5);
});

test("Firefox says where it is, in CSS pixels", () => {
  const window = { screen: { width: 1000, height: 500, left: 0, top: 0 }, mozInnerScreenX: 54, mozInnerScreenY: 95 };
  assertNear(new Viewport({ ...window, addEventListener() {} }).toClient(0.5, 0.5), [446, 155], 0);
});
