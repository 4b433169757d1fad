-- For wrk: one line of JSON at the end.
function done(summary, latency)
  local errors = {}
  for kind, count in pairs(summary.errors) do
    if count > 0 then table.insert(errors, string.format('"%s": %d', kind, count)) end
  end
  io.write(string.format('{"rate": %f, "p99": %f, "errors": {%s}}\n',
    summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000,
    table.concat(errors, ", ")))
end
