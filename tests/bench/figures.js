// Repeats measurements, and prints them.

/**
 * @param {string[]} headings
 * @param {(string | undefined)[][]} rows
 */
export function printTable(headings, rows) {
  const rule = headings.map((_, column) => (column ? "--:" : "---"));
  console.log([headings, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |\n`).join(""));
}

/**
 * A percentile of some times, to three digits at most.
 * @param {number[]} times
 * @param {number} [share]
 * @returns {string}
 */
export function percentile(times, share = 0.5) {
  const time = times.toSorted((a, b) => a - b)[Math.floor(times.length * share)];
  return time.toFixed(time < 1 ? 2 : time < 10 ? 1 : 0);
}

/**
 * The results of some jobs, run one after another so that they do not share the CPU.
 * @template T, R
 * @param {T[]} items
 * @param {(item: T) => R | Promise<R>} job
 * @returns {Promise<R[]>}
 */
export async function inTurn(items, job) {
  const results = [];
  for (const item of items) results.push(await job(item));
  return results;
}

/**
 * @template R
 * @param {number} runs
 * @param {() => R | Promise<R>} job
 * @returns {Promise<R[]>}
 */
export const repeated = (runs, job) => inTurn(Array.from({ length: runs }), job);

/**
 * The median time of `act`, which is run at least three times and for a tenth of a second.
 * @param {(run: number) => unknown} act
 * @returns {Promise<string>}
 */
export async function medianTime(act) {
  const times = [];
  for (const end = performance.now() + 100; times.length < 3 || performance.now() < end; ) {
    const start = performance.now();
    await act(times.length);
    times.push(performance.now() - start);
  }
  return percentile(times);
}
