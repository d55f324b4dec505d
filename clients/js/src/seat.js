// Helps the participant to sit well. It stands for webgazer-init-camera.

import { ParameterType, VERSION } from "./info.js";
import { connected, element } from "./stage.js";

export class FovealSeatPlugin {
  static info = {
    name: "foveal-seat",
    version: VERSION,
    parameters: {
      instructions: {
        type: ParameterType.HTML_STRING,
        default: "<p>Sit as you will during the experiment, with your head inside the dotted line.</p>",
      },
      button_text: { type: ParameterType.STRING, default: "Continue" },
    },
    data: { load_time: { type: ParameterType.INT } },
  };

  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }

  async trial(display, { instructions, button_text }, onLoad) {
    const startMs = performance.now();
    const extension = await connected(this.jsPsych, display);
    const { session } = extension;
    const view = new (await session.load("seating_view.js")).SeatingView();
    view.element.style.cssText = "width: min(26em, 90vw); margin: auto";
    const button = element("button", { id: "jspsych-wg-cont", className: "jspsych-btn", disabled: true });
    button.innerHTML = button_text;
    display.append(view.element, element("div", { innerHTML: instructions }), button);
    const advise = (on) => session.request("seating", { on }).catch(() => {});
    const stops = [
      session.client.on("seating", (seating) => view.showSeating(seating)),
      session.client.on("sample", (sample) => {
        view.showSample(sample);
        button.disabled = !extension.faceDetected();
      }),
      session.client.on("open", () => advise(true)),
    ];
    await advise(true);
    onLoad();
    const load_time = Math.round(performance.now() - startMs);
    await new Promise((resolve) => (button.onclick = resolve));
    stops.forEach((stop) => stop());
    await advise(false);
    return { load_time };
  }
}
