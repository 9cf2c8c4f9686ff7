// The data that the page is given. Times are nanoseconds since the start of the trace.

/**
 * @typedef {[short: string, module: string, full: string | null, file: string | null, line: number]} Named
 * @typedef {{functions: Record<number, Named>, length: number, startMs: number,
 *   stats: {lost: number, slowdown?: number, omissions: string[]}}} Meta
 *
 * @typedef {[later: number, length: number, idPlusOne: number, calls: number, duration: number,
 *   waited: number, text?: string]} PackedBox
 * @typedef {{lanes: {key: string, name: string, rows: PackedBox[][]}[], moreLanes: number,
 *   least: number, isSketch?: boolean, isDamaged?: boolean}} PackedTimeline
 *
 * A box with no calls is a glimpse of what was running, and one with the id -1 has several functions.
 * @typedef {{start: number, end: number, id: number, calls: number, duration: number,
 *   waited: number, text: string}} Box
 * @typedef {{key: string, name: string, rows: Box[][]}} Lane
 * @typedef {{lanes: Lane[], note: string}} Timeline
 *
 * A bin has the calls of about one duration, and then the slowest of them.
 * @typedef {[index: number, calls: number, start: number, length: number, duration: number,
 *   text: string | null]} Bin
 * @typedef {"calls" | "total" | "self" | "cpu" | "p50" | "p99" | "max"} Figure
 * @typedef {Record<Figure, number> & {id: number, bins: Bin[]}} Row
 * @typedef {[caller: number, callee: number, calls: number, total: number]} Edge
 * @typedef {[number: number, parent: number, id: number, total: number]} Path
 * @typedef {{rows: Row[], edges: Edge[], paths: Path[], heap?: [number, number][],
 *   isEstimate?: boolean, isDamaged?: boolean, note?: string}} Figures
 *
 * @typedef {{meta: () => Promise<Meta>,
 *   timeline: (from: number, to: number, width: number) => Promise<Timeline>,
 *   figures: (from: number, to: number) => Promise<Figures>}} Source
 */
