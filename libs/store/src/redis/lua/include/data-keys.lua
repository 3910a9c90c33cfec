-- The keys of encrypted logs, and the indexes that follow them.
--@include keys

-- `text` is a `DataKey` as JSON, or false for none.
local function setDataKey(log, text)
  local old = redis.call('HGET', keys.dataKeys, log)
  if old then
    for _, index in ipairs(cjson.decode(old).indexes) do redis.call('ZREM', keys.index(index), log) end
  end
  if not text then return redis.call('HDEL', keys.dataKeys, log) end
  for _, index in ipairs(cjson.decode(text).indexes) do redis.call('ZADD', keys.index(index), 0, log) end
  redis.call('HSET', keys.dataKeys, log, text)
end
