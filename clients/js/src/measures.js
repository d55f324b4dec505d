// The figures that WebGazer's validation gives, from each point's gaze with its `dx`, `dy` and `t`.

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function median(values) {
  const sorted = values.toSorted((first, second) => first - second);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** A point with no gaze has none in its circle, and no offset. */
export function validationMeasures(rawGaze, radiusPx) {
  const stepsMs = rawGaze.filter((gaze) => gaze.length > 1).map((gaze) =>
    (gaze.at(-1).t - gaze[0].t) / (gaze.length - 1)
  );
  return {
    percent_in_roi: rawGaze.map((gaze) =>
      100 * mean(gaze.map(({ dx, dy }) => Number(Math.hypot(dx, dy) <= radiusPx))) || 0
    ),
    average_offset: rawGaze.map((gaze) => {
      const [x, y] = [mean(gaze.map(({ dx }) => dx)), mean(gaze.map(({ dy }) => dy))];
      return { x, y, r: median(gaze.map(({ dx, dy }) => Math.hypot(dx - x, dy - y))) };
    }),
    // WebGazer's is a text too.
    samples_per_sec: (1000 / mean(stepsMs) || 0).toFixed(2),
  };
}
