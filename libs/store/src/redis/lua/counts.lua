#!lua flags=no-writes
-- Request: { indexes }
-- Reply: how many members each has.
--@include keys

local counts = {}
for i, index in ipairs(request.indexes) do counts[i] = redis.call('ZCARD', keys.index(index)) end
return counts
