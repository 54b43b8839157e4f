// The one thing that the pointer is on, so that a tooltip and a click always agree. Bokeh gives all
// that lie within a few pixels. Of those it is in the top mark, and is the nearest segment, or
// else the last drawn. `sources` hold a panel's marks, from the top one down.
function pointedAt(sources, x, y) {
  const source = sources.find((one) => !one.inspected.is_empty())
  if (!source) return {}
  const {indices, image_indices} = source.inspected
  if (image_indices.length) return {source, index: 0, row: image_indices[0].flat_index}

  const {x0, y0, x1, y1} = source.data
  function distance(n) {
    if (source.name != "data of segments") return 0
    const dx = x1[n] - x0[n], dy = y1[n] - y0[n]
    const along = ((x - x0[n]) * dx + (y - y0[n]) * dy) / (dx * dx + dy * dy || 1)
    const share = Math.min(1, Math.max(0, along))
    return Math.hypot(x0[n] + share * dx - x, y0[n] + share * dy - y)
  }
  const [index] = [...indices].sort((a, b) => distance(a) - distance(b) || b - a)
  return {source, index, row: index}
}
