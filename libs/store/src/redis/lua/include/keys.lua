-- The keys of one namespace.
--@include request

local keys = {
  heads = prefix .. 'heads', -- hash: log -> "BYTES HEAD"
  summaries = prefix .. 'summaries', -- hash: log -> text
  dataKeys = prefix .. 'data-keys', -- hash: log -> a `DataKey`, as JSON
  bytes = prefix .. 'bytes', -- the size of all entries
  halted = prefix .. 'halted', -- sorted set of logs
  timers = prefix .. 'timers', -- sorted set: log by due time
  leases = prefix .. 'leases', -- sorted set: pointer by due time
  claimedLeases = prefix .. 'claimed-leases', -- sorted set: pointer by its true end, once a claim moved it
  outbox = prefix .. 'outbox', -- sorted set: pointer by due time
  sends = prefix .. 'sends', -- sorted set, by text: the pointers in the outbox that came by `send`
  gates = prefix .. 'gates', -- sorted set: agent by due time
}

function keys.log(log) return prefix .. 'log:' .. log end -- list of entries
function keys.progress(log) return prefix .. 'progress:' .. log end -- list of "SEQ ITEM"
function keys.progressSeq(log) return prefix .. 'progress-seq:' .. log end -- the latest SEQ
function keys.index(index) return prefix .. 'index:' .. index end -- sorted set
function keys.rate(name) return prefix .. 'rate:' .. name end -- record
function keys.outcome(writer) return prefix .. 'outcome:' .. writer end -- its latest commit's id and result

-- `state` is a record. See slots.lua and line.lua for the other parts.
function keys.gate(agent, part) return prefix .. 'gate:' .. agent .. ':' .. part end

-- Answers a log's head and its size in bytes, from its field in `heads`.
local function parseHead(field)
  if not field then return '', 0 end
  local space = string.find(field, ' ', 1, true)
  return string.sub(field, space + 1), tonumber(string.sub(field, 1, space - 1))
end
