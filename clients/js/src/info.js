// What jsPsych is told about each plugin.

export const VERSION = "0.1.0";

// jsPsych's own numbers. A page that loads it with a script tag has no module to import them from.
export const ParameterType = { BOOL: 0, STRING: 1, INT: 2, FLOAT: 3, SELECT: 7, HTML_STRING: 8, COMPLEX: 13 };

/** In percent of the window, as WebGazer's plugins have them by default. */
export const NINE_POINTS = [10, 50, 90].flatMap((x) => [10, 50, 90].map((y) => [x, y]));
