-- wrk -s reviews.lua URL -- FILE ALLOWED: posts each line of FILE in turn, and checks every reply.
local threads, requests, uids, turn, verdict = {}, {}, {}, 0, nil
right, handed_off, wrong = 0, 0, 0

function setup(thread) table.insert(threads, thread) end

function init(args)
  verdict = '"allowed":' .. args[2]
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body))
    uids[body:match('"uid":"([^"]+)"')] = true
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, headers, body)
  if status == 200 and body:find(verdict, 1, true) and uids[body:match('"uid":"([^"]+)"')] then
    right = right + 1
  elseif status == 503 and headers["retry-after"] == "0" then
    handed_off = handed_off + 1
  else
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local thread, errors = threads[1], summary.errors
  print(string.format('{"rate":%f,"p50":%f,"p99":%f,"right":%d,"handedOff":%d,"wrong":%d,"lost":%d}',
    thread:get("right") / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    thread:get("right"), thread:get("handed_off"), thread:get("wrong"),
    errors.connect + errors.read + errors.write + errors.timeout))
end
