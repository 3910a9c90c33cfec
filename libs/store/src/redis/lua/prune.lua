#!lua flags=allow-oom
-- Deletes logs with all that belongs to them, but for those that still have a send in the outbox.
-- Request: { logs, indexes, heads?, successors? }, with each log once. `heads` gives the head that a log must
-- have, and `successors` the one that is left in its place.
-- Reply: how many logs were deleted.
--@include keys
--@include batches
--@include data-keys

local logs = {}
local stored = request.heads and readAll('HMGET', keys.heads, request.logs)
for i, log in ipairs(request.logs) do
  -- A log's pointers all start with "LOG#", and "$" is the next character.
  local sends = redis.call('ZLEXCOUNT', keys.sends, '[' .. log .. '#', '(' .. log .. '$')
  local hasMoved = stored and parseHead(stored[i]) ~= request.heads[log]
  if sends == 0 and not hasMoved then logs[#logs + 1] = log end
end

local fields, freed = readAll('HMGET', keys.heads, logs), 0
for i, log in ipairs(logs) do
  local _, bytes = parseHead(fields[i])
  freed = freed + bytes
  redis.call('UNLINK', keys.log(log), keys.progress(log), keys.progressSeq(log))
end
if freed > 0 and redis.call('DECRBY', keys.bytes, string.format('%d', freed)) == 0 then
  redis.call('DEL', keys.bytes)
end

for i, dataKey in ipairs(readAll('HMGET', keys.dataKeys, logs)) do
  if dataKey then setDataKey(logs[i], false) end
end
writeAll('HDEL', keys.summaries, logs)
writeAll('ZREM', keys.timers, logs)
writeAll('ZREM', keys.halted, logs)
for _, index in ipairs(request.indexes) do writeAll('ZREM', keys.index(index), logs) end
local deleted = writeAll('HDEL', keys.heads, logs)
for _, log in ipairs(logs) do
  local successor = request.successors and request.successors[log]
  if successor then redis.call('HSET', keys.heads, log, '0 ' .. successor) end
end
return deleted
